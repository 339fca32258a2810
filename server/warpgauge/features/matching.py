"""Pairs the kernels of two versions of the code, where lines and mangled names may have changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def matched(now: Sequence[Item], before: Sequence[Item], *keys: Callable[[Item], Hashable]) -> dict[int, int]:
    """Maps indices in `now` to indices in `before`.

    The keys are tried in order. Each pairs the remaining items whose key is unique on both sides.
    """
    pairs: dict[int, int] = {}
    for key in keys:
        taken = set(pairs.values())
        new = {index: key(item) for index, item in enumerate(now) if index not in pairs}
        old = {index: key(item) for index, item in enumerate(before) if index not in taken}
        new_counts, old_counts = Counter(new.values()), Counter(old.values())
        by_value = {value: index for index, value in old.items()}
        pairs |= {
            i: by_value[value] for i, value in new.items() if new_counts[value] == old_counts[value] == 1
        }
    return pairs
