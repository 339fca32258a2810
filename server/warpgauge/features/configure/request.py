"""What the user asks for, and the scripts that may answer it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import canonical
from warpgauge.model import WarpgaugeError
from warpgauge.project.tree import folders_above, project_root, walk
from warpgauge.source.units import is_header

DEFAULT_TIMEOUT_S = 600
_MOST_BELOW = 8
_MENTIONS_CUDA = re.compile(r"cuda|nvcc|\.cu\b", re.IGNORECASE)


class System(StrEnum):
    """In the order that they are tried in one folder. A Makefile often only wraps one of the others."""

    SETUP_PY = "setup.py"
    CMAKE = "cmake"
    MAKE = "make"


_NAMES = {
    System.SETUP_PY: ("setup.py",),
    System.CMAKE: ("CMakeLists.txt",),
    System.MAKE: ("GNUmakefile", "makefile", "Makefile"),
}
_OTHER_MAKEFILE = re.compile(r"makefile[._-].+|.+\.(?:mk|mak|make)", re.IGNORECASE)


@dataclass(frozen=True)
class Script:
    system: System
    path: str


@dataclass(frozen=True)
class Request:
    path: str  # a folder, a source file or a script
    arguments: tuple[str, ...] = ()
    system: System | None = None
    python: str | None = None
    timeout_s: int = DEFAULT_TIMEOUT_S
    roots: tuple[str, ...] = ()  # the editor's workspace folders
    repeats_arguments: bool = False  # each script gets those of its stored result

    @property
    def place(self) -> str:
        return os.path.realpath(self.path) if os.path.isdir(self.path) else canonical(self.path)

    @property
    def source(self) -> str | None:
        return None if os.path.isdir(self.path) or system_of(self.place) else self.place

    def is_met_by(self, files: Collection[str]) -> bool:
        source = self.source
        if not source or is_header(source):
            return bool(files)
        return source in files or os.path.realpath(source) in files

    @property
    def root(self) -> str:
        inside = os.path.join(self.place, "_") if os.path.isdir(self.path) else self.place
        return project_root(inside, self.roots)


def scripts_for(request: Request) -> list[Script]:
    """In the order to try. A source file's are those above it, outermost first; a folder's own come first."""
    place = request.place
    if not os.path.exists(place):
        raise WarpgaugeError(f"{request.path} does not exist")
    if not os.path.isdir(place) and (system := system_of(place)):
        return [Script(system, place)]
    above = folders_above(place, request.root)[::-1]

    def found_in(folders: list[str]) -> list[Script]:
        scripts = (script for folder in folders for script in _scripts_in(folder))
        return [script for script in scripts if request.system in (None, script.system)]

    scripts = found_in([place]) or found_in(above)
    if not scripts:
        # The script need not be above its sources, as with bindings/torch/setup.py.
        below = found_in(_script_folders(place if os.path.isdir(place) else request.root))
        scripts = [script for script in below if _is_for_cuda(script)][:_MOST_BELOW]
    if not scripts:
        wanted = _NAMES[request.system][-1] if request.system else "CMakeLists.txt, Makefile or setup.py"
        raise WarpgaugeError(
            f"no {wanted} was found for {request.path}; for another build, "
            "export compile_commands.json or list the flags in warpgauge.toml"
        )
    return sorted(scripts, key=lambda script: not _is_for_cuda(script))


def system_of(path: str) -> System | None:
    name = os.path.basename(path)
    system = next((system for system, names in _NAMES.items() if name in names), None)
    return system or (System.MAKE if _OTHER_MAKEFILE.fullmatch(name) else None)


def _scripts_in(folder: str) -> Iterator[Script]:
    for system, names in _NAMES.items():
        path = next(filter(os.path.isfile, (os.path.join(folder, name) for name in names)), None)
        if path and _starts_a_build(script := Script(system, path)):
            yield script


def _starts_a_build(script: Script) -> bool:
    text = text_or_nothing(script.path)
    if script.system == System.CMAKE:
        return bool(re.search(r"(?im)^\s*(?:project|cmake_minimum_required)\s*\(", text))
    return not text.startswith("# CMAKE generated file")


def _is_for_cuda(script: Script) -> bool:
    text = text_or_nothing(script.path)
    if script.system == System.SETUP_PY:
        return bool(re.search(r"cpp_extension|nvcc|\.cu\b", text))
    # These often leave CUDA to the scripts that they include.
    return bool(_MENTIONS_CUDA.search(text) or re.search(r"(?im)^\s*(?:add_subdirectory|-?include)\b", text))


def _script_folders(top: str) -> list[str]:
    names = {name for each in _NAMES.values() for name in each}
    return list(dict.fromkeys(os.path.dirname(p) for p in walk(top) if os.path.basename(p) in names))
