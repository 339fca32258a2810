"""The methods of strings, containers and matches. One that is not listed here is never called."""

from __future__ import annotations

import re
from typing import Any

from warpgauge.project.builds.setup_py.language.operators import MISSING, format_method, joined, note_option
from warpgauge.project.builds.setup_py.language.run import Run, looked_up, spread_in
from warpgauge.project.builds.setup_py.language.values import NotModelled, Opaque, Spread, Stream

_OF_STRINGS = """capitalize casefold count decode encode endswith find index isalnum isalpha isdecimal isdigit
    islower isnumeric isspace isupper lower lstrip partition removeprefix removesuffix replace rfind rindex
    rpartition rsplit rstrip split splitlines startswith strip title upper zfill ljust rjust center"""
_OF_SETS = """add copy difference difference_update discard intersection intersection_update isdisjoint
    issubset issuperset remove union clear"""
_PLAIN: tuple[tuple[Any, frozenset[str]], ...] = (
    (str | bytes, frozenset(_OF_STRINGS.split())),
    (list | tuple, frozenset({"count", "index", "remove"})),
    (set | frozenset, frozenset(_OF_SETS.split())),
    (re.Match, frozenset({"group", "groups", "groupdict", "start", "end", "span"})),
)


def call_method(run: Run, owner: Any, name: str, /, *values: Any, **named: Any) -> Any:
    if isinstance(owner, str) and name == "format":
        return format_method(run, owner, *values, **named)
    if isinstance(owner, str) and name == "join":
        return joined(run, [part for each in run.items(*values) for part in (owner, each)][1:])
    if isinstance(owner, dict):
        return _of_dict(run, owner, name, *values, **named)
    if isinstance(owner, set) and name == "update":
        return owner.update(each for value in values for each in hashable(run, run.items(value)))
    if isinstance(owner, list) and name not in ("count", "index", "remove"):
        return _of_list(run, owner, name, *values, **named)
    if not any(isinstance(owner, kind) and name in names for kind, names in _PLAIN):
        raise NotModelled
    if unknown := run.unknown_in((owner, values, named)):
        if isinstance(owner, str | bytes | tuple) or name in ("count", "index"):
            return unknown
        raise NotModelled
    if name == "replace":
        run.make_room((owner.count(values[0]) + 1) * len(values[1]))
    elif name in ("zfill", "ljust", "rjust", "center"):
        run.make_room(values[0])
    elif name in ("encode", "decode") and not re.fullmatch(
        r"(?i)utf-?8|ascii|latin-?1", values[0] if values else named.get("encoding", "utf8")
    ):
        raise NotModelled
    return getattr(owner, name)(*values, **named)


def hashable(run: Run, items: list[Any]) -> list[Any]:
    """Hashing a deeply shared tuple can take for ever, so its size is charged first."""
    for each in items:
        run.unknown_in(each)
    return items


def in_order(run: Run, value: Any, key: Any = None, reverse: Any = False) -> list[Any]:
    items = run.items(value)
    keys = [each if key is None or type(each) is Spread else run.call(key, each) for each in items]
    if unknown := run.unknown_in((keys, reverse)):
        return [*items, Spread(unknown.place)]
    return [items[index] for index in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]


def _of_list(run: Run, owner: list[Any], name: str, /, *values: Any, **named: Any) -> Any:
    if name == "extend":
        return owner.extend(run.items(*values))
    if name == "sort":
        owner[:] = in_order(run, owner, **named)
        return None
    if name != "append":
        run.spend(len(owner) // 20)
    if name not in ("append", "clear", "copy", "reverse", "insert", "pop") or (
        name == "pop" and spread_in(owner)
    ):
        raise NotModelled
    return getattr(owner, name)(*values, **named)


def update(run: Run, target: dict[Any, Any], source: Any = (), /, **named: Any) -> dict[Any, Any]:
    run.spend(len(source) if isinstance(source, dict) else 0)
    for pair in list(source.items()) if isinstance(source, dict) else run.items(source):
        key, value = (pair, Opaque(pair.place)) if isinstance(pair, Opaque) else run.items(pair)
        store(run, target, key, value)
    target.update(named)
    return target


def store(run: Run, target: dict[Any, Any], key: Any, value: Any) -> None:
    if run.unknown_in(key):
        run.spoil(target, value)
    else:
        target[key] = value


def _of_dict(run: Run, owner: dict[Any, Any], name: str, /, *values: Any, **named: Any) -> Any:
    run.spend(len(owner) // 20)
    if name == "update":
        update(run, owner, *values, **named)
        return None
    if name in ("get", "setdefault", "pop"):
        key, default = (*values, *named.values(), MISSING if name == "pop" else None)[:2]
        if unknown := run.unknown_in(key):
            run.spoil(*([*owner.values(), default] if name == "get" else [owner, default]))
            return unknown
        note_option(run, owner, key)
        if (found := looked_up(owner, key, default)) is MISSING:
            raise KeyError
        getattr(owner, name)(key, found)
        return found
    if name in ("keys", "values", "items"):
        spread = spread_in(owner)
        known = (
            {key: looked_up(owner, key, None) for key in owner if type(key) is not Spread}
            if spread
            else owner
        )
        return [*getattr(known, name)(), *([spread] if spread else [])]
    if name not in ("copy", "clear"):
        raise NotModelled
    return getattr(owner, name)()


def streamed(run: Run, items: Any) -> Stream:
    """Takes from one of Python's own iterators for as long as the steps last."""
    found = Stream()
    for each in items:
        run.spend(1 + len(each) if isinstance(each, tuple) else 1)
        found.append(each)
    return found
