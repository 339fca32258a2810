"""The programs that the speed benchmark edits."""

from __future__ import annotations

import subprocess
from pathlib import Path

from warpgauge.toolchain.discovery import find_nvcc

_SMOOTH = """\
    float* mine = cells + (blockIdx.x * blockDim.x + threadIdx.x) * Cells;
    float v[Cells];
    for (int i = 0; i < Cells; ++i) v[i] = mine[i];
    for (int s = 0; s < steps; ++s)
        for (int i = 0; i < Cells; ++i) v[i] = fmaf(v[i], {factor}f, v[(i + 1) % Cells]);
    for (int i = 0; i < Cells; ++i) mine[i] = v[i];
"""
_COLLECTIVES = {
    "sum": ("BlockReduce<float, 256>", "v[0] = Block(storage).Sum(v)"),
    "scan": ("BlockScan<float, 256>", "Block(storage).InclusiveSum(v, v)"),
    "sort": ("BlockRadixSort<float, 256, 4>", "Block(storage).Sort(v)"),
    "exchange": ("BlockExchange<float, 256, 4>", "Block(storage).BlockedToStriped(v, v)"),
    "load": ("BlockLoad<float, 256, 4, cub::BLOCK_LOAD_TRANSPOSE>", "Block(storage).Load(p + 7, v)"),
    "store": ("BlockStore<float, 256, 4, cub::BLOCK_STORE_TRANSPOSE>", "Block(storage).Store(p + 7, v)"),
}
_CMAKE = """\
cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(filters LANGUAGES CUDA)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_library(filters STATIC src/filter.cu)
target_include_directories(filters PRIVATE include)
target_compile_definitions(filters PRIVATE TAPS=24)
"""


def kernel(name: str, cells: object, factor: float = 0.5) -> str:
    body = _SMOOTH.format(factor=factor)
    return (
        f"__global__ void {name}(float* cells, int steps) {{\n    constexpr int Cells = {cells};\n{body}}}\n"
    )


def launch(name: str) -> str:
    return f"void run_{name}(float* p, int blocks) {{ {name}<<<blocks, 256>>>(p, 8); }}\n"


def templates(count: int, instances_each: int) -> str:
    text = ""
    for number in range(count):
        text += f"template <int N>\n{kernel(f'relax{number}', 'N', 0.5 + number)}"
        text += "".join(
            f"template __global__ void relax{number}<{4 + n}>(float*, int);\n" for n in range(instances_each)
        )
    return text


def with_cub() -> str:
    return "#include <cub/cub.cuh>\n" + "".join(
        f"__global__ void block_{name}(float* p) {{\n    using Block = cub::{collective};\n"
        "    __shared__ Block::TempStorage storage;\n    float v[4];\n"
        f"    for (int i = 0; i < 4; ++i) v[i] = p[threadIdx.x * 4 + i];\n    {call};\n"
        "    for (int i = 0; i < 4; ++i) p[threadIdx.x * 4 + i] = v[i];\n}\n"
        for name, (collective, call) in _COLLECTIVES.items()
    )


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def standard_inputs(folder: Path) -> dict[str, Path]:
    project = folder / "cmake"
    write(project / "CMakeLists.txt", _CMAKE)
    write(project / "src/filter.cu", '#include <vector>\n#include "filter.cuh"\n' + launch("filter"))
    header = write(
        project / "include/filter.cuh", "#pragma once\n#include <cstdio>\n" + kernel("filter", "TAPS")
    )
    configure = ["cmake", f"-S{project}", f"-B{project / 'build'}", f"-DCMAKE_CUDA_COMPILER={find_nvcc()}"]
    subprocess.run(configure, check=True, capture_output=True)
    return {
        "ten lines": write(folder / "small/small.cu", kernel("relax", 24) + launch("relax")),
        "six kernels with CUB": write(folder / "cub/cub.cu", with_cub()),
        "200 instances of 10 templates": write(folder / "templates/templates.cu", templates(10, 20)),
        "header in a CMake project": header,
    }
