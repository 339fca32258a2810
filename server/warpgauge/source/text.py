"""Source text as the compiler sees it: its lines, and its code without comments and strings."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache

from warpgauge.model import Location

_NOT_CODE = re.compile(
    r"""(?P<comment>//(?>(?:[^\n\\]+|\\.)*)|/\*.*?(?:\*/|\Z))
      | \b\d[\w.]*+(?>(?:'\w++)+)
      | (?P<literal>\b(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)
                   |"(?>(?:[^"\n\\]+|\\.)*)"|'(?>(?:[^'\n\\]+|\\.)*)')""",
    re.DOTALL | re.VERBOSE,
)
DIRECTIVE = re.compile(r"^[^\S\n]*+#(?>(?:[^\n\\]+|\\.)*)", re.MULTILINE | re.DOTALL)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Span:
    """Offsets into a text; the end is exclusive."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end


def blanked(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def without_comments(text: str) -> str:
    return _NOT_CODE.sub(lambda match: blanked(match[0]) if match["comment"] else match[0], text)


def comments(text: str) -> list[Span]:
    return [Span(*match.span()) for match in _NOT_CODE.finditer(text) if match["comment"]]


@lru_cache(maxsize=16)
def code_only(text: str) -> str:
    """The text with blanks for comments, literals and directives, so that offsets still hold."""
    code = _NOT_CODE.sub(_blank_keeping_continuations, text)
    return DIRECTIVE.sub(lambda match: blanked(match[0]), code)


def _blank_keeping_continuations(match: re.Match[str]) -> str:
    return re.sub(r"[^\n\\]|\\(?!\n)", " ", match[0]) if match["comment"] or match["literal"] else match[0]


def closing(code: str, opening: int) -> int | None:
    """The offset of the bracket that closes the one at `opening`."""
    opener, depth = code[opening], 0
    for match in re.compile(f"[\\{opener}\\{_CLOSERS[opener]}]").finditer(code, opening):
        depth += 1 if match[0] == opener else -1
        if depth == 0:
            return match.start()
    return None


def split_at_commas(code: str, span: Span, angles: bool = False) -> list[Span]:
    """The items of a list, trimmed. With `angles`, <> nest as they do in a list of parameters."""
    openers, closers = ("([{<", ")]}>") if angles else ("([{", ")]}")
    cuts, depth = [span.start - 1], 0
    for offset in range(span.start, span.end):
        character = code[offset]
        depth += (character in openers) - (character in closers)
        if character == "," and depth == 0:
            cuts.append(offset)
    items = []
    for start, end in zip(cuts, [*cuts[1:], span.end], strict=True):
        if (item := code[start + 1 : end]).strip():
            items.append(Span(end - len(item.lstrip()), start + 1 + len(item.rstrip())))
    return items


@lru_cache(maxsize=16)
def _line_starts(text: str) -> tuple[int, ...]:
    return (0, *(match.end() for match in re.finditer("\n", text)))


class Lines:
    """Converts between offsets and line numbers. Only a line feed ends a line, as in LSP and the compiler."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _starts(self) -> tuple[int, ...]:
        """Each line's offset. Lazy, so that an error on line 1 of an oversized file does not index it."""
        return _line_starts(self.text)

    def __len__(self) -> int:
        return len(self._starts)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def span(self, line: int) -> Span:
        """The span of a line without its line feed. A number out of range gives the nearest line."""
        if line <= 1:
            return Span(0, self.text.index("\n") if "\n" in self.text else len(self.text))
        index = min(line, len(self)) - 1
        end = self._starts[index + 1] - 1 if index + 1 < len(self) else len(self.text)
        return Span(self._starts[index], end)

    def __getitem__(self, line: int) -> str:
        return self.span(line).of(self.text)

    def location(self, path: str, span: Span) -> Location:
        line = self.line_of(span.start)
        whole = self.span(line)
        return Location(path, line, span.start - whole.start + 1, min(span.end, whole.end) - whole.start + 1)
