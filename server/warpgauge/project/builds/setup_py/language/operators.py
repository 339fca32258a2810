"""Arithmetic, comparisons, subscripts and the formatting of strings."""

from __future__ import annotations

import ast
import operator
import re
import string
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from warpgauge.project.builds.setup_py.language.run import Run, looked_up, spread_in
from warpgauge.project.builds.setup_py.language.values import (
    Builtin,
    Class,
    External,
    NotModelled,
    Opaque,
    TooMuch,
)

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.BitOr: operator.or_, ast.BitAnd: operator.and_, ast.BitXor: operator.xor},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge},
}
_MOST_BITS = 512
_HUGE_WIDTH = re.compile(r"\d{4}")
MISSING: Any = object()


def binary(run: Run, sign: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(sign, ast.Add):
        if isinstance(left, list | tuple) or isinstance(right, list | tuple):
            kind = list if isinstance(left, list) or isinstance(right, list) else tuple
            return kind(run.items(left) + run.items(right))
        if isinstance(left, Opaque) or isinstance(right, Opaque):
            return joined(run, [left, right])
    if isinstance(sign, ast.BitOr) and isinstance(left, dict) and isinstance(right, dict):
        run.spend(len(left) + len(right))
        return left | right
    if unknown := run.unknown_in((left, right)):
        run.spoil(left, right)
        is_format = isinstance(sign, ast.Mod) and isinstance(left, str)
        return Opaque(unknown.place, left.partition("%")[0] if is_format else "")
    _check_size(run, sign, left, right)
    return _OPERATORS[type(sign)](left, right)


def _check_size(run: Run, sign: ast.operator, left: Any, right: Any) -> None:
    if isinstance(left, int) and isinstance(right, int):
        is_growing = isinstance(sign, ast.Pow | ast.LShift)
        if max(left.bit_length(), right.bit_length(), right if is_growing else 0) > _MOST_BITS:
            raise TooMuch
    elif isinstance(sign, ast.Mult):
        for repeated, times in ((left, right), (right, left)):
            if isinstance(times, int) and isinstance(repeated, str | bytes | list | tuple):
                run.make_room(len(repeated) * times)
    elif isinstance(sign, ast.Mod) and isinstance(left, str | bytes):
        if re.search(r"[%)][-+ #]*(?:\d{0,3}\.)?(?:\d{4}|\*)", str(left)):
            raise NotModelled
        run.make_room(str(left).count("%") * len(str(right)))


def joined(run: Run, parts: list[Any]) -> Any:
    """The parts as one string, of which the start may be all that is known."""
    start = ""
    for part in parts:
        if not isinstance(part, str):
            if type(part) is Opaque:
                return Opaque(part.place, start + part.prefix)
            return Opaque(part.place if isinstance(part, Opaque) else run.place, start)
        run.make_room(len(start) + len(part))
        start += part
    return start


def formatted(run: Run, value: Any, conversion: str | None, spec: Any) -> Any:
    if type(value) is Opaque and not conversion and not spec:
        return value
    if unknown := run.unknown_in((value, spec)):
        return unknown
    if _HUGE_WIDTH.search(spec):
        raise NotModelled
    converters: dict[str, Callable[[Any], str]] = {"r": repr, "s": str, "a": ascii}
    return format(converters[conversion](value) if conversion else value, spec)


def format_method(run: Run, template: str, /, *values: Any, **named: Any) -> Any:
    """`str.format` itself would follow attributes, out of the script's values."""
    parts, position = [], 0
    for literal, name, spec, conversion in string.Formatter().parse(template):
        parts.append(literal)
        if name is None:
            continue
        if not name:
            name, position = str(position), position + 1
        if "{" in (spec or "") or not re.fullmatch(r"\w+", name):
            raise NotModelled
        parts.append(formatted(run, values[int(name)] if name.isdigit() else named[name], conversion, spec))
    return joined(run, parts)


def compared(run: Run, sign: ast.cmpop, left: Any, right: Any) -> Any:
    found = _compared(run, sign, left, right)
    if isinstance(found, Opaque) and all(
        isinstance(each, Opaque | str | int | None) for each in (left, right)
    ):
        return run.answers.setdefault((type(sign), left, right), found)
    return found


def _compared(run: Run, sign: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(sign, ast.In | ast.NotIn):
        found = _contains(run, right, left)
        return found if isinstance(found, Opaque) else found == isinstance(sign, ast.In)
    if isinstance(sign, ast.Is | ast.IsNot):
        for each in (left, right):
            if isinstance(each, Opaque) and not each.prefix and not getattr(each, "is_module", False):
                return Opaque(run.place if isinstance(each, External) else each.place)
        return (left is right) == isinstance(sign, ast.Is)
    if isinstance(sign, ast.Eq | ast.NotEq) and {type(left), type(right)} <= {Builtin, Class, type(None)}:
        return (left is right) == isinstance(sign, ast.Eq)
    return run.unknown_in((left, right)) or _OPERATORS[type(sign)](left, right)


def note_option(run: Run, container: Any, key: Any) -> None:
    if isinstance(key, str) and (container is run.environment or container is run.arguments):
        is_argument = container is run.arguments
        if key not in container and is_argument == key.startswith("-"):
            run.outcome.options.setdefault(key, run.place)


def _contains(run: Run, container: Any, item: Any) -> Any:
    note_option(run, container, item)
    if isinstance(container, dict):
        spread = spread_in(container)
        return Opaque(spread.place) if spread else run.unknown_in(item) or item in container
    if unknown := run.unknown_in((container, item)):
        return unknown
    return item in (container if isinstance(container, str | bytes) else run.items(container))


def subscript(run: Run, container: Any, key: Any) -> Any:
    parts = (key.start, key.stop, key.step) if isinstance(key, slice) else key
    if isinstance(container, Opaque) or run.unknown_in(parts):
        run.spoil(*([] if isinstance(container, Opaque) else _children(run, container)))
        return Opaque(container.place if type(container) is Opaque else run.place)
    if isinstance(container, dict):
        note_option(run, container, key)
        found = looked_up(container, key, MISSING)
        if found is MISSING and hasattr(container, "make_default"):
            found = container[key] = run.call(container.make_default)
        if found is MISSING:
            raise KeyError
        return found
    if isinstance(container, list | tuple):
        run.spend(len(container) // 20)
        if parts != (None, None, None) and (spread := spread_in(container)):
            run.spoil(*container)
            return Opaque(spread.place)
    elif not isinstance(container, str | bytes | range | re.Match):
        raise NotModelled
    return container[key]


def _children(run: Run, container: Any) -> list[Any]:
    if isinstance(container, str | PurePosixPath):
        return []
    return list(container.values()) if isinstance(container, dict) else run.items(container)
