"""Decides `ifeq` and its kin, and notes which options would decide them otherwise."""

from __future__ import annotations

import re

from warpgauge.project.builds.make.expansion import Expander, closing, split_arguments
from warpgauge.project.builds.make.text import ANY, BLANKS, SURE, Doubts, Text

CONDITIONS = ("ifeq", "ifneq", "ifdef", "ifndef")
_QUOTED = re.compile(r"""(["'])(.*?)\1\s*(["'])(.*?)\3""")
_REFERENCE = re.compile(r"\$[({](\w+)[)}]")
_LITERAL = re.compile(r"[\w.+-]+")
Options = dict[tuple[str, str], None]  # names and values, in the order met


def decide(expander: Expander, keyword: str, rest: Text, options: Options) -> tuple[bool, Doubts]:
    """The likeliest answer, and what leaves it open."""
    if keyword in ("ifdef", "ifndef"):
        name = expander.expand(rest).strip()
        options[name.guess, "1"] = None
        expander.names_read.add(name.guess)
        variable = expander.find(name.guess)
        is_set = bool(variable and variable.text.guess)
        doubts = name.doubts | (variable.text.emptiness_doubts() if variable else SURE)
        return is_set == (keyword == "ifdef"), doubts
    sides = _sides(rest)
    if len(sides) != 2:
        expander.fail("has a condition that make refuses")
        return False, SURE
    _note_options(expander, sides, options)
    left, right = (expander.expand(side) for side in sides)
    if not (doubts := left.doubts | right.doubts):
        return (left.chars == right.chars) == (keyword == "ifeq"), SURE
    if not left or not right:
        doubts = (left + right).emptiness_doubts()
    elif _cannot_equal(left, right) or _cannot_equal(right, left):
        doubts = SURE
    return (left.guess.strip() == right.guess.strip()) == (keyword == "ifeq"), doubts


def _cannot_equal(doubted: Text, sure: Text) -> bool:
    """Whether the sure side has a character that the other cannot supply."""
    possible = "".join(doubted.variants())
    return not sure.doubts and ANY not in possible and not set(sure.chars) <= set(possible)


def _sides(rest: Text) -> list[Text]:
    if found := _QUOTED.match(rest.chars):
        return [rest[slice(*found.span(group))] for group in (2, 4)]
    if not rest.chars.startswith("(") or (end := closing(rest.chars, 0)) < 0:
        return []
    left, *right = split_arguments(rest[1:end], "(", 2)
    return [left[: len(left.chars.rstrip(BLANKS))], *(each.lstrip() for each in right)]


def _note_options(expander: Expander, sides: list[Text], options: Options) -> None:
    both = " ".join(side.chars for side in sides)
    values = _LITERAL.findall(re.sub(r"\$\([a-z-]+ ", " ", _REFERENCE.sub(" ", both)))
    names = _REFERENCE.findall(both)[:2]
    for name in names:
        lists = [expander.find(other) for other in names if other != name]
        listed = [word for each in lists if each for word in each.text.chars.split()]
        for value in [*values, *filter(_LITERAL.fullmatch, listed)][:4] or ["1"]:
            options[name, value] = None
            if value in ("0", "1"):
                options[name, "1" if value == "0" else "0"] = None
