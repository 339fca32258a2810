"""Between the text that is compiled and the files in which it was written."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from warpgauge.model import Edit, Location, WarpgaugeError
from warpgauge.model.embedded import FILE_STRIDE, NOWHERE, Embedded
from warpgauge.source.edits.changes import edits_between
from warpgauge.source.python.literals import FIELD
from warpgauge.source.text import Lines


class Places:
    def __init__(self, code: Embedded) -> None:
        self._code, self._lines = code, Lines(code.text)
        self._views = [(path, Lines(view)) for path, view in code.views]
        self.of_line = cache(self._of_line)

    @property
    def paths(self) -> frozenset[str]:
        numbers = {each // FILE_STRIDE for each in self._code.origins if each != NOWHERE}
        return frozenset(self._views[each][0] for each in numbers)

    def _of_line(self, line: int) -> Location:
        """Where most of it was written. What the library adds belongs to the library's call."""
        span, code = self._lines.span(line), self._code
        origins = (code.origins[at] for at in range(span.start, span.end) if not code.text[at].isspace())
        places = (divmod(each, FILE_STRIDE) for each in origins if each != NOWHERE)
        counts = Counter((file, self._views[file][1].line_of(offset)) for file, offset in places)
        for (file, number), _ in counts.most_common(1):
            return Location(self._views[file][0], number)
        return Location(code.call.path, code.call.line)


def edited(code: Embedded, texts: Mapping[str, str]) -> Embedded:
    """With the edits that turn its views into these texts."""
    own: list[Edit] = []
    for number, (path, view) in enumerate(code.views):
        if texts.get(path, view) != view:
            own += (_in_text(code, number, each) for each in edits_between(view, texts[path]))
    text, origins = code.text, list(code.origins)
    for edit in sorted(own, key=lambda each: each.start, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
        origins[edit.start : edit.end] = [NOWHERE] * len(edit.text)
    return replace(code, text=text, origins=origins) if own else code


def _in_text(code: Embedded, number: int, edit: Edit) -> Edit:
    base, view = number * FILE_STRIDE, code.views[number][1]
    own = sorted((each - base, at) for at, each in enumerate(code.origins) if each // FILE_STRIDE == number)

    def position(offset: int, leans_right: bool) -> int:
        index = bisect_left(own, (offset, 0))
        if not own or offset == len(view):
            return len(code.text) if not own or edit.start == offset else own[-1][1] + 1
        is_exact = index < len(own) and own[index][0] == offset
        return own[index][1] if not index or (is_exact and leans_right) else own[index - 1][1] + 1

    start, end = position(edit.start, edit.start != edit.end), position(edit.end, False)
    reach = slice(start, position(edit.end, edit.start != edit.end))
    replaced = list(zip(code.text[reach], code.origins[reach], strict=True))
    if any(not edit.start <= origin - base < edit.end for _, origin in replaced):
        raise WarpgaugeError("the Python code puts that part of the text together; change it by hand")
    # A field that the edit keeps has the value that it had there. Another has the last that it was given.
    values: dict[str, list[str]] = {}
    for field in FIELD.finditer(view, edit.start, edit.end):
        value = "".join(
            each for each, origin in replaced if 0 <= origin - base - field.start() < len(field[0])
        )
        values.setdefault(field[0], []).append(value)

    def filled(field: re.Match[str]) -> str:
        return values[field[0]].pop(0) if values.get(field[0]) else code.fields.get(field[0], field[0])

    return Edit(start, end, FIELD.sub(filled, edit.text))
