"""Sets up the stand-ins for a run, and reads what they recorded."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warpgauge.base import process
from warpgauge.base.jobs import Job
from warpgauge.builds.machine import Machine
from warpgauge.model import WarpgaugeError
from warpgauge.occupancy.architectures import gpus_of
from warpgauge.toolchain.environment import assignments
from warpgauge.toolchain.options import split_words

STEP = "WARPGAUGE_STEP"  # set where a build does its work, as opposed to reading its scripts
BUILDS_TOOLS = "WARPGAUGE_BUILDS_TOOLS"  # set to let the host compiler work
SKIPPED_OUTPUT = "#!/bin/sh\n# warpgauge skipped this\n"
_SOURCES = Path(__file__).parent
_OPTIONS_FILE, _UNREADABLE = "\1", "\2"


@dataclass(frozen=True)
class Recorded:
    time_ns: int
    directory: str
    words: tuple[str, ...]


class Recorder:
    def __init__(self, folder: Path, machine: Machine, job: Job) -> None:
        self.programs, self._records, self._machine = folder / "bin", folder / "records", machine
        self._records.mkdir(parents=True)
        self.programs.mkdir()
        for name in ("programs.sh", "gpu.h"):
            shutil.copyfile(_SOURCES / name, folder / name)
        for name in ("nvidia-smi", "__nvcc_device_query"):
            (self.programs / name).write_text(f'#!/bin/sh\nexec /bin/sh "$WARPGAUGE_PROGRAMS" {name} "$@"\n')
            (self.programs / name).chmod(0o755)
        # nvcc cannot work without a host compiler, so there is one.
        compiler = next(filter(shutil.which, ("gcc", "cc", "clang")), os.environ.get("CC", "gcc"))
        words = [compiler, "-shared", "-fPIC", str(_SOURCES / "preload.c"), "-o", "preload.so"]
        if (built := process.run(words, job, cwd=folder)).status:
            raise WarpgaugeError(f"{compiler} cannot build a shared library: {built.stderr.strip()[-200:]}")
        self.variables = {
            "LD_PRELOAD": f"{folder}/preload.so",
            "WARPGAUGE_PROGRAMS": f"{folder}/programs.sh",
            "WARPGAUGE_RECORDS": str(self._records),
            "WARPGAUGE_GPU": machine.capability,
            "WARPGAUGE_GPU_NAME": next(
                (f"NVIDIA {gpu.name}" for gpu in gpus_of(machine.gpu_arch)), "NVIDIA GPU"
            ),
        }

    def has(self, event: str) -> bool:
        """Whether the build asked for the `gpu`, its `submodules` or a `download`."""
        return os.path.lexists(self._records / event)

    def _taken(self, pattern: str) -> Iterator[tuple[int, str]]:
        """Removes each such record, and gives its time and text. The build could write here too."""
        for path in [] if self._records.is_symlink() else sorted(self._records.glob(pattern)):
            if path.is_file() and not path.is_symlink():
                time_ns, content = path.stat().st_mtime_ns, path.read_bytes()
                path.unlink()
                yield time_ns, os.fsdecode(content)

    def take_calls(self) -> list[Recorded]:
        """A compile that was tried and failed counts only if the build had no other way with its sources."""
        calls, failed = ([*self._calls(pattern)] for pattern in ("call-*", "failed-*"))
        compiled = {word for call in calls for word in call.words if word.endswith(".cu")}
        calls += [call for call in failed if compiled.isdisjoint(call.words)]
        return sorted(calls, key=lambda call: call.time_ns)

    def _calls(self, pattern: str) -> Iterator[Recorded]:
        for time_ns, text in self._taken(pattern):
            directory, *fields = text.split("\0")[:-1] or [""]
            if len(fields) > 4 and _UNREADABLE not in text:
                variables = dict(field.partition("=")[::2] for field in fields[:4])
                words = [word for field in fields[4:] for word in _words_of(field)]
                yield Recorded(
                    time_ns, directory, (*assignments(variables), *words, *_include_flags(variables))
                )

    def take_programs_run(self, cuda: bool) -> list[tuple[int, str]]:
        """The outputs of skipped compiles that the build went on to run: when, and their names."""
        return sorted(self._taken("ran-cuda-*" if cuda else "ran--*"))

    def take_lines(self, name: str) -> list[str]:
        """What a tool's own helper has noted in a record of that name."""
        return list(dict.fromkeys(line for _, text in self._taken(name) for line in text.splitlines()))


def _words_of(field: str) -> list[str]:
    return split_words(field[1:]) if field.startswith(_OPTIONS_FILE) else [field]


def _include_flags(variables: dict[str, str]) -> Iterator[str]:
    """For the folders that the build has added to the host compiler's variables."""
    for name, flag in (("CPATH", "-I"), ("CPLUS_INCLUDE_PATH", "-isystem=")):
        own = os.environ.get(name, "").split(os.pathsep)
        yield from (
            flag + each for each in variables.get(name, "").split(os.pathsep) if each and each not in own
        )
