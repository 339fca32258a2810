"""Tells which kernel of one version is which of another. Lines and mangled names are no guide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def matched(now: Sequence[Item], before: Sequence[Item], *keys: Callable[[Item], Hashable]) -> dict[int, int]:
    """Indices in `before` by index in `now`. Each key in turn pairs those left that it tells apart."""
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
