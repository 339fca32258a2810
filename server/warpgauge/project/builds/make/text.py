"""Text in which each character knows the line that wrote it, and what is not known about it.

The characters are the likeliest value. One that has doubts may be absent from the real build. A HOLE is no
character at all: it stands for what the real build may have there instead, in which ANY is any text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain

from warpgauge.model import Location
from warpgauge.project.builds.commands import Unknown

HOLE, ANY = "\U000f1000", "\U000f1001"
BLANKS = " \t\n\r\f\v"
Doubts = frozenset[Unknown]
SURE: Doubts = frozenset()
_WORD = re.compile(r"\S+", re.ASCII)
_LONGEST = 1_000_000
_MOST_VARIANTS = 32


class TooMuch(Exception):
    """Evaluation went beyond its bounds."""


@dataclass(frozen=True, eq=False)
class Tag:
    origin: Location | None = None
    doubts: Doubts = SURE
    others: tuple[str, ...] = ()  # what a hole may hold
    rivals: Doubts = SURE  # the characters after a hole that have these doubts give way to it
    is_raw: bool = False  # `others` are yet to be expanded


_PLAIN = Tag()


class Text:
    __slots__ = ("chars", "tags")

    def __init__(self, chars: str, tags: Tag | tuple[Tag, ...] = _PLAIN) -> None:
        if len(chars) > _LONGEST:
            raise TooMuch
        self.chars = chars
        self.tags: tuple[Tag, ...] = (tags,) * len(chars) if isinstance(tags, Tag) else tags

    def __len__(self) -> int:
        return len(self.chars)

    def __getitem__(self, part: slice) -> Text:
        return Text(self.chars[part], self.tags[part])

    def __add__(self, other: Text) -> Text:
        return Text(self.chars + other.chars, self.tags + other.tags)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Text) and (self.chars, self.tags) == (other.chars, other.tags)

    def __hash__(self) -> int:
        return hash(self.chars)

    @property
    def guess(self) -> str:
        return self.chars.replace(HOLE, "")

    @property
    def doubts(self) -> Doubts:
        return SURE.union(*[tag.doubts for tag in set(self.tags)])

    @property
    def origin(self) -> Location | None:
        return next((tag.origin for tag in self.tags if tag.origin), None)

    def like(self, chars: str) -> Text:
        """Other characters that were worked out from these."""
        return Text(chars, Tag(self.origin, self.doubts))

    def words(self) -> list[Text]:
        return [self[found.start() : found.end()] for found in _WORD.finditer(self.chars)]

    def lstrip(self) -> Text:
        return self[len(self) - len(self.chars.lstrip(BLANKS)) :]

    def strip(self) -> Text:
        return self[: len(self.chars.rstrip(BLANKS))].lstrip()

    def retagged(self, change: Callable[[Tag], Tag]) -> Text:
        changed = {tag: change(tag) for tag in set(self.tags)}
        return Text(self.chars, tuple(map(changed.__getitem__, self.tags)))

    def doubted(self, doubts: Doubts) -> Text:
        return self.retagged(lambda tag: replace(tag, doubts=tag.doubts | doubts)) if doubts else self

    def without_holes(self) -> Text:
        if HOLE not in self.chars:
            return self
        return Text(self.guess, tuple(t for c, t in zip(self.chars, self.tags, strict=True) if c != HOLE))

    def emptiness_doubts(self) -> Doubts:
        """What leaves it open whether there is any word here."""
        doubts = self.doubts
        pairs = zip(self.chars, self.tags, strict=True)
        return SURE if doubts and any(not t.doubts and c not in BLANKS for c, t in pairs) else doubts

    def alternatives(self) -> list[tuple[str, Doubts]]:
        """What it reads with each hole filled in turn."""
        if self.chars.count(HOLE) > _MOST_VARIANTS:
            return [(ANY, self.doubts)]
        found = []
        for hole in re.finditer(HOLE, self.chars):
            tag, end = self.tags[hole.start()], hole.end()
            while tag.rivals and end < len(self) and tag.rivals <= self.tags[end].doubts:
                end += 1
            before, after = self.chars[: hole.start()], self.chars[end:]
            found += [((before + other + after).replace(HOLE, ""), tag.doubts) for other in tag.others]
        return found

    def variants(self) -> list[str]:
        return list(dict.fromkeys([self.guess, *(each for each, _ in self.alternatives())]))

    def substituted(self, pattern: str, new: Text) -> Text:
        parts, at = [], 0
        for found in re.finditer(pattern, self.chars):
            parts += [self[at : found.start()], new]
            at = found.end()
        return joined([*parts, self[at:]]) if parts else self


EMPTY, SPACE = Text(""), Text(" ")


def joined(parts: Iterable[Text], between: Text = EMPTY) -> Text:
    kept, size = [], 0
    for part in parts:
        if part.chars:
            kept += [between, part]
            if (size := size + len(part.chars)) > _LONGEST:
                raise TooMuch
    if len(kept) == 2:
        return kept[1]
    del kept[:1]
    return Text("".join([part.chars for part in kept]), tuple(chain.from_iterable([p.tags for p in kept])))


def either(likely: Text, others: Iterable[str], doubts: Doubts, is_raw: bool = False) -> Text:
    """`likely`, unless the doubts turn out otherwise."""
    if not doubts:
        return likely
    rest = tuple(dict.fromkeys(others))
    if len(rest) > _MOST_VARIANTS or sum(map(len, rest)) > _LONGEST // 10:
        rest = (f" {ANY}",)
    return Text(HOLE, Tag(None, doubts, rest, doubts if likely else SURE, is_raw)) + likely.doubted(doubts)


def unknown(doubts: Doubts) -> Text:
    return either(EMPTY, [ANY], doubts)


@dataclass(frozen=True)
class Guard:
    """The conditions, not known, under which something happens; and whether it is likely to."""

    doubts: Doubts = SURE
    is_likely: bool = True

    def within(self, doubts: Doubts, is_likely: bool) -> Guard:
        return Guard(self.doubts | doubts, self.is_likely and is_likely)

    def addition(self, text: Text, is_raw: bool = False) -> Text:
        if self.is_likely:
            return text.doubted(self.doubts)
        return either(EMPTY, text.variants(), self.doubts | text.doubts, is_raw) if text else text

    def change(self, old: Text, new: Text, is_raw: bool = False) -> Text:
        if not self.doubts:
            return new
        if old and new.chars.startswith(old.chars + " ") and new[: len(old)] == old:
            return old + self.addition(new[len(old) :], is_raw)
        likely, other = (new, old) if self.is_likely else (old, new)
        return either(likely, other.variants(), self.doubts | other.doubts, is_raw)
