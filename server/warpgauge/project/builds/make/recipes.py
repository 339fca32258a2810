"""Walks from a goal to all that it needs, as make would in a fresh checkout, and follows each recipe."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache

from warpgauge.project.builds.make import lines
from warpgauge.project.builds.make.assignments import assign
from warpgauge.project.builds.make.functions import stem_span
from warpgauge.project.builds.make.makefile import Makefile
from warpgauge.project.builds.make.programs import (
    Compile,
    Invocation,
    Obstacle,
    compile_of,
    invocation_of,
    ordered,
)
from warpgauge.project.builds.make.rules import Rule, plain_name
from warpgauge.project.builds.make.shell.interpreter import Shell
from warpgauge.project.builds.make.shell.syntax import NotUnderstood, parse
from warpgauge.project.builds.make.text import (
    ANY,
    EMPTY,
    SPACE,
    SURE,
    Doubts,
    Tag,
    Text,
    either,
    joined,
    unknown,
)
from warpgauge.project.builds.make.variables import Scope, Variable
from warpgauge.project.builds.make.world import brief, is_glob

Event = Compile | Invocation | Obstacle
_MAY_MATTER = re.compile(rf"nvcc|make|\.cu\b|-x|\.sh|\.py|{ANY}")


class Walk:
    def __init__(self, makefile: Makefile, invocation: Invocation) -> None:
        self.makefile, self.invocation = makefile, invocation
        self.expander, self.rules, self.world = makefile.expander, makefile.rules, makefile.world
        self.open_needs = SURE  # what may add prerequisites that we cannot name
        self._done: set[str] = set()
        self._events: list[Event] = []
        self._unlikely: list[tuple[str, list[Scope], Doubts]] = []

    def events_of(self, goals: list[str], doubts: Doubts = SURE) -> tuple[Event, ...]:
        """What was built for an earlier goal is left out."""
        self._events, self._unlikely = [], []
        variables, failures = dict(self.expander.globals), list(self.expander.failures)
        for goal in goals:
            self._build(plain_name(goal), [], doubts)
        for each in self._unlikely:
            self._build(*each)
        self.expander.globals, self.expander.failures = variables, failures
        return tuple(self._events)

    def _scopes(self, target: str) -> list[Scope]:
        matching = [
            (len(target[span]), assignment)
            for pattern, assignment in self.makefile.pattern_assignments
            if (span := stem_span(pattern, target))
        ]
        scope: Scope = {}
        for _, assignment in sorted(matching, key=lambda each: -each[0]):
            assign(self.expander, scope, assignment)
        return [each for each in (scope, self.makefile.target_scopes.get(target)) if each]

    def _build(self, target: str, inherited: list[Scope], doubts: Doubts) -> None:
        if target in self._done:
            return
        self._done.add(target)
        self.world.step()
        own = self._scopes(target)
        scopes = inherited + own
        passed_on = inherited + [{n: v for n, v in scope.items() if not v.is_private} for scope in own]

        def expand_again(rule: Rule) -> Text:
            if not rule.is_expanded_twice:
                return rule.needs
            self.expander.scopes = [*scopes, _automatic(rule, [], [])]
            return self.expander.expand(rule.needs)

        rules = [replace(rule, needs=expand_again(rule)) for rule in self.rules.explicit.get(target, ())]
        for group in [[rule] for rule in rules] if rules and rules[0].is_double else [rules]:
            with_recipes = [rule for rule in group if rule.recipe]
            main = next((rule for rule in reversed(with_recipes) if rule.guard.is_likely), None)
            choice = SURE.union(*(rule.guard.doubts for rule in with_recipes))
            if main is None and target not in self.rules.phony:
                main, open_choice = self.rules.implicit(target, expand_again)
                choice |= open_choice
            main = main or next(iter(with_recipes), None)
            rest = [rule.guard.addition(rule.needs) for rule in group if rule is not main]
            needs, order_only = self._needs([main.needs, *rest] if main else rest)
            for need in needs + order_only:
                # Which target needs this one matters only through the variables that it hands down.
                via = doubts | (need.doubts if passed_on else SURE)
                if need.guess:
                    self._build(need.guess, passed_on, via)
                for other, why in need.alternatives():
                    self.open_needs |= why if ANY in other else SURE
                    self._unlikely += [(plain_name(name), passed_on, via) for name in other.split()]
            if main:
                stem = main.stem or (os.path.splitext(target)[0] if "." in target else "")
                self.expander.scopes = [*scopes, _automatic(replace(main, stem=stem), needs, order_only)]
                self._follow(main.recipe, doubts | choice)
            elif choice:
                self._events.append(Obstacle(ordered(choice)[0]))

    def _needs(self, lists: list[Text]) -> tuple[list[Text], list[Text]]:
        needs: tuple[list[Text], list[Text]] = [], []
        for text in lists:
            bar = text.chars.find("|") if "|" in text.chars else len(text)
            for found, part in zip(needs, (text[:bar], text[bar + 1 :]), strict=True):
                for word in part.words():
                    self.world.step()
                    names = self.world.glob(self.rules.folder, word.chars) if is_glob(word.chars) else []
                    found += [self._located(each) for each in [word.like(name) for name in names] or [word]]
        return needs

    def _located(self, word: Text) -> Text:
        word = word[len(word) - len(plain_name(word.chars)) :]
        if not self.rules.search_paths or any(
            rule.recipe for rule in self.rules.explicit.get(word.chars, ())
        ):
            return word
        return word.like(found) if (found := self.rules.located(word.chars)) else word

    def _follow(self, recipe: list[Text], doubts: Doubts) -> None:
        expander = self.expander
        commands = []
        for written in recipe:
            origin = self.world.here = written.origin or self.world.here
            commands += [(origin, line) for line in lines.logical_lines(expander.expand(written))]
        commands = [(at, _without_waiver(line)) for at, line in commands]
        commands = [(at, line[len(line) - len(line.chars.lstrip("@+- \t")) :]) for at, line in commands]
        if ".ONESHELL" in self.rules.explicit and commands:
            commands = [(commands[0][0], joined((line for _, line in commands), Text("\n")))]
        commands += [
            (at, Text(other.lstrip("@+- \t"), Tag(at, why)).substituted(ANY, unknown(why)))
            for at, line in commands
            if not line.guess.strip()
            for other, why in line.alternatives()
        ]
        environment = cache(self._environment)
        doubts = doubts.union(expander.open, self.invocation.doubts, *expander.failures[:1])

        def started(words: list[Text], shell: Shell) -> None:
            if not words[0].guess and len(words) > 1 and re.search("nvcc|make", words[1].guess):
                words = [words[1].doubted(words[0].doubts), *words[2:]]
            unsure = doubts | shell.guard.doubts | shell.unsure
            event: Event | None
            if os.path.basename(words[0].guess) in ("make", "gmake"):
                event = invocation_of(words, shell, self._passed_on(), dict(environment()), unsure)
            else:
                event = compile_of(words, shell, unsure)
            self._events += [event] if event else []

        for self.world.here, line in commands:
            possible = " ".join(line.variants())
            if not _MAY_MATTER.search(possible) and "$" not in possible:
                continue
            blame = self.world.doubt(f"runs `{brief(line.guess)}`")
            self.world.step(10 * len(line))
            try:
                Shell(self.world, self.rules.folder, self._exported, blame, started).run(parse(line))
            except NotUnderstood:
                if re.search(r"nvcc|\bmake\b", possible):
                    self._events.append(Obstacle(ordered(blame)[0]))

    def _passed_on(self) -> Invocation:
        """A Makefile can empty the list of settings that the next make is given, or add to it."""
        settings, variables = self.invocation.settings, self.expander.globals
        if "MAKEOVERRIDES" in variables or self.makefile.exports.get("MAKEFLAGS", (True,))[0] is False:
            settings = ()
        added = [word for word in self.expander.value("MAKEFLAGS").words() if re.match(r"\w+=", word.chars)]
        return replace(self.invocation, settings=(*settings, *added))

    def _environment(self) -> dict[str, Text]:
        self.world.step(40 * len(self.expander.globals))
        names = dict.fromkeys(
            name for scope in (self.expander.globals, *self.expander.scopes) for name in scope
        )
        return {name: value for name in names if (value := self._exported(name)) is not None}

    def _exported(self, name: str) -> Text | None:
        expander, exports = self.expander, self.makefile.exports
        variable = expander.find(name)
        if variable is None or name in ("SHELL", "MAKEFILE_LIST", "MAKEFLAGS", "CURDIR", "MAKECMDGOALS"):
            return None
        is_given = name in expander.environment or variable.origin == "command line"
        choice = exports.get(name)
        if (
            choice is None
            and not is_given
            and variable.origin in ("file", "override")
            and name.isidentifier()
        ):
            choice = exports.get("")
        wanted, doubts = (choice[0], choice[1].doubts) if choice else (is_given, SURE)
        if not wanted and not doubts:
            return None
        value = variable.text if variable.origin == "environment" else expander.value(name)
        is_likely = wanted if not choice or choice[1].is_likely else is_given
        return either(value if is_likely else EMPTY, [ANY], doubts | variable.doubts)


def _without_waiver(line: Text) -> Text:
    """NVIDIA's samples put `echo` before a command that is not to run. That changes no flag."""
    if not line.doubts:
        return line
    sure = (at for at, tag in enumerate(line.tags) if not tag.doubts and not line.chars[at].isspace())
    start = next(sure, 0)
    is_waiver = all(re.fullmatch(r"\s*(?:@?echo [^;&|]*)?", each) for each in line[:start].variants())
    return line[start:] if is_waiver else line


def _automatic(rule: Rule, needs: list[Text], order_only: list[Text]) -> Scope:
    unique = joined({need.chars if not need.doubts else id(need): need for need in needs}.values(), SPACE)
    values = {
        "@": Text(rule.target),
        "*": Text(rule.stem),
        "<": joined(needs[:1]),
        "^": unique,
        "?": unique,
        "+": joined(needs, SPACE),
        "|": joined(order_only, SPACE),
    }
    return {name: Variable(text, origin="automatic") for name, text in values.items()}
