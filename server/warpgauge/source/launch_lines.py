"""The lines of a file and its headers that launch a kernel, written out or through a macro."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from warpgauge.source.launches import launch_sites, may_launch
from warpgauge.source.text import DIRECTIVE, Lines, code_only, without_comments

_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)(.*)", re.DOTALL)
_WORD = re.compile(r"\w+")


def launch_lines(texts: Mapping[str, str]) -> Iterator[tuple[str, range]]:
    """The path and lines of each launch, in the order of `texts`."""
    macros = _launching_macros(texts.values())
    for path, text in texts.items():
        spans = [(site.span.start, site.end - 1) for site in launch_sites(text)] if may_launch(text) else []
        if any(name in text for name in macros):
            spans += [word.span() for word in _WORD.finditer(code_only(text)) if word[0] in macros]
        lines = Lines(text)
        yield from (
            (path, range(lines.line_of(start), lines.line_of(end) + 1)) for start, end in sorted(spans)
        )


def _launching_macros(texts: Iterable[str]) -> set[str]:
    directives = (each for text in texts for each in DIRECTIVE.findall(without_comments(text)))
    bodies = [(match[1], match[2]) for match in map(_DEFINE.match, directives) if match]
    found, new = set[str](), {name for name, body in bodies if may_launch(body)}
    while new:
        found |= new
        new = {name for name, body in bodies if not new.isdisjoint(_WORD.findall(body))} - found
    return found
