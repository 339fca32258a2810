"""Times the recommended block size, and other rules, against the best size of each kernel.

python benchmarks/gpu_blocks.py
"""

from __future__ import annotations

import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.bench.benchmark import benchmark
from warpgauge.features.bench.language.comment import BenchSpec
from warpgauge.gpu.readiness import usable_device
from warpgauge.model import Kernel, Snapshot
from warpgauge.occupancy.calculator import Footprint
from warpgauge.views.text import aligned

KERNELS = Path(__file__).resolve().with_suffix(".cu")
RUNTIME = "cudaOccupancyMaxPotentialBlockSize"


def runtime_choices(kernels: Sequence[Kernel], nvcc: str) -> list[int]:
    calls = "".join(f'{RUNTIME}(&grid, &block, {each.name}); printf("%d ", block);' for each in kernels)
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "ask.cu"), Path(folder, "ask")
        source.write_text(
            f'#include <cstdio>\n#include "{KERNELS}"\nint main() {{ int grid, block; {calls} }}'
        )
        subprocess.run([nvcc, f"-arch={kernels[0].arch}", source, "-o", program], check=True)
        return [int(word) for word in subprocess.check_output([program]).split()]


def choices(kernel: Kernel, runtime: int) -> dict[str, int]:
    options = Footprint.of(kernel).by_block_size()
    most = max(option.occupancy for option in options)
    fullest = [option.block for option in options if option.occupancy == most]
    return {
        "recommended": kernel.recommended.block,
        RUNTIME: runtime,
        "fullest, near 128": min(fullest, key=lambda size: (size.bit_count() > 1, abs(size - 128))),
        "fullest, near 512": min(fullest, key=lambda size: (size.bit_count() > 1, abs(size - 512))),
        "fullest, smallest": fullest[0],
    }


def main() -> None:
    gpu = usable_device("auto").gpu
    analysis = Analyzer().analyze(Snapshot(str(KERNELS), options={"arch": gpu.arch}))
    kernels, toolchain = analysis.report.kernels, analysis.code_for().unit.toolchain
    rows, ratios = [], dict[str, list[float]]()
    for kernel, runtime in zip(kernels, runtime_choices(kernels, toolchain.nvcc), strict=True):
        sizes = tuple(map(str, range(32, kernel.max_block + 1, 32)))
        result = benchmark(analysis, kernel, Job(), BenchSpec(blocks=sizes))
        if problems := [each.failure or each.wrong for each in result.timings if each.failure or each.wrong]:
            raise SystemExit(f"{kernel.name}: {problems[0]}")
        times = {each.block: each.median_us or 0.0 for each in result.timings}
        best = min(times, key=times.__getitem__)
        row = [kernel.name, str(kernel.registers), f"{times[best]:.1f} µs @{best}"]
        for rule, block in choices(kernel, runtime).items():
            ratios.setdefault(rule, []).append(times[block] / times[best])
            row.append(f"{ratios[rule][-1]:.2f} @{block}")
        rows.append(row)
    rows.append(["geometric mean", "", "", *(f"{statistics.geometric_mean(r):.3f}" for r in ratios.values())])
    rows.append(["worst", "", "", *(f"{max(each):.2f}" for each in ratios.values())])
    print(f"{gpu.name}, nvcc {toolchain.version}: time over the best size's")
    print(aligned([["kernel", "registers", "best", *ratios], *rows]))


if __name__ == "__main__":
    main()
