"""`os.path`, `pathlib`, `glob` and `open`. Files are read through the world, and never written."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from warpgauge.project.builds.setup_py.language.run import Run
from warpgauge.project.builds.setup_py.language.values import (
    Bound,
    Builtin,
    Instance,
    NotModelled,
    Opaque,
    Stream,
    constant,
    pure,
)

_SOURCE = re.compile(r".*\.(?:cu|cuh|h|hpp|inl|inc)")


def absolute(run: Run, path: str | PurePosixPath = "") -> str:
    return os.path.normpath(os.path.join(run.folder, path))


def _real(run: Run, path: str | PurePosixPath, strict: bool = False) -> str:
    return str(run.world.canonical(os.path.join(run.folder, path)))


def _test(name: str) -> Builtin:
    def test(run: Run, path: Any) -> Any:
        place = absolute(run, path)
        if os.fspath(path) and getattr(run.world, name)(place):
            return True
        is_to_come = place in run.written or (run.fetches_submodules and _is_in_empty_folder(run, place))
        return Opaque(run.place) if is_to_come else False

    return Builtin(test)


def _is_in_empty_folder(run: Run, path: str) -> bool:
    while not run.world.exists(path):
        path = os.path.dirname(path)
    return not run.world.names_in(path)


def _list(run: Run, path: Any = ".") -> list[str]:
    if not run.world.is_folder(absolute(run, path)):
        raise FileNotFoundError
    names = run.world.names_in(absolute(run, path))
    run.spend(len(names))
    return list(names)


def _walk(run: Run, top: Any, followlinks: bool = False) -> Iterator[Any]:
    """Lazy, since a loop may take folders out of the list."""
    if run.world.is_folder(place := absolute(run, top)):
        names = _list(run, top)
        folders = [name for name in names if run.world.is_folder(os.path.join(place, name))]
        yield os.fspath(top), folders, [name for name in names if name not in folders]
        for name in folders:
            if isinstance(name, str) and (followlinks or not os.path.islink(os.path.join(place, name))):
                yield from _walk(run, os.path.join(top, name), followlinks)


def _glob(run: Run, pathname: str, *, root_dir: Any = "", recursive: bool = False) -> list[str]:
    found = run.world.glob(absolute(run, root_dir), os.fspath(pathname), recursive)
    run.spend(len(found) // 4)
    return list(found)


def _path_glob(run: Run, path: PurePosixPath, pattern: str) -> Stream:
    found = run.world.glob(absolute(run, path), pattern, True, True)
    run.spend(len(found))
    return Stream(path / each for each in found)


def _read(run: Run, path: Any, *_: Any, **__: Any) -> Any:
    place = absolute(run, path)
    if place in run.written:
        raise NotModelled
    if not run.world.exists(place):
        raise FileNotFoundError
    text = None if place.startswith(("/proc/", "/sys/", "/dev/")) else run.world.text(place)
    if text is None:
        raise NotModelled
    return text


def _write(run: Run, path: Any, *_: Any, **__: Any) -> None:
    if not isinstance(path, Opaque):
        run.written.add(place := absolute(run, path))
        if _SOURCE.fullmatch(place):
            run.doubt("writes a source file with {}")


def text_file(run: Run, text: str) -> Instance:
    lines = Stream(text.splitlines(keepends=True))
    run.spend(len(lines) // 10)

    def read(_: Run) -> str:
        rest = "".join(lines)
        lines.clear()
        return rest

    readers = {
        "read": Builtin(read),
        "readlines": Builtin(lambda run: run.items(lines)),
        "readline": pure(lambda: lines.pop(0) if lines else ""),
    }
    return Instance({"<lines>": lines, "close": constant(None), **readers}, is_partial=True)


def _open(run: Run, file: Any, mode: str = "r", *_: Any, **__: Any) -> Instance:
    if set(mode) & set("wax+"):
        _write(run, file)
        return Instance(
            dict.fromkeys(("write", "writelines", "close", "flush"), constant(None)), is_partial=True
        )
    if "b" in mode:
        raise NotModelled
    return text_file(run, _read(run, file))


def _join(run: Run, first: Any, *rest: Any) -> Any:
    if unknown := run.unknown_in((first, rest)):
        return Opaque(unknown.place, "-I" if isinstance(first, str) and first.startswith("-I") else "")
    return os.path.join(first, *rest)


def _change_folder(run: Run, path: Any) -> None:
    if isinstance(path, Opaque):
        run.doubt("moves to another folder with {}")
    else:
        run.folder = _real(run, path)


def _as_path(function: Callable[..., str]) -> Builtin:
    return Builtin(lambda run, /, *values, **named: PurePosixPath(function(run, *values, **named)))


_PATH_METHODS = {
    **{"exists": _test("exists"), "is_file": _test("is_file"), "is_dir": _test("is_folder")},
    **{"resolve": _as_path(_real), "absolute": _as_path(lambda run, path: os.path.join(run.folder, path))},
    **{"read_text": Builtin(_read), "open": Builtin(_open), "write_text": Builtin(_write, True)},
    **{"mkdir": constant(None), "glob": Builtin(_path_glob)},
    "expanduser": _as_path(lambda _, path: os.path.expanduser(path)),
    "rglob": Builtin(lambda run, path, pattern: _path_glob(run, path, f"**/{pattern}")),
    "iterdir": Builtin(lambda run, path: Stream(path / name for name in _list(run, path))),
    **{
        name: pure(getattr(PurePosixPath, name))
        for name in """as_posix is_absolute is_relative_to joinpath match relative_to with_name with_stem
            with_suffix __str__""".split()
    },
}


def attribute(run: Run, path: PurePosixPath, name: str) -> Any:
    if name in ("name", "parent", "parts", "stem", "suffix", "suffixes"):
        return getattr(path, name)
    if name == "parents":
        return tuple(path.parents)
    return Bound(_PATH_METHODS[name], path) if name in _PATH_METHODS else Opaque(run.place)


_PLAIN = "basename commonpath dirname expanduser isabs normcase normpath split splitext".split()
TABLE: dict[str, Any] = {
    **{f"os.path.{name}": pure(getattr(os.path, name)) for name in _PLAIN},
    **{
        f"os.{name}": getattr(os, name)
        for name in ("sep", "pathsep", "curdir", "pardir", "linesep", "devnull")
    },
    **{f"os.path.{name}": getattr(os, name) for name in ("sep", "pathsep", "curdir", "pardir")},
    **{f"pathlib.{name}": pure(PurePosixPath, PurePosixPath) for name in ("Path", "PurePath", "PosixPath")},
    **dict.fromkeys(("open", "io.open", "codecs.open"), Builtin(_open)),
    "os.path.join": Builtin(_join, takes_unknowns=True),
    "os.path.abspath": Builtin(absolute),
    "os.path.realpath": Builtin(_real),
    "os.path.relpath": Builtin(
        lambda run, path, start="": os.path.relpath(absolute(run, path), absolute(run, start))
    ),
    "os.path.exists": _test("exists"),
    "os.path.isfile": _test("is_file"),
    "os.path.isdir": _test("is_folder"),
    "os.fspath": pure(os.fspath),
    "os.getcwd": Builtin(absolute),
    "os.chdir": Builtin(_change_folder, takes_unknowns=True),
    "os.listdir": Builtin(_list),
    "os.walk": Builtin(_walk),
    "PurePosixPath.cwd": _as_path(absolute),
    "PurePosixPath.home": _as_path(lambda _: os.path.expanduser("~")),
    "glob.glob": Builtin(_glob),
    "glob.iglob": Builtin(lambda run, *values, **named: Stream(_glob(run, *values, **named))),
    "glob.escape": pure(glob.escape),
    "fnmatch.fnmatch": pure(fnmatch.fnmatchcase),
    "fnmatch.filter": pure(fnmatch.filter),
}
