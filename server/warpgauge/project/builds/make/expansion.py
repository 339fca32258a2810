"""Expands references to variables, and the functions that decide what is expanded."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from warpgauge.project.builds.make import functions
from warpgauge.project.builds.make.shell.interpreter import Shell
from warpgauge.project.builds.make.text import (
    ANY,
    EMPTY,
    HOLE,
    SPACE,
    SURE,
    Doubts,
    Guard,
    Tag,
    Text,
    TooMuch,
    either,
    joined,
    unknown,
)
from warpgauge.project.builds.make.variables import Scope, Variable, defaults
from warpgauge.project.builds.make.world import World, brief, path_of

_MANY = 1000
_ARGUMENTS = functions.ARGUMENTS | {
    **dict.fromkeys("shell eval value origin flavor error warning info guile".split(), 1),
    **dict.fromkeys("call and or".split(), _MANY),
    **{"if": 3, "foreach": 3, "file": 2, "let": 3, "intcmp": 5},
}
_FUNCTION = re.compile(r"([a-z-]+)[ \t\n]+")
_BRACKETS = {"(": re.compile(r"[(),]"), "{": re.compile(r"[{},]")}
_DEEPEST = 100


def closing(chars: str, start: int) -> int:
    """Where the bracket at `start` closes, or -1."""
    depth = 0
    for found in _BRACKETS[chars[start]].finditer(chars, start):
        depth += (found[0] in "({") - (found[0] in ")}")
        if not depth:
            return found.start()
    return -1


def split_arguments(text: Text, bracket: str, most: int) -> list[Text]:
    parts: list[Text] = []
    depth = start = 0
    for found in _BRACKETS[bracket].finditer(text.chars):
        depth += (found[0] in "({") - (found[0] in ")}")
        if found[0] == "," and not depth and len(parts) < most - 1:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


class Expander:
    def __init__(self, world: World, folder: str, environment: dict[str, Text]) -> None:
        self.world, self.folder, self.environment = world, folder, environment
        self.globals = defaults()
        self.scopes: list[Scope] = []  # of targets, calls and loops; the innermost last
        self.guard = Guard()
        self.evaluate: Callable[[Text], None] = lambda _: None
        self.open: Doubts = SURE  # what may change anything in this Makefile
        self.failures: list[Doubts] = []  # where make would have stopped
        self.names_read: set[str] = set()
        self._depth = 0

    @contextmanager
    def under(self, doubts: Doubts, is_likely: bool) -> Iterator[None]:
        outer, self.guard = self.guard, self.guard.within(doubts, is_likely)
        yield
        self.guard = outer

    def fail(self, what: str) -> None:
        # Under a condition that is not known, take it that the build works.
        if not self.guard.doubts:
            self.failures.append(self.world.doubt(what))

    def find(self, name: str) -> Variable | None:
        return next((scope[name] for scope in (*self.scopes[::-1], self.globals) if name in scope), None)

    def value(self, name: str) -> Text:
        self.names_read.add(name)
        if name == ".VARIABLES":
            return unknown(self.world.doubt("lists make's variables"))
        parts = []
        for scope in (*self.scopes[::-1], self.globals):
            if variable := scope.get(name):
                parts.append(self.expand(variable.text) if variable.is_recursive else variable.text)
                if not variable.appends:
                    break
        return joined(parts[::-1], SPACE)

    def expand(self, text: Text) -> Text:
        chars = text.chars
        self.world.step(len(chars))
        if "$" not in chars:
            return self._literal(text)
        self._depth += 1
        if self._depth > _DEEPEST:
            raise TooMuch
        parts, at = [], 0
        while (start := chars.find("$", at)) >= 0:
            parts.append(self._literal(text[at:start]))
            bracket, at = chars[start + 1 : start + 2], start + 2
            if bracket in ("$", ""):
                part = text[start : start + 1]
            elif bracket not in "({":
                part = self.value(bracket)
            elif (end := closing(chars, start + 1)) < 0:
                self.fail("has a reference that is not closed")
                part, at = EMPTY, len(chars)
            else:
                outer, self.world.here = self.world.here, text.tags[start].origin or self.world.here
                part, at = self._reference(text[at:end], bracket), end + 1
                self.world.here = outer
            self.world.step(len(part))
            parts.append(part.doubted(text.tags[start].doubts))
        self._depth -= 1
        return joined([*parts, self._literal(text[at:])])

    def _literal(self, text: Text) -> Text:
        def expanded(tag: Tag) -> Tag:
            if not tag.is_raw:
                return tag
            with self.under(tag.doubts, False):
                values = [self.expand(Text(other)) for other in tag.others]
            doubts = tag.doubts.union(*(each.doubts for each in values))
            others = tuple(other for each in values for other in each.variants())
            return replace(tag, doubts=doubts, others=others, is_raw=False)

        return text.retagged(expanded) if HOLE in text.chars else text

    def _reference(self, body: Text, bracket: str) -> Text:
        if (found := _FUNCTION.match(body.chars)) and found[1] in _ARGUMENTS:
            return self._function(
                found[1], split_arguments(body[found.end() :], bracket, _ARGUMENTS[found[1]])
            )
        name = self.expand(body)
        if not (found := re.match(r"([^:]*):([^=]*)=", name.chars)):
            return self._named(name, self.value)
        old, new = name[found.start(2) : found.end(2)], name[found.end() :]
        if "%" not in old.chars:
            old, new = Text("%") + old, Text("%") + new
        value = self._named(name[: found.end(1)], self.value)
        return functions.apply("patsubst", [old, new, value], self.world, self.folder)

    def _named(self, name: Text, look_up: Callable[[str], Text]) -> Text:
        likely = look_up(name.guess)
        if not (doubts := name.doubts):
            return likely
        others = [""]
        with self.under(doubts, False):
            for each, _ in name.alternatives():
                others += [ANY] if ANY in each else look_up(each).variants()
        return either(likely, others, doubts)

    def _function(self, name: str, raw: list[Text]) -> Text:
        if name in ("if", "foreach") and len(raw) < (2 if name == "if" else 3):
            self.fail(f"gives `{name}` too few arguments")
            return EMPTY
        if name == "if":
            test = self.expand(raw[0].strip())
            return self._choice(test, lambda: self.expand(raw[1]), lambda: self.expand(joined(raw[2:])))
        if name in ("and", "or"):
            test = self.expand(raw[0].strip())
            if len(raw) == 1:
                return test
            if name == "or":
                return self._choice(test, lambda: test, lambda: self._function(name, raw[1:]))
            return self._choice(test, lambda: self._function(name, raw[1:]), lambda: EMPTY)
        if name == "foreach":
            return self._loop(self.expand(raw[0]).guess.strip(), self.expand(raw[1]), raw[2])
        return self._applied(name, [self.expand(each) for each in raw])

    def _choice(self, test: Text, yes: Callable[[], Text], no: Callable[[], Text]) -> Text:
        if not (doubts := test.emptiness_doubts()):
            return yes() if test.guess else no()
        likely, other = (yes, no) if test.guess.strip() else (no, yes)
        with self.under(doubts, False):
            rest = other()
        with self.under(doubts, True):
            return either(likely(), rest.variants(), doubts | rest.doubts)

    def _loop(self, name: str, items: Text, body: Text) -> Text:
        def turn(word: Text) -> Text:
            self.scopes.append({name: Variable(word, origin="automatic")})
            with self.under(word.doubts, not word.doubts or word.chars in likely):
                result = self.expand(body)
            self.scopes.pop()
            return result

        likely = set(items.guess.split())
        if items.doubts:
            return functions.each_word(items, turn)
        return joined([turn(word) + SPACE for word in items.words()])[:-1]  # empty turns keep their space

    def _applied(self, name: str, arguments: list[Text]) -> Text:
        first = arguments[0]
        match name:
            case "call":
                return self._named(first.strip(), lambda callee: self._call(callee, arguments))
            case "shell":
                return self.shell(first)
            case "eval":
                self.evaluate(first)
            case "value" | "origin" | "flavor":
                return self._named(first, lambda each: self._about(name, each))
            case "error":
                self.fail(f"stops with “{brief(first.guess)}”")
            case "warning" | "info":
                pass
            case "file" if first.chars.startswith("<") and not first.doubts:
                return self._file(first.chars[1:].strip())
            case "file" if first.chars.startswith(">"):
                self.world.unseen_effects.append((first.guess, self.world.doubt("writes a file")))
            case _ if name in functions.ARGUMENTS:
                try:
                    return functions.apply(name, arguments, self.world, self.folder)
                except ValueError:
                    self.fail(f"gives `{name}` arguments that it refuses")
            case _:
                return unknown(self.world.doubt(f"uses `$({name} …)`"))
        return EMPTY

    def _file(self, name: str) -> Text:
        text = self.world.disk.text(path_of(self.folder, name)) or ""
        writers = SURE.union(*(doubts for command, doubts in self.world.unseen_effects if name in command))
        return either(Text(text.removesuffix("\n"), Tag(self.world.here)), [ANY], writers)

    def _about(self, question: str, name: str) -> Text:
        if (variable := self.find(name)) is None:
            return EMPTY if question == "value" else Text("undefined")
        if question == "value":
            return variable.text
        flavor = "recursive" if variable.is_recursive else "simple"
        answer = variable.origin if question == "origin" else flavor
        doubts = variable.doubts | variable.text.doubts
        return either(Text(answer if variable.is_likely else "undefined"), [ANY], doubts)

    def _call(self, name: str, arguments: list[Text]) -> Text:
        if name in _ARGUMENTS and len(arguments) > 1:
            call = self._function if name in ("if", "and", "or", "foreach") else self._applied
            return call(name, arguments[1 : 1 + _ARGUMENTS[name]])
        outer = {each: Variable(EMPTY) for scope in self.scopes for each in scope if each.isdigit()}
        own = {str(at): Variable(each, origin="automatic") for at, each in enumerate(arguments)}
        self.scopes.append(outer | own)
        result = self.value(name)
        self.scopes.pop()
        return result

    def note_shell(self) -> None:
        shell = self.value("SHELL")
        program = (shell.guess.split() or ["sh"])[-1]
        self.world.is_bash = "bash" in shell.guess or os.path.realpath(program).endswith("/bash")
        if not re.search(r"\b(?:ba|da|z|k)?sh\b", shell.guess):
            self.open |= self.world.doubt("uses a shell that is not known", shell.origin)

    def shell(self, command: Text) -> Text:
        self.note_shell()
        doubts = self.world.doubt(f"takes flags from `$(shell {brief(command.guess)})`")
        output = Shell(self.world, self.folder, self.environment.get, doubts).output_of(command)
        self.globals[".SHELLSTATUS"] = Variable(unknown(doubts), origin="override")
        return output.substituted("\n", SPACE)
