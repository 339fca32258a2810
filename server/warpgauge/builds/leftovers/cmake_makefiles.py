"""Reads the Makefiles that CMake generates: each target's build.make, with the values in its flags.make."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from warpgauge.builds.leftovers.files import BuildFiles

MAKEFILE_RECORD = os.path.join("CMakeFiles", "Makefile.cmake")
_VARIABLE = re.compile(r"^(\w+) = ?(.*)", re.MULTILINE)
_RECIPE = re.compile(r"^\t(?!@)(.*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$\$|\$\((\w+)\)")
_MAY_BE_CUDA = re.compile(r"\$\(CUDA_FLAGS\)|nvcc|_generated_")


def scripts_of(folder: str, files: BuildFiles) -> list[str]:
    record = files.text(os.path.join(folder, MAKEFILE_RECORD))
    listed = record.partition("set(CMAKE_MAKEFILE_DEPENDS")[2].partition("\n  )")[0]
    return [os.path.join(folder, path) for path in re.findall(r'"(.*)"', listed)]


def command_lines(folder: str, files: BuildFiles) -> Iterator[str]:
    # The folders of targets that were removed stay, but are not in this list.
    for target in files.text(os.path.join(folder, "CMakeFiles", "TargetDirectories.txt")).splitlines():
        rules = files.text_or_nothing(os.path.join(target, "build.make"))
        # These name their outputs too, but only write assembly or preprocessed text.
        recipes = [
            each
            for each in _RECIPE.findall(rules)
            if _MAY_BE_CUDA.search(each) and not re.search(r"-(?:ptx|S) .* -o \S+\.s\"?$", each)
        ]
        if recipes:
            has_flags = "flags.make" in rules
            flags = files.text(os.path.join(target, "flags.make")) if has_flags else ""
            values = {name: text.replace("\\#", "#") for name, text in _VARIABLE.findall(rules + flags)}
            yield from (_expanded(recipe, values, files) for recipe in recipes)


def _expanded(text: str, values: dict[str, str], files: BuildFiles) -> str:
    return _REFERENCE.sub(
        lambda ref: _expanded(files.counted(values.get(ref[1], "")), values, files) if ref[1] else "$", text
    )
