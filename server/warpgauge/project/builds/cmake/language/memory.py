"""Values that may be in doubt, and the means to try each possibility.

A value is its likeliest text, with the other texts that it may have, by cause. Commands work on plain
strings. One that reads a value in doubt is run again for each other text, and what it wrote is merged.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, TypeVar

from warpgauge.model import Location
from warpgauge.project.builds.cmake.language.syntax import Command
from warpgauge.project.builds.cmake.language.text import ANYTHING, is_open

Result = TypeVar("Result")
_MOST_STEPS = 80_000
_LONGEST_VALUE = 2_000_000
_CHARACTERS_PER_STEP = 500
_MOST_CAUSES = 48
_MOST_TEXTS = 16
_MOST_COMBINATIONS = 64


class TooMuch(Exception):
    """The evaluation has reached one of its bounds."""


@dataclass(frozen=True, eq=False)
class Cause:
    location: Location
    what: str  # completes "depends on …"

    def anew(self) -> Cause:
        return Cause(self.location, self.what)


Others = Mapping[Cause, tuple[str | None, ...]]
Choice = Mapping[Cause, int]  # which of its other texts each cause gives


class Value(NamedTuple):
    text: str | None  # None: not defined
    others: Others = MappingProxyType({})
    writer: Command | None = None
    made_from: tuple[Value, ...] = ()


UNDEFINED = Value(None)


class Store:
    """The variables of a scope, or the properties of a target or a directory."""

    def __init__(self, values: Mapping[str, Value] | None = None) -> None:
        self.values = dict(values or {})
        self.is_closed = False


Changes = dict[tuple[Store, str], Value]


class Memory:
    def __init__(self) -> None:
        self.log: list[tuple[Store, str, Value]] = []  # each value that was overwritten
        self.steps = 0
        self.command: Command | None = None
        self.choice: Choice = {}
        # What the current command has read so far.
        self.reads: list[Value] = []
        self.doubts: dict[Cause, int] = {}

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > _MOST_STEPS:
            raise TooMuch

    def afford(self, characters: int) -> None:
        if characters > _LONGEST_VALUE:
            raise TooMuch
        self.spend(characters // _CHARACTERS_PER_STEP)

    def read(self, store: Store, key: str) -> str | None:
        value = store.values.get(key)
        return None if value is None else self.seen(value)

    def seen(self, value: Value) -> str | None:
        self.reads.append(value)
        for cause, texts in value.others.items():
            self.doubts[cause] = max(self.doubts.get(cause, 0), len(texts))
        return self.chosen(value) if self.choice else value.text

    def chosen(self, value: Value) -> str | None:
        for cause, index in reversed(list(self.choice.items())):
            if texts := value.others.get(cause):
                return texts[min(index, len(texts) - 1)]
        return value.text

    def write(self, store: Store, key: str, text: str | None, others: Others | None = None) -> None:
        if text and len(text) > _CHARACTERS_PER_STEP:
            self.afford(len(text))
        self.put(store, key, Value(text, others or {}, self.command, tuple(self.reads[-32:])))

    def put(self, store: Store, key: str, value: Value) -> None:
        self.log.append((store, key, store.values.get(key, UNDEFINED)))
        store.values[key] = value

    def append(
        self, store: Store, key: str, added: str, separator: str = ";", in_front: bool = False
    ) -> None:
        """Leaves the old value's doubts as they are, which saves trying each."""

        def joined(text: str | None) -> str:
            return added if not text else added + separator + text if in_front else text + separator + added

        if added:
            old = store.values.get(key, UNDEFINED)
            self.reads.append(old)
            if self.choice:
                several = {c: texts for c, texts in old.others.items() if c in self.choice and texts[1:]}
                others = {cause: tuple(map(joined, texts)) for cause, texts in several.items()}
                self.write(store, key, joined(self.chosen(old)), others)
            else:
                others = {cause: tuple(map(joined, texts)) for cause, texts in old.others.items()}
                self.write(store, key, joined(old.text), others)
            self.reads.pop()

    def undo(self, start: int) -> Changes:
        """Takes back what was written since the log had this length, and returns it."""
        changes: Changes = {}
        for store, key, old in reversed(self.log[start:]):
            if not store.is_closed:
                changes.setdefault((store, key), store.values[key])
                store.values[key] = old
        del self.log[start:]
        return changes

    def redo(self, changes: Changes) -> None:
        for (store, key), value in changes.items():
            self.put(store, key, value)

    def explore(self, work: Callable[[], Result], combine: bool) -> list[tuple[Choice, Result]]:
        """Runs `work` as is likeliest, then under each doubt that it meets, and perhaps several at once."""
        outcomes: list[tuple[Choice, Result]] = []
        waiting: list[Choice] = [{}]
        first: dict[Cause, int] = {}
        try:
            for choice in waiting:
                self.spend()
                self.choice, self.doubts, self.reads = choice, {}, []
                outcomes.append((choice, work()))
                first = first if choice else self.doubts
                total = 1
                for count in first.values():
                    total *= count + 1
                takes_all = combine and total <= _MOST_COMBINATIONS
                for cause, count in self.doubts.items():
                    if cause not in choice and (not choice or takes_all or cause not in first):
                        more = ({**choice, cause: index} for index in range(count))
                        waiting += [each for each in more if each not in waiting]
                if combine and not takes_all and not choice:
                    waiting.append(dict.fromkeys(first, 0))
                self.spend(len(waiting) // 16)
        finally:
            self.choice = {}
        return outcomes

    def read_anything_open(self) -> str:
        """The parts that are not known, among all that the current command has read."""
        texts = [self.chosen(value) or "" for value in self.reads]
        return "".join(text for text in texts if is_open(text))

    def merge_runs(self, likeliest: Changes, runs: list[tuple[Cause, Changes]]) -> None:
        """For the runs of one command, none of which is applied yet."""
        for place in {**likeliest, **{place: None for _, changes in runs for place in changes}}:
            old = place[0].values.get(place[1], UNDEFINED)
            value = likeliest.get(place, old)
            found: dict[Cause, tuple[str | None, ...]] = {}
            for cause, changes in runs:
                other = changes.get(place)
                texts = _texts(other) if other else old.others.get(cause, (old.text,))
                found[cause] = (*found.get(cause, ()), *texts)
            found = {c: tuple(dict.fromkeys(texts)) if texts[4:] else texts for c, texts in found.items()}
            self._put_merged(place, value, {**value.others, **found}, ())

    def merge_branches(self, likely: Changes, other: Changes, cause: Cause) -> None:
        """For the two ways of a condition, neither of which is applied yet."""
        self.spend((len(likely) + len(other)) // 8)
        for place in {**likely, **other}:
            if place[0].is_closed:
                continue
            old = place[0].values.get(place[1], UNDEFINED)
            value, second = likely.get(place, old), other.get(place, old)
            # Where both only added to the old value, its doubts need not be counted twice.
            grew = all((each.text or "").startswith(old.text or "") for each in (value, second))
            known = old.others.keys() & value.others.keys() if grew and old.text else set()
            texts = dict.fromkeys(
                [second.text, *(t for c, texts in second.others.items() if c not in known for t in texts)]
            )
            self._put_merged(place, value, {**value.others, cause: tuple(texts)}, (second,))

    def _put_merged(
        self, place: tuple[Store, str], value: Value, others: Others, more: tuple[Value, ...]
    ) -> None:
        kept = {
            cause: texts if len(texts) <= _MOST_TEXTS else (*texts[:2], ANYTHING)
            for cause, texts in others.items()
            if any(text != value.text for text in texts)
        }
        if len(kept) > _MOST_CAUSES:
            kept = {next(iter(kept)).anew(): (ANYTHING,)}
        self.put(*place, Value(value.text, kept, value.writer, (*more, *value.made_from)))


def _texts(value: Value) -> tuple[str | None, ...]:
    return (value.text, *(text for texts in value.others.values() for text in texts))
