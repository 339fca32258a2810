"""Source files on disk: their names, their text, and whether they have changed."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Mapping

from warpgauge.model import WarpgaugeError
from warpgauge.settings import Settings
from warpgauge.source.text import normalized

Stamp = tuple[int, int, int] | None  # None: there is no such file
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")
HEADER_SUFFIXES = (".cuh", ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".inc", ".ipp", ".tpp", ".tcc")


def canonical(path: str | os.PathLike[str], directory: str = "") -> str:
    """One name for a file. A linked file keeps its own folder, where the compiler seeks its includes."""
    folder, name = os.path.split(os.path.join(directory, path))
    if name in ("", ".", ".."):
        return os.path.realpath(os.path.join(folder, name))
    return os.path.join(os.path.realpath(folder), name)


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_header(path: str) -> bool:
    return path.lower().endswith(HEADER_SUFFIXES)


def is_cuda_source(path: str) -> bool:
    return path.lower().endswith(".cu")


def stamp(path: str) -> Stamp:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size


def stamps(paths: Iterable[str]) -> dict[str, Stamp]:
    return {path: stamp(path) for path in paths}


def unchanged(known: Mapping[str, Stamp]) -> bool:
    return all(stamp(path) == value for path, value in known.items())


def read_text(path: str, max_mb: int = Settings().max_file_mb) -> str:
    try:
        found = os.stat(path)
        if not stat.S_ISREG(found.st_mode):
            raise WarpgaugeError(f"{path} is not a regular file")
        refuse_if_large(path, found.st_size, max_mb)
        with open(path, encoding="utf-8", errors="replace") as file:
            text = normalized(file.read())
    except OSError as error:
        raise WarpgaugeError(f"cannot read {path}: {error.strerror}") from error
    if "\0" in text:
        raise WarpgaugeError(f"{path} is a binary file, or text saved as UTF-16; save it as UTF-8")
    return text


def text_or_nothing(path: str) -> str:
    """For searches, where a file that cannot be read is simply not a match."""
    try:
        return read_text(path)
    except WarpgaugeError:
        return ""


def refuse_if_large(path: str, size: int, max_mb: int) -> None:
    if size > max_mb * 2**20:
        raise WarpgaugeError(f"{path} is larger than {max_mb} MB; raise the setting max_file_mb to read it")


def quoted(path: str) -> str:
    """A path as a C string literal."""
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))
    return f'"{escaped.decode()}"'


def unquoted(literal: bytes) -> str:
    """The path in a C string literal, given without its quotes."""
    return os.fsdecode(
        _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if m[1] else m[2].replace(b"n", b"\n"), literal)
    )
