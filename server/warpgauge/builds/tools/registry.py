"""All build tools. To add one, write a module with an `ask`, and list it here."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from warpgauge.builds.model import Question, System
from warpgauge.builds.tools import cmake, cmake_subprojects, make, meson, python
from warpgauge.builds.trial import Trial

_CUDA = r"cuda|nvcc|\.cu\b"
_OTHER_MAKEFILE = re.compile(r"makefile[._-].+|.+\.(?:mk|mak|make)", re.IGNORECASE)


@dataclass(frozen=True)
class Tool:
    names: tuple[str, ...]  # of the script that starts a build, in the order that the tool prefers
    signs: tuple[str, ...]  # patterns, all of which are in a script that may compile CUDA
    ask: Callable[[Trial], None]  # fills in the trial's reply
    # The part of a large build that is enough for a file.
    focus: Callable[[Question, str], str] = lambda *_: ""
    # The folder to which a build that is too slow can be cut down, at the cost of a mark.
    part: Callable[[Question, str], str] = lambda *_: ""
    # Whether a build folder was made from a script.
    made: Callable[[str, str], bool] = lambda *_: False


TOOLS = {
    System.SETUP_PY: Tool(("setup.py",), (rf"(?i){_CUDA}|cpp_extension",), python.ask_setup_py),
    System.CMAKE: Tool(
        ("CMakeLists.txt",),
        (r"(?im)^\s*project\s*\(", rf"(?im){_CUDA}|^\s*(?:add_subdirectory|include)\s*\("),
        cmake.ask,
        cmake_subprojects.focus_for,
        cmake_subprojects.part_for,
        cmake.made,
    ),
    System.MESON: Tool(
        ("meson.build",), (r"(?m)^\s*project\s*\(", rf"(?i){_CUDA}|subdir\s*\("), meson.ask, made=meson.made
    ),
    System.MAKE: Tool(
        ("GNUmakefile", "makefile", "Makefile"),
        (
            r"\A(?!# CMAKE generated file)",
            rf"(?im){_CUDA}|^\s*-?s?include\b|[({{]MAKE[)}}]|\bmake +-C|&& *make\b|\bcmake\b",
        ),
        make.ask,
    ),
    System.LOAD: Tool(
        (), (r"cpp_extension", r"(?:(?<![\w.])|cpp_extension\.|ext\.)load\s*\("), python.ask_load
    ),
}


def system_of(path: str) -> System | None:
    """Of a script that the user names."""
    name = os.path.basename(path)
    if listed := next((system for system, tool in TOOLS.items() if name in tool.names), None):
        return listed
    return System.MAKE if _OTHER_MAKEFILE.fullmatch(name) else System.LOAD if name.endswith(".py") else None
