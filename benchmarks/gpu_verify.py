"""Verifies hundreds of CUB and Thrust kernels on the GPU, and times that.

python benchmarks/gpu_verify.py
"""

from __future__ import annotations

import os
import shutil
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.batch import in_parallel
from warpgauge.engine.verify import measure, verify
from warpgauge.engine.verify_code import loadables
from warpgauge.engine.verify_trials import trials_for
from warpgauge.gpu.readiness import usable_device
from warpgauge.gpu.worker import WORKER
from warpgauge.model import Snapshot, WarpgaugeError
from warpgauge.toolchain.process import Job

# A file for each group of types.
TYPES = (("float", "double", "char"), ("short", "long long"), ("int", "unsigned char"), ("unsigned",))
SOURCE = """
#include <cub/cub.cuh>
#include <thrust/execution_policy.h>
#include <thrust/binary_search.h>
#include <thrust/merge.h>
#include <thrust/reduce.h>
#include <thrust/reverse.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/transform.h>

template <typename T> void algorithms(void* space, size_t bytes, T* a, T* b, T* c, int* i, int* j, int n) {
    cub::DeviceReduce::Sum(space, bytes, a, b, n);
    cub::DeviceReduce::Max(space, bytes, a, b, n);
    cub::DeviceReduce::ArgMin(space, bytes, a, b, i, n);
    cub::DeviceScan::ExclusiveSum(space, bytes, a, b, n);
    cub::DeviceScan::InclusiveSumByKey(space, bytes, i, a, b, n);
    cub::DeviceSelect::Unique(space, bytes, a, b, i, n);
    cub::DeviceSelect::Flagged(space, bytes, a, j, b, i, n);
    cub::DeviceRadixSort::SortKeys(space, bytes, a, b, n);
    cub::DeviceRadixSort::SortPairs(space, bytes, a, b, i, j, n);
    cub::DeviceMergeSort::SortKeys(space, bytes, a, n, cuda::std::less<T>());
    cub::DeviceRunLengthEncode::Encode(space, bytes, a, b, i, j, n);
    cub::DeviceSegmentedReduce::Sum(space, bytes, a, b, n, i, j);
    cub::DeviceSegmentedRadixSort::SortKeys(space, bytes, a, b, n, n, i, j);
    cub::DeviceHistogram::HistogramEven(space, bytes, a, i, 65, T(0), T(64), n);
    cub::DeviceAdjacentDifference::SubtractLeftCopy(space, bytes, a, b, n, cuda::std::minus<T>());
    thrust::sequence(thrust::device, a, a + n);
    thrust::reverse(thrust::device, a, a + n);
    thrust::transform(thrust::device, a, a + n, b, c, cuda::std::plus<T>());
    thrust::lower_bound(thrust::device, a, a + n, b, b + n, i);
    thrust::merge(thrust::device, a, a + n, b, b + n, c);
    thrust::set_union(thrust::device, a, a + n, b, b + n, c);
    thrust::reduce_by_key(thrust::device, i, i + n, a, j, b);
}
"""
INSTANCE = "template void algorithms(void*, size_t, {0}*, {0}*, {0}*, int*, int*, int);\n"
REPEATS = 5


def compile_corpus(folder: Path, arch: str) -> list[Analysis]:
    """Kernels of system headers are not reported, so the libraries are copied into the project."""
    analyzer, options = Analyzer(), {"arch": arch}
    (folder / "empty.cu").touch()
    plan = analyzer.analyze(Snapshot(str(folder / "empty.cu"), options=options)).builds[0].plan
    headers = next(Path(each) for each in plan.system_folders if Path(each, "cub").is_dir())
    for library in ("cub", "thrust"):
        shutil.copytree(headers / library, folder / "include" / library)
    snapshots = []
    for number, types in enumerate(TYPES):
        (file := folder / f"algorithms{number}.cu").write_text(SOURCE + "".join(map(INSTANCE.format, types)))
        snapshots.append(Snapshot(str(file), options=options, flags=(f"-I{folder / 'include'}",)))
    results = in_parallel(snapshots, lambda each, _: analyzer.analyze(each, figures_only=True), Job())
    analyses = [result for result in results if not isinstance(result, WarpgaugeError)]
    if len(analyses) < len(snapshots) or any(each.report.failed for each in analyses):
        raise SystemExit(f"the corpus does not compile: {[each.report.diagnostics for each in analyses]}")
    return analyses


def median_seconds(work: Callable[[], object], before: Callable[[], None] = lambda: None) -> str:
    times = []
    for _ in range(REPEATS):
        before()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"


def main() -> None:
    device = usable_device("auto")
    with tempfile.TemporaryDirectory() as folder:
        analyses = compile_corpus(Path(folder).resolve(), device.gpu.arch)
        kernels = [kernel for analysis in analyses for kernel in verify(analysis).kernels]
        verdicts = [(kernel, kernel.verification) for kernel in kernels if kernel.verification]
        print(
            f"{device.gpu.name}, nvcc {analyses[0].report.compilations[0].compiler}, {os.cpu_count()} cores"
        )
        print(f"{len(kernels)} kernels, {len({kernel.signature for kernel in kernels})} distinct")
        for status, count in Counter(seen.status for _, seen in verdicts).items():
            distinct = {kernel.signature for kernel, seen in verdicts if seen.status == status}
            print(f"  {status}: {count}, {len(distinct)} distinct")
        for kernel, seen in verdicts:
            if seen.reason:
                print(f"  {seen.status}: {kernel.name[:70]}: {seen.reason}")

        build, job, hundred = analyses[0].builds[0], analyses[0].builder.job, analyses[0].report.kernels[:100]
        trials = {kernel.mangled_name: trials_for(kernel, ()) for kernel in hundred}
        parts = loadables(build, hundred, job)
        print(f"{len(hundred)} kernels, median of {REPEATS}:")
        print("  assembling:", median_seconds(lambda: loadables(build, hundred, job)))
        print(
            "  cold worker:", median_seconds(lambda: measure(build, parts, trials, device, job), WORKER.close)
        )
        print("  warm worker:", median_seconds(lambda: measure(build, parts, trials, device, job)))


if __name__ == "__main__":
    main()
