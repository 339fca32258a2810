"""Reads the script that FindCUDA generates for each object, which is where its nvcc command is."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from warpgauge.builds.leftovers.files import BuildFiles

_SCRIPT = re.compile(r".*_generated_.*\.cmake")
_SET = re.compile(r"^ *set\((\w+)(.*?)\)(?: *#.*)?$", re.MULTILINE)
_ARGUMENT = re.compile(r'\[==\[(.*?)\]==\]|"((?:\\.|[^"\\])*)"|((?:\\.|"[^"]*"|[^\s"\\])+)')


def nvcc_command(words: Sequence[str], directory: str, files: BuildFiles) -> list[str] | None:
    """For `cmake -D build_configuration:STRING=Release … -P SCRIPT`, the command that the script runs."""
    if words[-2:-1] != ["-P"] or not _SCRIPT.fullmatch(words[-1]):
        return None
    # The settings come first; later lines set some of the same names again.
    lines = reversed(_SET.findall(files.text_or_nothing(os.path.join(directory, words[-1]))))
    written = dict(lines)

    def items(*names: str) -> list[str]:
        return [item for name in names for item in _items(written.get(name, ""))]

    if not items("source_file") or not items("CUDA_NVCC_EXECUTABLE"):
        return None
    chosen = (word.partition("=")[2] for word in words if word.startswith("build_configuration"))
    configuration = (next(chosen, "") or "Debug").upper()
    own = items("CUDA_NVCC_FLAGS", f"CUDA_NVCC_FLAGS_{configuration}")
    host = "".join(f',"{flag}"' for flag in items("CMAKE_HOST_FLAGS", f"CMAKE_HOST_FLAGS_{configuration}"))
    compilers = [] if {"-ccbin", "--compiler-bindir"}.intersection(own) else items("CUDA_HOST_COMPILER")
    return [
        *items("CUDA_NVCC_EXECUTABLE", "source_file", "cuda_language_flag", "format_flag"),
        *(word for compiler in compilers for word in ("-ccbin", compiler)),
        *items("nvcc_flags"),
        *(f"-D{macro}" for macro in dict.fromkeys(items("CUDA_NVCC_COMPILE_DEFINITIONS"))),
        *(("-Xcompiler", host) if host else ()),
        *own,
        "-DNVCC",
        *(f"-I{folder}" for folder in dict.fromkeys(items("CUDA_NVCC_INCLUDE_DIRS"))),
    ]


def _items(arguments: str) -> list[str]:
    """The elements of the list that `set` makes of its arguments."""
    values = (
        bracketed or re.sub(r"\\([^;])", r"\1", quoted or bare)
        for bracketed, quoted, bare in _ARGUMENT.findall(arguments)
    )
    return [item for value in values for item in re.split(r"(?<!\\);", value) if item]
