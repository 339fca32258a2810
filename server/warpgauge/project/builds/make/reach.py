"""Turns the words of an nvcc line into a command, with only those doubts that can reach device code."""

from __future__ import annotations

import re
from dataclasses import replace

from warpgauge.model import WarpgaugeError
from warpgauge.project.builds.commands import Unknown, Word
from warpgauge.project.builds.make.text import ANY, Doubts, Text
from warpgauge.project.builds.make.world import shown
from warpgauge.project.trust import may_change_device_code
from warpgauge.toolchain.options import Option, parse, split_words

_READS_FILE = re.compile(r"@|--?(?:optf|options-file)")
_INCLUDES = "-I"  # among macros' names, stands for include folders
Reach = frozenset[str] | None  # None is anything


def takes_value(word: str) -> bool:
    if not word.startswith("-") or "=" in word:
        return False
    if _READS_FILE.match(word):
        return True
    try:
        parse([word], "/")
    except WarpgaugeError:
        return True
    return word == "-Werror"


def _reach_of(words: list[str]) -> Reach:
    """What can change if these words come or go."""
    for before, word in zip(["", *words], words, strict=False):
        if _READS_FILE.match(word) or (
            word.startswith(ANY) and not takes_value(before) and word[-2:] != ".o"
        ):
            return None
    if any(re.match(r"-x\b", word) for word in words):
        return None
    try:
        options = parse(words, "/")
    except WarpgaugeError:
        return None
    names = set()
    for option in options:
        value = option.value or ""
        name = re.split("[=(]", value)[0]
        if option.name in ("D", "U") and ANY not in name:
            names.add(name)
        elif option.name in ("I", "isystem", "iquote", "idirafter"):
            names.add(_INCLUDES)
        elif option == Option("Xcompiler", "-fopenmp"):
            names.add("_OPENMP")
        elif option.name != "Xcompiler" or ANY in value or may_change_device_code(option):
            return None
    return frozenset(names)


def _changes(group: list[Text]) -> list[tuple[Reach, Doubts]]:
    """For an option with its value."""
    likely = [word.guess for word in group]
    changes = []
    for at, word in enumerate(group):
        if doubts := word.without_holes().doubts:
            # An option that may lose its value would take the next word.
            changes.append((_reach_of(likely), doubts))
        for other, doubts in word.alternatives():
            try:
                parts = split_words(other)
            except WarpgaugeError:
                parts = other.split()
            if parts[:1] == [word.guess] and not takes_value(word.guess):
                changes.append((_reach_of(parts[1:]), doubts))
            elif parts:
                changes.append((_reach_of([*likely[:at], *parts, *likely[at + 1 :]]), doubts))
    return changes


def resolved(arguments: list[Text]) -> tuple[list[Word], set[Unknown]]:
    words: list[Word] = []
    reaches: dict[Unknown, Reach] = {}
    at = 0
    while at < len(arguments):
        word = arguments[at]
        lacks_value = word.chars != word.guess and any(
            other.startswith(word.guess) and other[len(word.guess) :][:1].strip()
            for other, _ in word.alternatives()
        )
        group = arguments[at : at + 1 + (takes_value(word.guess) and not lacks_value)]
        at += len(group)
        if any(each.doubts for each in group):
            for reach, doubts in _changes(group):
                for doubt in doubts:
                    known = reaches.get(doubt, frozenset())
                    reaches[doubt] = None if reach is None or known is None else known | reach
            if not _is_usable(group, lacks_value):
                continue
        words += [Word(shown(each.guess), each.origin) for each in group]
    unknowns = set()
    for doubt, reach in reaches.items():
        if reach is None:
            unknowns.add(doubt)
            continue
        if _INCLUDES in reach:
            unknowns.add(replace(doubt, is_include_path=True))
        if macros := reach - {_INCLUDES}:
            unknowns.add(replace(doubt, macros=macros))
    return words, unknowns


def _is_usable(group: list[Text], lacks_value: bool) -> bool:
    """Whether the likeliest words make an option. `-arch=sm_` does not."""
    last = group[-1]
    if not last.guess or (lacks_value and takes_value(group[0].guess)):
        return False
    is_open = any(
        ANY in part and part != ANY for other, _ in last.alternatives() for part in other.split()[:1]
    )
    return not is_open or group[0].guess.startswith("-D") or not group[0].guess.startswith("-")
