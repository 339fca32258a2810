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
_STANDARD_HOST_CODE = """\
int main() {
    std::vector<float> cells(1 << 20, 1.0f);
    float* p;
    cudaMalloc(&p, cells.size() * sizeof(float));
    cudaMemcpy(p, cells.data(), cells.size() * sizeof(float), cudaMemcpyHostToDevice);
    relax<<<128, 256>>>(p, 8);
    std::cout << cudaGetErrorString(cudaDeviceSynchronize()) << std::endl;
}
"""
_EXTENSION = """\
#include <torch/extension.h>

template <typename scalar_t>
__device__ __forceinline__ scalar_t sigmoid(scalar_t z) { return 1.0 / (1.0 + exp(-z)); }

template <typename scalar_t>
__global__ void gate(const torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits> in,
                     torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits> out) {
    const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column < in.size(1)) out[row][column] = in[row][column] * sigmoid(in[row][column]);
}

__global__ void scale(float* values, float factor, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] *= factor;
}

torch::Tensor forward(torch::Tensor in) {
    auto out = torch::empty_like(in);
    const dim3 blocks((in.size(1) + 255) / 256, in.size(0));
    AT_DISPATCH_FLOATING_TYPES(in.scalar_type(), "gate", [&] {
        gate<scalar_t><<<blocks, 256>>>(in.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(),
                                        out.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>());
    });
    scale<<<(out.numel() + 255) / 256, 256>>>(out.data_ptr<float>(), 2.0f, out.numel());
    return out;
}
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


def with_standard_headers() -> str:
    return "#include <iostream>\n#include <vector>\n" + kernel("relax", 24) + _STANDARD_HOST_CODE


def kernel_headers(folder: Path) -> list[Path]:
    """Headers with a kernel each, which one file includes and launches."""
    names = [f"step{number}" for number in range(6)]
    includes = "".join(f'#include "kernels/{name}.cuh"\n' for name in names)
    write(folder / "runner.cu", "#include <iostream>\n" + includes + "".join(map(launch, names)))
    return [write(folder / f"kernels/{name}.cuh", "#pragma once\n" + kernel(name, 24)) for name in names]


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
        "with <iostream> and <vector>": write(folder / "standard/standard.cu", with_standard_headers()),
        "PyTorch extension": write(folder / "extension/gate.cu", _EXTENSION),
        "six kernels with CUB": write(folder / "cub/cub.cu", with_cub()),
        "200 instances of 10 templates": write(folder / "templates/templates.cu", templates(10, 20)),
        "header in a CMake project": header,
    }
