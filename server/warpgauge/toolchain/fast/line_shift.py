"""Reuses a compile for text that differs only in comments and blank lines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from warpgauge.model import Location
from warpgauge.ptx.module import Module
from warpgauge.ptx.positions import with_lines_shifted
from warpgauge.source.text import without_comments
from warpgauge.toolchain.compiled import Compiled

Numbering = dict[str, list[int]]

# `__FILE__, __LINE__` in a call, as in assert and error checks, is only a constant and changes no figures.
_REPORTED_LINE = re.compile(rb'"\s*,\s*\d+\s*[,)]')


def code_lines(texts: Mapping[str, str]) -> tuple[dict[str, str], Numbering]:
    """The texts without comments and blank lines, and the original numbers of the lines kept."""
    code, numbering = {}, {}
    for path, text in texts.items():
        lines = without_comments(text).split("\n")
        # Blanks are content in a raw string, and a blank line ends a macro that a backslash continued.
        has_raw_string = 'R"' in text
        lines = lines if has_raw_string else [line.rstrip(" \t") for line in lines]
        numbering[path] = [
            number
            for number, (before, line) in enumerate(zip(["", *lines], lines, strict=False), 1)
            if line or before.endswith("\\") or has_raw_string
        ]
        code[path] = "\n".join(lines[number - 1] for number in numbering[path])
    return code, numbering


def line_dependent(
    expanded: Iterable[tuple[str, int, bytes]], texts: Mapping[str, str]
) -> dict[str, frozenset[int]]:
    """The lines that seem to use __LINE__: their expansion gains a number close to their line number."""
    sources = {path: without_comments(text).split("\n") for path, text in texts.items()}
    found: dict[str, set[int]] = {path: set() for path in texts}
    for path, lines in sources.items():
        found[path] |= {
            n for n, line in enumerate(lines, 1) if re.search(r"#\s*(el)?if.*LINE|builtin_LINE", line)
        }
    for path, line, content in expanded:
        if path in sources and line <= len(sources[path]):
            numbers = re.findall(rb"\d+", _REPORTED_LINE.sub(b"", content))
            # A macro that is called over several lines may take the number of the last.
            near = [number for number in numbers if len(number) < 9 and 0 <= int(number) - line < 20]
            if near and Counter(near) - Counter(
                re.findall(rb"\d+", sources[path][line - 1].encode(errors="replace"))
            ):
                found[path].add(line)
    return {path: frozenset(lines) for path, lines in found.items()}


def shifted(compiled: Compiled, old: Numbering, new: Numbering) -> Compiled | None:
    """The result with its line numbers shifted to `new`; None if the shift could change the code."""
    if old == new:
        return compiled
    moves = {path: dict(zip(old[path], new[path], strict=True)) for path in old}
    for path, lines in compiled.line_dependent.items():
        if any(moves[path].get(near, near) != near for line in lines for near in range(line, line + 20)):
            return None
    if compiled.ptx is None or compiled.errors or compiled.relocatable:
        return None

    def line_in(path: str, line: int) -> int:
        return moves.get(path, {}).get(line, line)

    def move(location: Location) -> Location:
        return replace(location, line=line_in(location.path, location.line))

    return replace(
        compiled,
        ptx=with_lines_shifted(compiled.ptx, Module(compiled.ptx).files, line_in),
        entries=tuple(replace(entry, location=move(entry.location)) for entry in compiled.entries),
        warnings=tuple(each.moved(move) for each in compiled.warnings),
        spilling_cubin=None,  # the cubin holds the old line numbers
        kernel_lines=frozenset(map(move, compiled.kernel_lines)),
    )
