"""The small programs with known answers, and a way to write others."""

import json
from pathlib import Path

PROGRAMS = Path(__file__).parent / "cases" / "programs"
EXPECTED = json.loads((PROGRAMS / "expected.json").read_text())

SCALE = """\
__global__ void scale(float* out, float factor) {
    out[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}
"""


def ring(name="ring", cells="40", attribute=""):
    """A kernel that needs a register for each cell."""
    return f"""\
__global__ void {attribute}{" " if attribute else ""}{name}(float* cells, int steps) {{
    float v[{cells}];
#pragma unroll
    for (int i = 0; i < {cells}; ++i) v[i] = cells[threadIdx.x * {cells} + i];
#pragma unroll 1
    for (int s = 0; s < steps; ++s) {{
#pragma unroll
        for (int i = 0; i < {cells}; ++i) v[i] = fmaf(v[i], 0.5f, v[(i + 1) % {cells}]);
    }}
#pragma unroll
    for (int i = 0; i < {cells}; ++i) cells[threadIdx.x * {cells} + i] = v[i];
}}
"""


def write(folder, files):
    """Returns the path of the first file."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files))
