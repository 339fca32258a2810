"""Make's functions of text and of file names: those whose arguments are all expanded first."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from warpgauge.project.builds.make.text import ANY, EMPTY, SPACE, SURE, Tag, Text, either, joined
from warpgauge.project.builds.make.world import World, path_of, spelled

# The number of arguments of each; further commas are text.
ARGUMENTS = {
    **dict.fromkeys("strip sort words firstword lastword dir notdir suffix basename".split(), 1),
    **dict.fromkeys("wildcard abspath realpath".split(), 1),
    **dict.fromkeys("findstring filter filter-out word addsuffix addprefix join".split(), 2),
    **dict.fromkeys("subst patsubst wordlist".split(), 3),
}
# These treat each word of their last argument alone, so a doubt stays with its word.
_WORDWISE = set(
    """strip dir notdir suffix basename wildcard abspath realpath filter filter-out addsuffix addprefix
    patsubst""".split()
)
_MATCHING = ("filter", "patsubst", "wildcard", "realpath", "suffix", "dir")


def stem_span(pattern: str, word: str) -> slice | None:
    """The part of the word that the pattern's % stands for."""
    before, percent, after = pattern.partition("%")
    if before.endswith("\\") and percent:
        return slice(0, 0) if word == pattern.replace("\\%", "%") else None
    if not percent:
        return slice(0, 0) if word == pattern else None
    if len(word) >= len(before) + len(after) and word.startswith(before) and word.endswith(after):
        return slice(len(before), len(word) - len(after))
    return None


def with_stem(pattern: Text, stem: Text) -> Text:
    at = pattern.chars.find("%")
    if at > 0 and pattern.chars[at - 1] == "\\":
        return pattern[: at - 1] + pattern[at:]
    return pattern if at < 0 else joined([pattern[:at], stem, pattern[at + 1 :]])


def each_word(text: Text, change: Callable[[Text], Text]) -> Text:
    def changed(word: Text) -> Text:
        if not (doubts := word.doubts):
            return change(word)
        likely = word.without_holes()
        others = [
            other
            for each, _ in word.alternatives()
            for other in joined(map(change, Text(each, Tag(None, doubts)).words()), SPACE).variants()
        ]
        return either(change(likely) if likely else EMPTY, others, doubts)

    return joined(map(changed, text.words()), SPACE)


def apply(name: str, arguments: list[Text], world: World, folder: str) -> Text:
    """Raises ValueError where make would stop."""
    *first, last = arguments
    if len(arguments) < ARGUMENTS[name]:
        raise ValueError(name)
    world.step(40 * last.chars.count(" "))
    doubts = SURE.union(*(each.doubts for each in first))
    if name in ("addprefix", "addsuffix"):
        doubts = SURE
    else:
        first = [each.without_holes() for each in first]
    if name in _WORDWISE:
        change = _word_function(name, first, world, folder)

        def change_open(word: Text) -> Text:
            if ANY not in word.chars or name not in _MATCHING:
                return change(word)
            if name == "patsubst" and first[0].chars == "%":
                return change(word)
            is_pattern_kept = name == "filter" and len(first[0].words()) == 1 and "%" in first[0].chars
            return with_stem(first[0], Text(ANY)) if is_pattern_kept else word.like(ANY)

        result = each_word(last, change_open)
    elif name == "sort" and last.doubts:
        result = joined(sorted(last.words(), key=lambda word: word.guess), SPACE)
    else:
        doubts |= last.doubts
        try:
            result = _of_whole(name, first, last.without_holes())
        except ValueError:
            if not doubts:
                raise
            result = EMPTY
        if name in ("subst", "findstring") and doubts and not any(each.doubts for each in first):
            if name == "findstring":
                return either(result, ["", first[0].chars], doubts)
            others = [each.replace(first[0].chars, first[1].chars) for each, _ in last.alternatives()]
            return either(result, others, doubts)
    return either(result, [ANY], doubts)


def _word_function(name: str, first: list[Text], world: World, folder: str) -> Callable[[Text], Text]:
    def replaced(word: Text) -> Text:
        span = stem_span(first[0].chars, word.chars)
        if span is None:
            return word
        return with_stem(first[1], word[span]) if "%" in first[0].chars else first[1]

    def filtered(word: Text) -> Text:
        world.step(20 * len(patterns))
        matches = word.chars in literals or any(stem_span(each, word.chars) for each in patterns)
        return word if matches == (name == "filter") else EMPTY

    def name_start(word: Text) -> int:
        return word.chars.rfind("/") + 1

    def dot(word: Text) -> int:
        at = word.chars.rfind(".")
        return at if at >= name_start(word) else len(word)

    def real(word: Text) -> Text:
        if not world.exists(folder, word.chars):
            return EMPTY
        return word.like(spelled(os.path.realpath(path_of(folder, word.chars))))

    literals = set(first[0].chars.split()) if first else set()
    patterns = [each for each in literals if "%" in each]
    functions: dict[str, Callable[[Text], Text]] = {
        "strip": lambda word: word,
        "patsubst": replaced,
        "filter": filtered,
        "filter-out": filtered,
        "dir": lambda word: word[: name_start(word)] or word.like("./"),
        "notdir": lambda word: word[name_start(word) :],
        "suffix": lambda word: word[dot(word) :],
        "basename": lambda word: word[: dot(word)],
        "addprefix": lambda word: first[0] + word,
        "addsuffix": lambda word: word + first[0],
        "wildcard": lambda word: word.like(" ".join(world.glob(folder, word.chars))),
        "abspath": lambda word: word.like(spelled(path_of(folder, word.chars))),
        "realpath": real,
    }
    return functions[name]


def _of_whole(name: str, first: list[Text], text: Text) -> Text:
    if name == "subst":
        return text.substituted(re.escape(first[0].chars), first[1]) if first[0] else text + first[1]
    if name == "findstring":
        return first[0] if first[0].chars in text.chars else EMPTY
    words = text.words()
    match name:
        case "words":
            return text.like(str(len(words)))
        case "sort":
            words = [word for _, word in sorted({word.chars: word for word in words}.items())]
        case "firstword":
            words = words[:1]
        case "lastword":
            words = words[-1:]
        case "join":
            left = first[0].words()
            count = max(len(left), len(words))
            words = [joined(left[at : at + 1] + words[at : at + 1]) for at in range(count)]
        case _:
            start, end = int(first[0].chars), int(first[-1].chars)
            if start < 1 or end < 0:
                raise ValueError(name)
            words = words[start - 1 : end]
    return joined(words, SPACE)
