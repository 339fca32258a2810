"""Between the text that is compiled and the files in which it was written."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from warpgauge.model import Edit, Location
from warpgauge.model.embedded import FILE_STRIDE, NOWHERE, Embedded
from warpgauge.source.edits.changes import edits_between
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

    text = edit.text
    for field, value in code.fields.items():
        text = text.replace(field, value) if len(field) > 2 else text
    is_insertion = edit.start == edit.end
    return Edit(position(edit.start, not is_insertion), position(edit.end, False), text)
