"""In words: where a case's values come from, and which values of its unknown inputs would work."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import prod

from warpgauge.checks.launches.cases import Case
from warpgauge.model import Kernel
from warpgauge.model.expressions import (
    Expression,
    Source,
    Value,
    constant_of,
    evaluated,
    parts_of,
    unwrapped,
)
from warpgauge.occupancy.architectures import Architecture

_Names = tuple[tuple[Expression, str], ...]
_OPPOSITES = {"<": "≥", ">": "≤", "==": "≠"}
_TOO_FAR_TO_MATTER = 1_000_000
_LARGEST_INPUT = 2**31 - 2**16  # below the overflow of a rounded-up division


def name_of(value: Value, case: Case) -> str:
    for each in (value, unwrapped(value)):
        if isinstance(each, Expression):
            own = each.name if each.source in (Source.PLAIN, Source.MEMORY, Source.COUNTER) else ""
            if name := own or next((name for held, name in case.traced.names if held.key == each.key), ""):
                return name
    return ""


def circumstances(case: Case, tests: Sequence[Value]) -> list[str]:
    """Those of the tests that compare a variable with a number, such as `n ≥ 1024`."""
    return list(dict.fromkeys(filter(None, (_in_words(each, case) for each in tests))))


def _in_words(test: Value, case: Case) -> str:
    if isinstance(test, int):
        return ""
    is_negated = test.op == "not"
    inner = test.arguments[0] if is_negated else test
    if not isinstance(inner, Expression) or inner.op not in ("<", "=="):
        return ""
    (subject, bound), op = inner.arguments, inner.op
    if constant_of(subject) is not None:
        subject, bound, op = bound, subject, ">" if op == "<" else op
    if not (name := name_of(subject, case)) or constant_of(bound) is None:
        return ""
    return f"{name} {_OPPOSITES[op] if is_negated else op.replace('==', '=')} {constant_of(bound)}"


def working_ranges(case: Case, kernel: Kernel, arch: Architecture) -> tuple[str, ...]:
    """For each named input that alone decides a dimension, such as `rows from 1 to 65,535`."""
    dims = case.values[:6]
    parts = {part for each in dims for part in parts_of(each)}
    named = ((part, name) for part in parts if (name := name_of(part, case)))
    names = tuple(sorted(named, key=lambda pair: (pair[0].depth, pair[1], pair[0].key)))
    return _kept_ranges(dims, names, (*arch.max_grid_dim, *arch.max_block_dim), kernel.max_block)


@lru_cache(maxsize=4096)
def _kept_ranges(
    dims: tuple[Value, ...], names: _Names, limits: tuple[int, ...], max_block: int
) -> tuple[str, ...]:
    return tuple(_ranges(dims, names, limits, max_block))


def _ranges(dims: tuple[Value, ...], names: _Names, limits: tuple[int, ...], max_block: int) -> Iterator[str]:
    parts = [set(parts_of(each)) for each in dims]
    taken: list[Expression] = []
    # Inputs first. A variable that is computed from several, such as the length of a range, counts as one.
    for subject, name in names:
        at_one = [evaluated(each, {subject: 1}) for each in dims]
        decided = [axis for axis in range(6) if subject in parts[axis] and at_one[axis] is not None]
        if not decided or subject.constant is not None or not set(parts_of(subject)).isdisjoint(taken):
            continue
        if decided[-1] >= 3 and None in at_one[3:]:
            continue  # the block's other sides decide too
        taken.append(subject)

        def sizes(value: int, subject: Expression = subject) -> list[int | None]:
            return [evaluated(each, {subject: value}) for each in dims]

        def fits(value: int) -> bool:
            found = sizes(value)
            within = all((size or 0) <= limit for size, limit in zip(found, limits, strict=True))
            return within and prod(filter(None, found[3:])) <= max_block

        low = next((n for n in (0, 1) if 0 not in sizes(n) and fits(n)), None)
        if low is None:
            continue
        high, above = low, _LARGEST_INPUT
        if fits(above):
            yield from [f"{name} from 1 up"] if low else []
            continue
        while above - high > 1:
            middle = (high + above) // 2
            high, above = (middle, above) if fits(middle) else (high, middle)
        if high < _TOO_FAR_TO_MATTER:
            yield f"{name} from {low} to {high:,}"
