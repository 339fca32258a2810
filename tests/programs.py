"""The small programs with known answers, and a way to write others."""

import json
import os
import re
import subprocess
from pathlib import Path

from warpgauge.toolchain.discovery import find_nvcc

PROGRAMS = Path(__file__).parent / "cases" / "programs"
GPU_PROGRAMS = Path(__file__).parent / "gpu"
EXPECTED = json.loads((PROGRAMS / "expected.json").read_text())
TOOLKITS = os.environ.get("WARPGAUGE_TEST_NVCC", "").split() or [find_nvcc()]

SCALE = """\
__global__ void scale(float* out, float factor) {
    out[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}
"""
LARGE_TILE = """\
__global__ void tile(float* p) {
    extern __shared__ float t[];
    t[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = t[255 - threadIdx.x];
}
void run(float* p) {
    cudaFuncSetAttribute(tile, cudaFuncAttributeMaxDynamicSharedMemorySize, 160 << 10);
    tile<<<8, 256, 160 << 10>>>(p);
}
"""
STRIDED = "// warpgauge: ignore[uncoalesced-access]"  # for kernels that are about something else


def ring(name="ring", cells="40", attribute=""):
    """A kernel that needs a register for each cell."""
    return f"""\
__global__ void {attribute}{" " if attribute else ""}{name}(float* cells, int steps) {{
    float v[{cells}];
#pragma unroll
    for (int i = 0; i < {cells}; ++i) v[i] = cells[threadIdx.x * {cells} + i];  {STRIDED}
#pragma unroll 1
    for (int s = 0; s < steps; ++s) {{
#pragma unroll
        for (int i = 0; i < {cells}; ++i) v[i] = fmaf(v[i], 0.5f, v[(i + 1) % {cells}]);
    }}
#pragma unroll
    for (int i = 0; i < {cells}; ++i) cells[threadIdx.x * {cells} + i] = v[i];  {STRIDED}
}}
"""


def write(folder, files):
    """Returns the path of the first file."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files))


def plain_nvcc(path, *flags, arch="sm_90", nvcc=None):
    """What a user would run: (registers, stack, own spill stores, shared) by mangled name, or None."""
    command = [
        nvcc or find_nvcc(),
        "-cubin",
        f"-arch={arch}",
        "-Xptxas",
        "-v",
        *flags,
        path,
        "-o",
        os.devnull,
    ]
    answer = subprocess.run(command, capture_output=True, text=True, errors="replace")
    pattern = (
        r"entry function '(\S+)'.*\n.*\n\s*(\d+) bytes stack frame, (\d+) bytes spill.*\n.*Used (\d+) reg(.*)"
    )
    figures = {
        name: (int(registers), int(stack), int(spill), sum(map(int, re.findall(r"(\d+) bytes smem", rest))))
        for name, stack, spill, registers, rest in re.findall(pattern, answer.stderr)
    }
    return None if answer.returncode else figures


def figures(report):
    """In the form that `plain_nvcc` gives."""
    return {
        k.mangled_name: (
            k.registers,
            k.stack_bytes,
            k.spill_store_bytes - sum(callee.store_bytes for callee in k.callee_spills),
            k.static_shared_bytes,
        )
        for k in report.kernels
    }


TOO_WIDE = ring(cells=72) + "void run(float* p) {\n    ring<<<1, 1024>>>(p, 1);\n}\n"
RACY = """\
__global__ void nearest(const float* sites, int tiles, float* best) {
    __shared__ float tile[256];
    float sum = 0;
    for (int t = 0; t < tiles; ++t) {
        tile[threadIdx.x] = sites[t * 256 + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 256; ++j) sum += tile[j];
    }
    best[threadIdx.x] = sum;
}
void run(float* p, int tiles) { nearest<<<64, 256>>>(p, tiles, p); }
"""
NEEDS_OPT_IN = """\
extern __shared__ float tile[];
__global__ void tiled(float* p) { tile[threadIdx.x] = p[0]; }
void run(float* p) { tiled<<<1, 32, 65536>>>(p); }
"""

TIMED_RING = "// warpgauge: bench(cells = float[1024 * 40] random, steps = 200) grid(256)\n" + ring()


def table(name="table"):
    """A kernel with 800 bytes in local memory."""
    return f"""\
__global__ void {name}(float* out, const int* picks) {{
    float cells[200];
    for (int i = 0; i < 200; ++i) cells[picks[i]] = out[i];
    *out = cells[picks[threadIdx.x]];
}}
"""


def wheel(defaults=" = 8", comment=""):
    """A template that needs a register for each cell. Its signature is on line 2, below any comment."""
    return f"{comment}template <int N{defaults}>\n" + ring("wheel", "N")
