"""Prints each hazard of some files, and deletes each of their barriers in turn to see if it is missed.

Usage: hazards.py FILE... [-- FLAG...]. docs/measurements.md has the method.
"""

from __future__ import annotations

import re
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from warpgauge.base.jobs import Job
from warpgauge.checks.check import Phase
from warpgauge.checks.registry import checks_of
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.hazards import hazards_of
from warpgauge.model import Kernel, Snapshot, Stage
from warpgauge.model.facts import Hazards
from warpgauge.model.hazards import Race
from warpgauge.ptx.instructions import statements

BARRIER = re.compile(r"\b(?:bar|barrier)\.sync\s+0;")
seconds: list[float] = []
found_by_barrier: dict[str, bool] = {}


def without_each_barrier(code: DeviceCode, kernel: Kernel) -> Iterator[str]:
    """Changes the module in place, and gives the line of the barrier that it then lacks."""
    module, function = code.module, code.module.functions[kernel.mangled_name]
    barriers = (e for e in statements(module, function) if BARRIER.match(f"{e.opcode} {e.operands};"))
    lines = [
        " < ".join(f"{p.path}:{p.line}" for p in each.places if p.path in code.files) for each in barriers
    ]
    first, *rest = BARRIER.split(function.body)
    for line in dict.fromkeys(lines) if ".shared" in function.body and len(rest) == len(lines) else ():
        parts = ("bar.sync 0;" * (own != line) + after for own, after in zip(lines, rest, strict=True))
        module.functions[function.name] = replace(function, body=first + "".join(parts))
        yield line
    module.functions[function.name] = function


def measured(code: DeviceCode, kernels: Sequence[Kernel], *rest: Any) -> Hazards:
    """Stands in for the pipeline's own search, which it also runs on one kernel at a time."""
    tried = set()
    for kernel in (each for each in kernels if each.path in code.files):
        started = time.process_time()
        is_clean = not hazards_of(code, [kernel], *rest).found
        seconds.append(time.process_time() - started)
        if is_clean and (kernel.path, kernel.line) not in tried:
            tried.add((kernel.path, kernel.line))
            for line in without_each_barrier(code, kernel):
                found = hazards_of(code, [kernel], *rest).found
                found_by_barrier[line] = any(isinstance(each.hazard, Race) for each in found)
    return hazards_of(code, kernels, *rest)


@patch("warpgauge.engine.facts.registry.hazards_of", measured)
def main(arguments: list[str]) -> None:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    codes = {check.code for check in checks_of(Phase.SIMULATED)}
    for path in arguments[:end]:
        options = {"arch": ["sm_90"], "cache_mb": 0}
        snapshot = Snapshot(str(Path(path).resolve()), options=options, flags=tuple(arguments[end + 1 :]))
        for each in Analyzer().analyze(snapshot, Job(cores=1), Stage.HAZARDS).report.diagnostics:
            if each.code in codes:
                print(f"{each.location.path}:{each.location.line}: {each.code}: {each.message}")
    for line in (line for line, is_found in found_by_barrier.items() if not is_found):
        print(f"no race without the barrier at {line}")
    print(f"{sum(found_by_barrier.values())} of {len(found_by_barrier)} deleted barriers gave a race")
    print(f"{len(seconds)} kernels: median {statistics.median(seconds):.3f} s, most {max(seconds):.1f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
