"""Programs that ask about files."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from warpgauge.project.builds.make.shell.filters import Answer, as_lines, options_of
from warpgauge.project.builds.make.shell.syntax import NotUnderstood
from warpgauge.project.builds.make.world import World, is_glob, path_of, shown, spelled

_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


@dataclass(frozen=True)
class Place:
    world: World
    folder: str
    search_path: str | None  # None unless the script has changed PATH

    def path(self, name: str) -> str:
        return path_of(self.folder, name)

    def program(self, name: str) -> str | None:
        if "/" in name:
            return self.path(name) if self.world.disk.is_file(self.path(name)) else None
        for folder in (self.search_path or "").split(":"):
            if folder and self.world.disk.is_file(path := self.path(f"{folder}/{name}")):
                return path
        return self.world.disk.which(name)


def _test(arguments: list[str], place: Place) -> bool:
    """Raises ValueError where `test` complains."""
    disk = place.world.disk
    for joiner, combine in (("-o", any), ("-a", all)):
        if joiner in arguments[1:-1]:
            at = arguments.index(joiner, 1)
            return combine([_test(arguments[:at], place), _test(arguments[at + 1 :], place)])
    match arguments:
        case [] | [_]:
            return any(arguments)
        case [left, "=" | "!=" as sign, right]:
            return (left == right) == (sign == "=")
        case [left, "==", right] if place.world.is_bash:
            return left == right
        case [_, "==", _]:
            raise ValueError("==")
        case [left, sign, right] if sign in _COMPARISONS:
            return bool(_COMPARISONS[sign](int(left), int(right)))
        case ["!", *rest]:
            return not _test(rest, place)
        case ["-z" | "-n" as sign, text]:
            return bool(text) == (sign == "-n")
        case ["-e" | "-r" | "-x" | "-f" | "-d" as sign, name]:
            ask = {"-f": disk.is_file, "-d": disk.is_folder}.get(sign, disk.exists)
            return bool(name) and ask(place.path(name))
        case [sign, _] if sign in _COMPARISONS:
            raise ValueError(sign)
    raise NotUnderstood


def _test_status(arguments: list[str], place: Place) -> Answer:
    try:
        return "", int(not _test(arguments, place))
    except ValueError:
        return "", 2


def _bash_test(arguments: list[str], place: Place) -> Answer:
    if not place.world.is_bash:
        return "", 127
    if arguments[-1] != "]]" or any(is_glob(each) for each in arguments):
        raise NotUnderstood
    output, status = _test_status(arguments[:-1], place)
    return _refuse() if status == 2 else (output, status)


def _which(arguments: list[str], place: Place) -> Answer:
    names = options_of(arguments, "")[1]
    found = [place.program(name) or _gpu_tool(name) for name in names]
    paths = [name if "/" in name else spelled(path) for name, path in zip(names, found, strict=True) if path]
    return as_lines(paths, int(not found or not all(found)))


def _gpu_tool(name: str) -> str | None:
    """The build is read for a machine that has a GPU."""
    return f"/usr/bin/{name}" if name in ("nvidia-smi", "__nvcc_device_query") else None


def _ls(arguments: list[str], place: Place) -> Answer:
    options, names = options_of(arguments, "d1")
    found = sorted(name for name in names or ["."] if place.world.exists(place.folder, name))
    if "d" not in options and any(place.world.disk.is_folder(place.path(name)) for name in found):
        if len(names) > 1:
            raise NotUnderstood
        return as_lines([name for name in place.world.disk.names_in(place.path(found[0])) if name[0] != "."])
    return as_lines(found, 2 * (len(found) < len(names)))


def _find(arguments: list[str], place: Place) -> Answer:
    disk = place.world.disk
    count = next((at for at, each in enumerate(arguments) if each[:1] in "-(!"), len(arguments))
    terms, depths = arguments[count:], {"-mindepth": 0, "-maxdepth": 20}
    for name in depths:
        if name in terms:
            at = terms.index(name)
            depths[name] = int(terms[at + 1])
            del terms[at : at + 2]
    if terms[-1:] == ["-print"] and "-o" not in terms:
        terms.pop()

    def holds(rest: Iterator[str], path: str) -> bool:
        groups, is_negated = [True], False
        for term in rest:
            if term == ")":
                break
            if term in ("-o", "-or"):
                groups.append(True)
            elif term in ("!", "-not"):
                is_negated = True
            elif term not in ("-a", "-and"):
                groups[-1] &= (
                    holds(rest, path) if term == "(" else test(term, next(rest, ""), path)
                ) != is_negated
                is_negated = False
        return any(groups)

    def test(term: str, value: str, path: str) -> bool:
        if term == "-type" and value in ("f", "d"):
            return disk.is_folder(place.path(path)) == (value == "d")
        if term not in ("-name", "-iname", "-path", "-wholename"):
            raise NotUnderstood
        subject = os.path.basename(path) if term in ("-name", "-iname") else path
        return (
            fnmatchcase(subject.lower(), value.lower()) if term == "-iname" else fnmatchcase(subject, value)
        )

    def walk(path: str, depth: int) -> Iterator[str]:
        place.world.step(400)
        if depth >= depths["-mindepth"] and holds(iter(terms), path):
            yield path
        real = place.path(path)
        is_entered = depth < depths["-maxdepth"] and not path.endswith("/.git") and os.path.isdir(real)
        if is_entered and not (depth and os.path.islink(real)):
            if place.world.steps > most_steps:
                raise NotUnderstood
            for name in disk.names_in(real):
                yield from walk(os.path.join(path, name), depth + 1)

    most_steps = place.world.steps + 20_000
    starts = [each for each in arguments[:count] or ["."] if place.world.exists(place.folder, each)]
    return as_lines([path for start in starts for path in walk(start, 0)], int(len(starts) < count))


def _real(arguments: list[str], place: Place) -> Answer:
    names = options_of(arguments, "fm")[1]
    paths = [os.path.realpath(os.path.join(place.folder, shown(name))) for name in names]
    return as_lines([spelled(path) for path in paths], int(not paths))


def _basename(arguments: list[str], _: Place) -> Answer:
    name, *suffix = options_of(arguments, "")[1]
    return as_lines([os.path.basename(name.rstrip("/")).removesuffix("".join(suffix))])


def _dirname(arguments: list[str], _: Place) -> Answer:
    names = [re.sub(r"(?<=.)/+$", "", name) for name in options_of(arguments, "")[1]]
    return as_lines([os.path.dirname(name) or "." for name in names], int(not names))


def _refuse() -> Answer:
    raise NotUnderstood


FILE_PROGRAMS: dict[str, Callable[[list[str], Place], Answer]] = {
    "test": _test_status,
    "[": lambda arguments, place: _test_status(arguments[:-1], place) if arguments[-1:] == ["]"] else ("", 2),
    "[[": _bash_test,
    "which": _which,
    "command": lambda arguments, place: _which(arguments[1:], place) if arguments[0] == "-v" else _refuse(),
    "hash": lambda arguments, place: ("", _which(arguments, place)[1]),
    "ls": _ls,
    "find": _find,
    "pwd": lambda _, place: as_lines([spelled(place.folder)]),
    "realpath": _real,
    "readlink": lambda arguments, place: _real(arguments, place) if "-f" in arguments else _refuse(),
    "basename": _basename,
    "dirname": _dirname,
}
