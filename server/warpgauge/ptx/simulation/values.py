"""What a register holds across a block. Numbers are unsigned, and None is unknown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import repeat

Lanes = Sequence[int]  # threads by their number in the block, in order


class Memo:
    """What all shifts of one pattern share."""

    __slots__ = ("is_paid_for", "made")

    def __init__(self) -> None:
        self.made: dict[int | Memo, Value] = {}  # its multiples by their factor, its sums by the other's memo
        self.is_paid_for = False  # the work of making the pattern has been counted


class Varying:
    """A number for each lane, as `pattern` plus `shift`, so that a loop's step costs nothing per lane."""

    __slots__ = ("high", "is_known", "low", "memo", "pattern", "shift")

    def __init__(
        self,
        pattern: Sequence[int | None],
        low: int,
        high: int,
        is_known: bool,
        shift: int = 0,
        memo: Memo | None = None,
    ) -> None:
        self.pattern, self.shift, self.memo = pattern, shift, memo or Memo()
        self.low, self.high = low, high  # of the lanes that are known, with the shift
        self.is_known = is_known  # in every lane

    def shifted(self, by: int) -> Varying:
        return Varying(self.pattern, self.low + by, self.high + by, self.is_known, self.shift + by, self.memo)

    def times(self, factor: int) -> Value:
        """This and `plus` need all lanes known, and do not wrap."""
        if factor not in self.memo.made:
            self.memo.made[factor] = value_of([(each or 0) * factor for each in self.pattern])
        return _shifted(self.memo.made[factor], self.shift * factor)

    def plus(self, other: Varying) -> Value:
        if other.memo not in self.memo.made:
            pairs = zip(self.pattern, other.pattern, strict=True)
            self.memo.made[other.memo] = value_of([(a or 0) + (b or 0) for a, b in pairs])
        return _shifted(self.memo.made[other.memo], self.shift + other.shift)

    def numbers(self) -> Sequence[int | None]:
        shift = self.shift
        return [None if each is None else each + shift for each in self.pattern] if shift else self.pattern


Value = int | Varying | None  # an int is the same in all lanes


def _shifted(value: Value, by: int) -> Value:
    return value.shifted(by) if isinstance(value, Varying) else None if value is None else value + by


def value_of(numbers: Sequence[int | None]) -> Value:
    distinct = set(numbers)
    if len(distinct) == 1:
        return numbers[0]
    known = [each for each in distinct if each is not None]
    return Varying(numbers, min(known), max(known), len(known) == len(distinct))


def in_lanes(value: Value, lanes: Lanes) -> Sequence[int | None]:
    if not isinstance(value, Varying):
        return [value] * len(lanes)
    numbers = value.numbers()
    return numbers if len(lanes) == len(numbers) else [numbers[lane] for lane in lanes]


def mapped(
    function: Callable[..., int | None], values: Sequence[Value], takes_unknown: bool = False
) -> Value:
    """Applies a function in each lane. Unless it takes unknown numbers, any of those makes it unknown."""
    if not takes_unknown and None in values:
        return None
    varying = [each for each in values if isinstance(each, Varying)]
    if not varying:
        return function(*values)
    columns = [each.numbers() if isinstance(each, Varying) else repeat(each) for each in values]
    if takes_unknown or all(each.is_known for each in varying):
        return value_of(list(map(function, *columns)))
    return value_of([None if None in row else function(*row) for row in zip(*columns, strict=False)])


def merged(old: Value, new: Value, lanes: Lanes, threads: int) -> Value:
    """`new` in these lanes, and `old` in the others."""
    if len(lanes) == threads or old == new:
        return new
    numbers = list(in_lanes(old, range(threads)))
    for lane, number in zip(lanes, in_lanes(new, lanes), strict=True):
        numbers[lane] = number
    return value_of(numbers)


def grouped(value: Value, lanes: Lanes) -> dict[int | None, Lanes]:
    """The lanes by the number that they hold."""
    if not isinstance(value, Varying):
        return {value: lanes}
    groups: dict[int | None, list[int]] = {}
    for lane, number in zip(lanes, in_lanes(value, lanes), strict=True):
        groups.setdefault(number, []).append(lane)
    return dict(groups)


def signed(number: int, bits: int) -> int:
    return number - (1 << bits) if number >> (bits - 1) else number
