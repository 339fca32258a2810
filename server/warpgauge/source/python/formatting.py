"""`%`, `format`, `string.Template` and the methods of strings."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

from warpgauge.source.python import texts
from warpgauge.source.python.state import State
from warpgauge.source.python.values import Instance, Unknown, before_gap, unknown_in

_PLAIN_METHODS = frozenset(
    """capitalize count endswith find index isdigit lower partition rfind rpartition rsplit startswith title
    upper""".split()
)
_CONVERSIONS: dict[str, Callable[[Any], str]] = {"r": repr, "s": str, "a": ascii}


def lacking(*values: Any) -> Unknown | None:
    """A text that is known but for these values."""
    return Unknown(found.names, is_text=True) if (found := unknown_in(values)) else None


def formatted(value: Any, conversion: str | None, form: str) -> str:
    if re.search(r"\d{4}", form):
        raise OverflowError
    if isinstance(value, str) and not form and conversion in (None, "s"):
        return value
    return format(_CONVERSIONS[conversion](value) if conversion else value, form)


class _Filling:
    """Gathers every value that is missing, and not only the first."""

    def __init__(self, state: State, named: Any) -> None:
        self._state, self._named, self._missing = state, named, list[Any]()

    def named(self, name: str) -> Any:
        if name in self._state.forced:
            return self._state.forced[name]
        if isinstance(self._named, Unknown):
            return self._named
        spread = next((each for each in self._named if isinstance(each, Unknown)), None)
        return self._named.get(name, spread) if spread else self._named[name]

    def shown(self, field: re.Match[str], value: Any, show: Callable[[Any], str]) -> str:
        if value is None:
            value = self._state.unset(field[0].strip("${}") if field[0][0] != "%" else field["name"] or "")
        if unknown_in(value):
            self._missing.append(value)
            return ""
        text = show(value)
        if len(field[0]) > 2:  # %d and {} have no name to be known by
            self._state.fields[field[0]] = text
        return text

    def result(self, text: str) -> str | Unknown:
        return lacking(*self._missing) or text


def with_percent(state: State, template: str, given: Any) -> str | Unknown:
    filling, numbers = _Filling(state, given), count()
    values = given if isinstance(given, tuple) else (given,)

    def value_of(field: re.Match[str]) -> str:
        if field[0] == "%%":
            return "%"
        value = filling.named(field["name"]) if field["name"] else given
        if not field["name"] and not isinstance(given, Unknown):
            value = values[min(next(numbers), len(before_gap(values)))]
        form = f"%{field['form']}"
        return filling.shown(
            field, value, lambda v: v if isinstance(v, str) and form == "%s" else form % (v,)
        )

    return filling.result(texts.filled(template, texts.PERCENT_FIELD, value_of))


def with_braces(state: State, template: str, values: Sequence[Any], named: Any) -> str | Unknown:
    filling, numbers = _Filling(state, named), count()

    def value_of(field: re.Match[str]) -> str:
        if field["name"] is None:
            return field[0][0]
        first, *members = re.split(r"[.\[]", field["name"].replace("]", ""))
        if not first or first.isdecimal():
            value = values[min(int(first or next(numbers)), len(before_gap(values)))]
        else:
            value = filling.named(first)
        for member in members:
            if isinstance(value, Instance):
                value = next(each.names[member] for each in value.lineage() if member in each.names)
            elif not isinstance(value, Unknown):
                value = value[int(member) if member.isdecimal() else member]
        form = texts.BRACE_FIELD.sub(value_of, field["form"] or "")
        return filling.shown(field, value, lambda v: formatted(v, field["conversion"], form))

    return filling.result(texts.filled(template, texts.BRACE_FIELD, value_of))


def with_dollars(state: State, template: str, named: Any, is_safe: bool) -> str | Unknown:
    filling = _Filling(state, named)

    def value_of(field: re.Match[str]) -> str:
        name = field["named"] or field["braced"]
        is_given = isinstance(named, Unknown) or name in named or unknown_in(list(named))
        if not name or (is_safe and not is_given):
            return "$" if field["escaped"] else field[0]
        return filling.shown(field, filling.named(name), lambda value: formatted(value, "s", ""))

    return filling.result(texts.filled(template, texts.DOLLAR_FIELD, value_of))


def string_method(state: State, text: str, name: str, values: Sequence[Any], named: Mapping[Any, Any]) -> Any:
    if name in ("format", "format_map"):
        return with_braces(state, text, values, named if name == "format" else values[0])
    if unknown := lacking(*values):
        return unknown
    if name == "join":
        return texts.joined([part for each in values[0] for part in (text, each)][1:])
    if name == "replace":
        old, new, most = values[0], values[1], values[2] if values[2:] else named.get("count", -1)
        numbers = count()
        pattern = re.compile(re.escape(old))
        return texts.filled(text, pattern, lambda _: new if most < 0 or next(numbers) < most else old)
    if name in ("encode", "decode"):
        return text
    if name in ("strip", "lstrip", "rstrip", "removeprefix", "removesuffix"):
        result = getattr(text, name)(*values)
        return texts.aligned(result, text, text.index(result))
    if name in ("split", "splitlines"):
        parts, start = [], 0
        for part in getattr(text, name)(*values, **named):
            start = text.index(part, start) + len(part)
            parts.append(texts.part_of(text, slice(start - len(part), start)))
        return parts
    return getattr(text, name)(*values) if name in _PLAIN_METHODS else Unknown(())
