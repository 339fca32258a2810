"""The rules of a Makefile, and make's search for the one that builds a target."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from warpgauge.project.builds.make.functions import stem_span, with_stem
from warpgauge.project.builds.make.text import EMPTY, SPACE, SURE, Doubts, Guard, Text, joined
from warpgauge.project.builds.make.variables import BUILT_IN_RECIPES, SUFFIXES
from warpgauge.project.builds.make.world import World

_LONGEST_CHAIN = 3


@dataclass(frozen=True)
class Rule:
    target: str
    needs: Text  # with those that only give an order after a |
    recipe: list[Text] = field(default_factory=list)  # shared by the targets of one line, and filled later
    guard: Guard = field(default_factory=Guard)
    is_double: bool = False
    is_expanded_twice: bool = False
    stem: str = ""


def plain_name(name: str) -> str:
    return re.sub(r"^(?:\./+)+(?=.)", "", name) if name.startswith("./") else name


def _match(pattern: str, name: str) -> tuple[str, str] | None:
    """The folder that is set aside, and the stem."""
    start = 0 if "/" in pattern else name.rfind("/") + 1
    span = stem_span(pattern, name[start:])
    return (name[:start], name[start:][span]) if span and name[start:][span] else None


class Rules:
    def __init__(self, world: World, folder: str) -> None:
        self.world, self.folder = world, folder
        self.explicit: dict[str, list[Rule]] = {}
        self.patterns: list[Rule] = []
        self.mentioned: set[str] = set()
        self.phony: set[str] = set()
        self.suffixes = list(SUFFIXES)
        self.search_paths: list[tuple[str, str]] = []  # a pattern and a folder

    def add(self, rule: Rule) -> None:
        names = [plain_name(each) for each in rule.needs.guess.split()]
        self.world.step(20 * len(names))
        if "%" in rule.target:
            self.patterns.append(rule)
            return
        if rule.target == ".SUFFIXES":
            self.suffixes = self.suffixes + names if names else []
        elif rule.target == ".PHONY":
            self.phony.update(names)
        self.explicit.setdefault(rule.target, []).append(rule)
        self.mentioned.update([rule.target, *names])

    def finish(self, has_built_ins: bool) -> None:
        """Turns suffix rules into pattern rules, and drops those that were replaced."""
        latest: dict[object, Rule] = {}
        for rule in self.patterns:
            key = rule.target, " ".join(rule.needs.chars.split()), rule.guard
            latest.pop(key, None)
            latest[key] = rule
        suffixes = list(dict.fromkeys(self.suffixes))
        self.world.step(10 * len(suffixes) ** 2)
        for source in suffixes:
            for made in ("", *suffixes):
                if source + made not in self.explicit and source + made not in BUILT_IN_RECIPES:
                    continue
                own = [rule for rule in self.explicit.get(source + made, ()) if rule.recipe]
                if own:
                    del self.explicit[source + made]
                elif has_built_ins and source + made in BUILT_IN_RECIPES:
                    own = [Rule("", EMPTY, [Text(BUILT_IN_RECIPES[source + made])])]
                for rule in reversed(own):
                    pattern = replace(rule, target=f"%{made}", needs=Text(f"%{source}"))
                    latest.setdefault((pattern.target, pattern.needs.chars, rule.guard), pattern)
        self.patterns = [rule for rule in latest.values() if rule.recipe]

    def located(self, name: str) -> str | None:
        """Where the file is, by `vpath` if need be."""
        if self.world.exists(self.folder, name):
            return name
        for pattern, folder in self.search_paths:
            path = plain_name(f"{folder.rstrip('/')}/{name}")
            if stem_span(pattern, name) and (path in self.explicit or self.world.exists(self.folder, path)):
                return path
        return None

    def implicit(
        self, name: str, expand_again: Callable[[Rule], Text], chain: tuple[Rule, ...] = ()
    ) -> tuple[Rule | None, Doubts]:
        """The pattern rule for a target, filled in, and what may make it another."""
        self.world.step(20 * len(self.patterns))
        matches = [(rule, found) for rule in self.patterns if (found := _match(rule.target, name))]
        if chain or name.endswith(tuple(self.suffixes)) or any(rule.target != "%" for rule, _ in matches):
            matches = [each for each in matches if each[0].target != "%" or each[0].is_double]
        matches.sort(key=lambda each: len("".join(each[1])))
        filled = [(rule, _filled(rule, name, *found, expand_again)) for rule, found in matches]
        doubts = SURE
        for may_chain in (False, True)[: 1 + (len(chain) < _LONGEST_CHAIN)]:
            for pattern, rule in filled:
                if any(pattern is each for each in chain) or (may_chain and pattern.is_double):
                    continue
                if all(
                    need in self.mentioned
                    or self.located(need)
                    or (may_chain and self.implicit(need, expand_again, (*chain, pattern))[0])
                    for need in map(plain_name, rule.needs.guess.replace("|", " ").split())
                ):
                    doubts |= rule.guard.doubts
                    if rule.guard.is_likely:
                        return rule, doubts
        return None, doubts


def _filled(rule: Rule, name: str, folder: str, stem: str, expand_again: Callable[[Rule], Text]) -> Rule:
    rule = replace(rule, target=name, stem=folder + stem, is_double=False)
    needs = [
        Text(folder) + with_stem(word, Text(stem)) if "%" in word.chars else word
        for word in rule.needs.words()
    ]
    rule = replace(rule, needs=joined(needs, SPACE))
    return replace(rule, needs=expand_again(rule), is_expanded_twice=False)
