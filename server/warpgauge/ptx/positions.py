"""PTX's `.loc` lines, which say what source line the following instructions were made from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from warpgauge.model import Location

_PLACE = r"(\d{1,9}) (\d{1,9}) (\d{1,9})"  # file, line, column
_LOC = re.compile(rf"\.loc\s+{_PLACE}(?:[^\n]*?inlined_at {_PLACE})?[^\n]*")
_WHOLE_LINE = re.compile(r"\n[ \t]*\.loc\s[^\n]*")
_FILE_AND_LINE = re.compile(r"(\.loc\t|inlined_at )(\d+) (\d+)")

Files = Mapping[int, str]  # paths by the numbers that `.file` gives them


def first_position(code: str, files: Files) -> tuple[str, int] | None:
    match = _LOC.search(code)
    return (files.get(int(match[1]), ""), int(match[2])) if match else None


def last_position(code: str, files: Files) -> tuple[str, int] | None:
    start = code.rfind(".loc\t")
    return first_position(code[start:], files) if start >= 0 else None


def by_position(code: str, files: Files) -> Iterator[tuple[str, tuple[Location, ...]]]:
    """The text between `.loc` lines, with its own line and then each call that it was inlined at.

    Line 0 marks code that the compiler made up.
    """
    chains: dict[tuple[str, ...], tuple[Location, ...]] = {}
    places: tuple[Location, ...] = ()
    start = 0
    for match in _LOC.finditer(code):
        yield code[start : match.start()], places
        places = (Location(files.get(int(match[1]), ""), int(match[2])),)
        if match[4]:
            caller = Location(files.get(int(match[4]), ""), int(match[5]))
            places += chains.get(match.group(4, 5, 6), (caller,))
        chains[match.group(1, 2, 3)], start = places, match.end()
    yield code[start:], places


def without_positions(code: str) -> str:
    return _WHOLE_LINE.sub("", code)


def with_lines_shifted(code: str, files: Files, new_line: Callable[[str, int], int]) -> str:
    return _FILE_AND_LINE.sub(lambda m: f"{m[1]}{m[2]} {new_line(files.get(int(m[2]), ''), int(m[3]))}", code)


def with_quotes_in_octal(ptx: str) -> str:
    """cicc escapes a quote in a file's name with a backslash, which ptxas cannot read."""

    def octal(directive: re.Match[str]) -> str:
        return re.sub(r"\\.", lambda escape: r"\042" if escape[0] == '\\"' else escape[0], directive[0])

    return re.sub(r"\n\t\.file\t.*", octal, ptx) if '\\"' in ptx else ptx
