"""All readers of build scripts."""

from __future__ import annotations

import importlib
from dataclasses import dataclass

from warpgauge.project.builds.commands import Reading
from warpgauge.project.builds.surroundings import Surroundings


@dataclass(frozen=True)
class Reader:
    package: str
    scripts: tuple[str, ...]  # the file names that start a build, in the order that the tool prefers

    def read(self, script: str, file: str, surroundings: Surroundings) -> Reading:
        """Both paths are canonical. A reader is large, so it is imported only for a project that needs it."""
        module = importlib.import_module(f"warpgauge.project.builds.{self.package}.reader")
        reading: Reading = module.read(script, file, surroundings)
        return reading


# Where one folder has several builds, the first of these that compiles the file is taken.
READERS = (
    Reader("setup_py", ("setup.py",)),
    Reader("cmake", ("CMakeLists.txt",)),
    Reader("make", ("GNUmakefile", "makefile", "Makefile")),
)
