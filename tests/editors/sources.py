"""The CUDA files that editor tests open, and the edits that they make."""

import functools
import tempfile
from pathlib import Path

import warpgauge

FEW_CELLS = "constexpr int kCells = 8;"
MANY_CELLS = "constexpr int kCells = 48;"
SPILLING_CELLS = "constexpr int kCells = 80;"
BROKEN_CELLS = "constexpr int kCells = no_such_name;"

RING = f"""\
{FEW_CELLS}

__global__ void __launch_bounds__(1024) ring(float *cells, int steps) {{
    float *mine = cells + threadIdx.x * kCells;
    float v[kCells];
#pragma unroll
    for (int i = 0; i < kCells; ++i) v[i] = mine[i];  // warpgauge: ignore[uncoalesced-access]
#pragma unroll 1
    for (int s = 0; s < steps; ++s) {{
#pragma unroll
        for (int i = 0; i < kCells; ++i) v[i] = v[i] * 0.5f + v[(i + 1) % kCells];
    }}
#pragma unroll
    for (int i = 0; i < kCells; ++i) mine[i] = v[i];  // warpgauge: ignore[uncoalesced-access]
}}

__device__ float twice(float amount) {{ return 2 * amount; }}

__global__ void fill(float *out) {{ *out = twice(3); }}
"""

TOO_WIDE_LAUNCH = RING.replace(FEW_CELLS, SPILLING_CELLS).replace("__launch_bounds__(1024) ", "") + (
    "\nvoid run(float *cells) {\n    ring<<<1, 1024>>>(cells, 8);\n}\n"
)
HEADER = "#pragma once\n__global__ void zero(float *out) { *out = 0; }\n"
OTHER = "// Not opened.\n__global__ void elsewhere(int *out) { *out = 1; }\n"


@functools.cache
def ring_registers(cells):
    """Asked of the library, so that the tests hold with any nvcc."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ring.cu")
        path.write_text(RING.replace(FEW_CELLS, cells))
        kernels = warpgauge.analyze(path, arch="sm_90").kernels
    return next(kernel.registers for kernel in kernels if kernel.name == "ring")
