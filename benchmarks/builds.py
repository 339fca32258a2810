"""Times what asking the build adds to a file's first figures: builds.py FILE..."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time

from warpgauge.base.paths import canonical
from warpgauge.builds.machine import machine_for
from warpgauge.model import Snapshot
from warpgauge.project.flags.resolve import flags_for
from warpgauge.project.project import Project
from warpgauge.settings import Settings

_IN_THIS_PROCESS = "--once"


def seconds_to_flags(path: str) -> float:
    machine_for(Settings())  # any compile needs this too
    started = time.perf_counter()
    flags_for(Project(Snapshot(path)), path)
    return time.perf_counter() - started


def in_a_new_process(path: str, cache: str) -> float:
    words = [sys.executable, __file__, _IN_THIS_PROCESS, path]
    return float(subprocess.check_output(words, env={**os.environ, "WARPGAUGE_CACHE_DIR": cache}))


def main(paths: list[str]) -> None:
    rows = []
    for path in map(canonical, paths):
        with tempfile.TemporaryDirectory() as cache:
            rows.append((in_a_new_process(path, cache), in_a_new_process(path, cache)))
        print(f"{rows[-1][0]:7.1f} s, then {rows[-1][1]:.3f} s  {path}", flush=True)
    first, stored = map(statistics.median, zip(*rows, strict=True))
    print(f"{first:7.1f} s, then {stored:.3f} s  median")


if __name__ == "__main__":
    if sys.argv[1:2] == [_IN_THIS_PROCESS]:
        print(seconds_to_flags(sys.argv[2]))
    else:
        main(sys.argv[1:] or sys.exit(__doc__))
