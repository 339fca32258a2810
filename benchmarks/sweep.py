"""Sweeps SGEMM_CUDA's warp-tiling kernel. docs/measurements.md has the method.

Usage: sweep.py SGEMM_CUDA [--time] [--without-cublas]. With --time, searches the space of its autotuning
script on the GPU. The header includes cuBLAS's, which it does not need.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from warpgauge.toolchain.discovery import find_nvcc

HEADER = "src/kernels/10_kernel_warptiling.cuh"
PARAMETERS = ("BM", "BN", "BK", "WM", "WN", "WNITER", "TM", "TN", "NUM_THREADS")
SPACE = """BK=8,16,32,64 BM=64,128,256 BN=64,128,256 WM=32,64,128,256 WN=32,64,128,256 WNITER=1,2,4,8
    TM=4,8,16,32 TN=4,8,16,32 NUM_THREADS=128,256""".split()
WMITER = "(WM * WN / (32 * TM * TN * WNITER))"
CONDITIONS = (
    "BN % WN == 0 && BM % WM == 0 && (BN / WN) * (BM / WM) == NUM_THREADS / 32",
    f"WM * WN % (32 * TM * TN * WNITER) == 0 && WM % {WMITER} == 0 && WN % WNITER == 0",
    "NUM_THREADS * 4 % BK == 0 && NUM_THREADS * 4 % BN == 0 && BN % (16 * TN) == 0 && BM % (16 * TM) == 0",
    "BM * BK % (4 * NUM_THREADS) == 0 && BN * BK % (4 * NUM_THREADS) == 0",
)
A_HUNDRED = "BK <= 16 && TM <= 8 && TN == 4 && BM <= 128 && BN <= 128"
BENCH = """// warpgauge: bench(M = 4096, N = 4096, K = 4096, alpha = 0.5f, beta = 3.0f,
//   A = float[M * K] random, B = float[K * N] random, C = float[M * N] random) grid(N / BN, M / BM)
"""


def sweep(header: Path, *words: str) -> tuple[dict[str, Any], float]:
    command = [sys.executable, "-m", "warpgauge", "sweep", str(header), "--arch=sm_90", "--format=json"]
    command += [*(f"--try={each}" for each in SPACE), *(f"--where={each}" for each in CONDITIONS), *words]
    with tempfile.TemporaryDirectory() as cache:
        start, environment = time.perf_counter(), os.environ | {"WARPGAUGE_CACHE_DIR": cache}
        output = subprocess.check_output([*command, "--block=NUM_THREADS"], env=environment)
        return json.loads(output), time.perf_counter() - start


def equals_plain_compile(header: Path, number: int, variant: dict[str, Any]) -> bool:
    arguments = ", ".join(variant["values"][each] for each in PARAMETERS)
    source = header.with_name(f"plain{number}.cu")
    source.write_text(f'#include "{header.name}"\nauto instance = sgemmWarptiling<{arguments}>;\n')
    command = [find_nvcc(), "-cubin", "-arch=sm_90", "-Xptxas=-v", str(source), "-o", os.devnull]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    expected = (
        "Used {registers} reg",
        " {spill_store_bytes} bytes spill st",
        " {static_shared_bytes} bytes smem",
    )
    return all(each.format(**variant) in said for each in expected)


def compare(header: Path) -> None:
    _, brief = sweep(header, "--where", A_HUNDRED, "--brief")
    answer, whole = sweep(header, "--where", A_HUNDRED)
    variants, start = answer["variants"], time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        equal = sum(pool.map(lambda each: equals_plain_compile(header, *each), enumerate(variants)))
    plain = time.perf_counter() - start
    print(f"{equal} of {len(variants)} rows equal nvcc's, which takes {plain:.1f} s")
    print(f"sweep: {whole:.1f} s ({whole / plain:.2f}); with --brief: {brief:.1f} s ({brief / plain:.2f})")


def search(header: Path) -> None:
    answer, seconds = sweep(header, "--time", "--brief")
    ran = [each for each in answer["variants"] if each["timing"]]
    print(f"{answer['gpu']}: {seconds:.0f} s for {answer['combinations']:,} combinations")
    print(
        f"{len(answer['variants'])} compiled, {len(ran)} ran, {sum(bool(v['rank']) for v in ran)} were right"
    )
    for each in ran[:5]:
        print(each["values"], each["registers"], each["timing"]["median_us"], each["timing"]["spread_us"])
    print(*answer["notes"], sep="\n")


def main() -> None:
    text = (Path(sys.argv[1]) / HEADER).read_text()
    if "--without-cublas" in sys.argv:
        text = text.replace("#include <cublas_v2.h>", "")
    kernel = text.rindex("template <")
    with tempfile.TemporaryDirectory() as folder:
        (header := Path(folder, "warptiling.cuh")).write_text(text[:kernel] + BENCH + text[kernel:])
        (search if "--time" in sys.argv else compare)(header)


if __name__ == "__main__":
    main()
