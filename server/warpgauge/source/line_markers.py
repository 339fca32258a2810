"""The preprocessor's output: which file and line each part of it comes from."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, pairwise

from warpgauge.base.paths import is_inside
from warpgauge.source.libraries import is_of_kernel_library

_LITERAL = rb'"([^"\\\n]*+(?:\\.[^"\\\n]*+)*)"'
MARKER = re.compile(rb"\n# (\d+) %s[^\n]*" % _LITERAL)
_ENTERED = re.compile(rb"\n# 1 %s 1\b" % _LITERAL)
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")
_INSTALLED = re.compile(r"/(?:site|dist)-packages/|/include/c\+\+/|/lib/gcc/|/sysroot/")


@dataclass(frozen=True)
class Stretch:
    """Consecutive lines of one file; `start` is at the line feed before the first."""

    path: str
    line: int
    start: int
    end: int


@lru_cache(maxsize=16384)
def spelled_path(literal: bytes) -> str:
    """The path in a line marker; "" for the compiler's pseudo-files and our temporary copies."""
    path = unquoted(literal)
    return "" if path.startswith("<") or path.endswith("//") or is_temporary_copy(path) else path


def is_temporary_copy(path: str) -> bool:
    return path.endswith(".warpgauge") or bool(re.search(r"/warpgauge-\d+-\d+-\w+/missing/", path))


def path_reader() -> Callable[[bytes], str]:
    """Gives the canonical path for a marker's literal. Use it for one text only, since links can move."""
    real_folder = cache(os.path.realpath)

    @cache
    def read(literal: bytes) -> str:
        folder, name = os.path.split(spelled_path(literal))
        return name and os.path.join(real_folder(folder), name)

    return read


def user_file_test(system_folders: tuple[str, ...], own: tuple[str, ...]) -> Callable[[str], bool]:
    """A test for whether a path is the user's and not a library's. Paths in `own` always are."""

    @cache
    def is_users(path: str) -> bool:
        installed = _INSTALLED.search(path) or any(is_inside(path, folder) for folder in system_folders)
        return path in own or (bool(path) and not installed) or is_of_kernel_library(path)

    return is_users


def stretches(text: bytes, wanted: Callable[[str], bool]) -> Iterator[Stretch]:
    marked_path = path_reader()
    wanted_path = cache(lambda literal: (wanted(path := marked_path(literal)), path))
    for marker, following in pairwise(chain(MARKER.finditer(text), [None])):
        if marker and (found := wanted_path(marker[2]))[0]:
            yield Stretch(
                found[1], int(marker[1]), marker.end(), following.start() if following else len(text)
            )


def files_in(text: bytes) -> set[str]:
    return set(map(path_reader(), {literal for _, literal in MARKER.findall(text)})) - {""}


def opened_files(text: bytes) -> set[str]:
    """The files that the preprocessor entered, as it spelled them. A #line only names a file."""
    return set(map(spelled_path, _ENTERED.findall(text))) - {""}


def lines_in(text: bytes, wanted: Callable[[str], bool]) -> Iterator[tuple[str, int, bytes]]:
    for stretch in stretches(text, wanted):
        for line, content in enumerate(text[stretch.start + 1 : stretch.end].split(b"\n"), stretch.line):
            if content:
                yield stretch.path, line, content


def quoted(path: str) -> str:
    """A path as a C string literal."""
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))
    return f'"{escaped.decode()}"'


def unquoted(literal: bytes) -> str:
    """The path in a C string literal, given without its quotes."""
    return os.fsdecode(
        _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if m[1] else m[2].replace(b"n", b"\n"), literal)
    )


def in_octal(path: str) -> str:
    """For a string literal in C or PTX."""
    return re.sub(rb'[^ -~]|["\\]', lambda each: b"\\%03o" % each[0][0], os.fsencode(path)).decode()
