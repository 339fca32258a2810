"""The usual staging: copies in one temporary folder, in which every line keeps its real name and number.

An include of a copied file is pointed at the copy, and an include of a file beside the original at its full
path, so each finds what the build finds. What this cannot follow goes through mirror.py.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from warpgauge.base.files import text_or_nothing
from warpgauge.base.inputs import InputLog
from warpgauge.source.directives import has_computed_include, includes, preamble, without_line_directives
from warpgauge.source.line_markers import quoted
from warpgauge.toolchain.staging.include_graph import IncludeGraph
from warpgauge.toolchain.staging.mirror import Mirror
from warpgauge.toolchain.staging.staged import HOOK, Staged, is_unsaved, write_files
from warpgauge.toolchain.unit import Unit

_SHOWS_COPYING = re.compile(r"__(?:INCLUDE_LEVEL|BASE_FILE)__")


@dataclass(frozen=True)
class Copies(Staged):
    """If `unit.focus` is cut, it ends after its includes by including HOOK, a file that holds `rest`."""

    files: Mapping[str, str]  # by name in the folder; the first is given to the preprocessor
    rest: str
    heads: Mapping[str, str]  # by path, the texts that come before the cut

    def command(self, preprocess: Sequence[str], folder: Path) -> list[str]:
        write_files(folder, {**self.files, HOOK: self.rest})
        return [*preprocess, *self._stubs(folder), str(folder / next(iter(self.files)))]

    def _is_bypassed(self, path: str, used: InputLog) -> bool:
        # A file that is read both as a copy and from disk counts as two files, even for #pragma once.
        is_read_twice = path in self.texts and os.path.exists(path) and used.depends_on(path)
        return is_read_twice or super()._is_bypassed(path, used)


def stage(unit: Unit, cut: bool) -> Staged:
    """With `cut`, `unit.focus` is always copied, and split after its includes, where a compiler can wait."""
    started_ns, graph = time.time_ns(), IncludeGraph(unit.path, unit.options, unit.texts)
    unsaved = {
        path
        for path in unit.texts.keys() & graph.edges.keys() - {unit.path}
        if (cut and path == unit.focus) or is_unsaved(unit, path)
    }
    copied = [unit.path, *sorted(graph.leading_to(unsaved) - {unit.path})]
    texts = {path: unit.texts[path] if path in unit.texts else text_or_nothing(path) for path in copied}
    if any(
        has_computed_include(text) or _SHOWS_COPYING.search(text) or '"' in path
        for path, text in texts.items()
    ):
        return Mirror(
            unit, {path: unit.texts[path] for path in (unit.path, *sorted(unsaved))}, graph, started_ns
        )
    names = {path: f"{number}.warpgauge" for number, path in enumerate(copied)}
    files, rest, heads = {}, "", dict(texts)
    for path, name in names.items():
        text = _redirected(without_line_directives(texts[path]), path, graph, names)
        if cut and path == unit.focus:
            text, rest = _cut(text, path)
            heads[path] = texts[path][: preamble(texts[path]).end]
        files[name] = f"#line 1 {quoted(path)}\n{text}\n"
    return Copies(unit, texts, graph, started_ns, files, rest, heads)


def _redirected(text: str, path: str, graph: IncludeGraph, names: dict[str, str]) -> str:
    for include in reversed(includes(text)):
        target = graph.resolve(include, path)
        beside = os.path.join(os.path.dirname(path), include.name)
        if target in names:
            spelling = f'"{names[target]}"'
        elif include.quoted and os.path.isfile(beside):
            spelling = f'"{beside}"'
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
