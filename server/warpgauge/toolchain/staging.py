"""Copies that let the compiler read unsaved text, while every line keeps its real name and number.

The copies lie together in a temporary folder. An include of a copied file is pointed at the copy,
and an include of a file beside the original at its full path, so each finds what the build finds.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from warpgauge.base.files import text_or_nothing
from warpgauge.source.directives import includes, preamble, without_line_directives
from warpgauge.source.line_markers import quoted
from warpgauge.source.text import without_comments
from warpgauge.toolchain.includes import IncludeGraph
from warpgauge.toolchain.unit import Unit

HOOK = "rest.warpgauge"

# What the header of a host library brings along that device code may use.
_STUB_INCLUDES = {
    r"cublas|cusparse|cusolver|cufft|cutensor": (
        "cuComplex.h",
        "library_types.h",
        "cuda_fp16.h",
        "cuda_bf16.h",
    ),
    r"cudnn|nccl": ("stdint.h", "cuda_fp16.h", "cuda_bf16.h"),
}
_CUFFT_TYPES = (
    "typedef float cufftReal; typedef double cufftDoubleReal;\n"
    "typedef cuComplex cufftComplex; typedef cuDoubleComplex cufftDoubleComplex;\n"
)


@dataclass(frozen=True)
class Staged:
    """The copies to write.

    If `unit.focus` is cut, it ends after its includes by including HOOK, a file that holds `rest`, the
    remainder of its text.
    """

    files: dict[str, str]
    rest: str
    originals: dict[str, str]  # by real path, the copied texts without comments
    reached: frozenset[str]  # the user's files that may be read
    absent: frozenset[str]
    last_resort: tuple[str, ...]

    def write(self, folder: Path) -> list[str]:
        """Returns the preprocessor's last arguments."""
        for name, text in {**self.files, HOOK: self.rest}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
        folders = (*self.last_resort, str(folder / "missing"))
        return [*(word for each in folders for word in ("-idirafter", each)), str(folder / _copy_name(0))]


def _copy_name(number: int) -> str:
    return f"{number}.warpgauge"


def stage(unit: Unit, cut: bool) -> Staged:
    """Make the unit's copies.

    With `cut`, `unit.focus` is copied even if saved, and split after its includes, where a compiler can wait.
    """
    graph = IncludeGraph(unit.path, unit.options, unit.texts)
    unsaved = {
        path
        for path, text in unit.texts.items()
        if path in graph.edges
        and path != unit.path
        and ((cut and path == unit.focus) or text != text_or_nothing(path))
    }
    copied = [unit.path, *sorted(graph.leading_to(unsaved) - {unit.path})]
    names = {path: _copy_name(number) for number, path in enumerate(copied)}
    files, originals, rest = {}, {}, ""
    for path, name in names.items():
        text = unit.texts[path] if path in unit.texts else text_or_nothing(path)
        originals[path] = re.sub(r"(?<![ \t])[ \t]++$", "", without_comments(text), flags=re.MULTILINE)
        text = _redirected(without_line_directives(originals[path]), path, graph, names)
        if cut and path == unit.focus:
            text, rest = _cut(text, path)
        files[name] = f"#line 1 {quoted(path)}\n{text}\n"
    for header in unit.missing_headers:
        files[os.path.join("missing", header)] = _stub(header)
    # An include that is made by a macro cannot be redirected.
    last_resort = {os.path.dirname(each) for path in copied for each in (path, os.path.realpath(path))}
    return Staged(
        files, rest, originals, frozenset(graph.edges), frozenset(graph.absent), tuple(sorted(last_resort))
    )


def _redirected(text: str, path: str, graph: IncludeGraph, names: dict[str, str]) -> str:
    for include in reversed(includes(text)):
        target = graph.resolve(include, path)
        beside = os.path.join(os.path.dirname(path), include.name)
        if target in names:
            spelling = f'"{names[target]}"'
        elif include.quoted and os.path.isfile(beside):
            spelling = f"<{beside}>" if '"' in beside else f'"{beside}"'
        else:
            continue
        text = text[: include.span.start] + spelling + text[include.span.end :]
    return text


def _cut(text: str, path: str) -> tuple[str, str]:
    found = preamble(text)
    line = text.count("\n", 0, found.end) + 1
    return (
        f'{text[: found.end]}#include "{HOOK}"\n' + "#endif\n" * found.open_conditionals,
        "#if 1\n" * found.open_conditionals + f"#line {line} {quoted(path)}\n{text[found.end :]}\n",
    )


def _stub(header: str) -> str:
    brought = [name for start, names in _STUB_INCLUDES.items() if re.match(start, header) for name in names]
    return "".join(f"#include <{name}>\n" for name in brought) + _CUFFT_TYPES * header.startswith("cufft")
