"""Runs scripts: conditions, calls and blocks."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from warpgauge.project.builds.cmake.language import modules
from warpgauge.project.builds.cmake.language.arguments import quoted_words_of, words_of
from warpgauge.project.builds.cmake.language.branching import BAD_ARGUMENTS, Branching, Exit
from warpgauge.project.builds.cmake.language.conditions import Condition, spelled_out_switches
from warpgauge.project.builds.cmake.language.handlers import HANDLERS, INERT, SET_ONLY_VARIABLES, computes
from warpgauge.project.builds.cmake.language.memory import UNDEFINED, Cause, Store, TooMuch
from warpgauge.project.builds.cmake.language.state import State
from warpgauge.project.builds.cmake.language.syntax import Command
from warpgauge.project.builds.cmake.language.text import sections

_DEEPEST = 100


@dataclass(frozen=True)
class _Definition:
    command: Command
    parameters: list[str]
    macro_arguments: tuple[Store, ...]


class Interpreter:
    def __init__(self, state: State, more: Mapping[str, Callable[[Interpreter, Command], Exit]]) -> None:
        self.state, self.memory, self.branching = state, state.memory, Branching(state)
        self._definitions: list[_Definition] = []
        self._depth = 0
        self._returned: list[str] = []
        self._flow: dict[str, Callable[[Command], Exit]] = {
            "if": self._if,
            "function": self._define,
            "macro": self._define,
            "block": self._block,
            "return": self._return,
            "break": lambda _: "break",
            "continue": lambda _: "continue",
            "message": self._message,
            **{name: partial(run, self) for name, run in more.items()},
        }
        self._built_in = {*self._flow, *HANDLERS, *INERT} - modules.FROM_MODULES
        # Each value that may have a variable turn a condition around, and the conditions in question.
        self.switches: dict[tuple[str, str], list[Command]] = {}

    def run(self, commands: list[Command]) -> Exit:
        if self._depth > _DEEPEST:
            raise TooMuch
        self._depth += 1
        try:
            for command in commands:
                outcome = self.execute(command)
                if outcome == "error" and not self.branching.depth:
                    self.state.failure = self.state.failure or self.state.command.location
                elif outcome:
                    return outcome
            return None
        finally:
            self._depth -= 1

    def execute(self, command: Command) -> Exit:
        self.memory.spend()
        self.state.causes.clear()
        self.state.command = self.memory.command = command
        if defined := self.state.globals.values.get(f"command {command.name}"):
            others = [(cause, text) for cause, texts in defined.others.items() for text in texts if text]
            if first := defined.text or (others and others[0][1]):
                way = partial(self._call, self._definitions[int(first)], command)
                for cause, text in others:
                    if text != first:
                        other = partial(self._call, self._definitions[int(text)], command)
                        way = partial(self.branching.fork, cause.anew(), way, other)
                return way()
        return self.built_in(command, command.name)

    def built_in(self, command: Command, name: str) -> Exit:
        if name in self._flow:
            try:
                return self._flow[name](command)
            except BAD_ARGUMENTS:
                self.state.command = command
        elif name in INERT:
            return None
        elif name in HANDLERS:
            if self.branching.apply(HANDLERS[name], computes(command)):
                return None
            if name in SET_ONLY_VARIABLES:
                self.branching.spoil_named_variables(self.state.cause(f"a form of `{name}` that is not read"))
                return None
        elif name[0] == "_" and name[1:] in self._built_in:  # what a script has redefined
            return self.built_in(command, name[1:])
        self.unread(f"`{name}(…)`, which is not read")
        return None

    def unread(self, what: str) -> None:
        """It may have changed this directory's flags, and those of any target or variable that it names."""
        state, cause = self.state, self.state.cause(what)
        state.gaps.append(cause)
        state.leave_open(state.directory.properties, cause)
        self.branching.spoil_named_variables(cause)
        try:
            named = words_of(state, state.command)
        except BAD_ARGUMENTS:
            return
        for name in state.targets.keys() & named:
            state.leave_open(state.targets[name], cause)

    def possible_words(self, command: Command) -> list[tuple[Cause | None, list[str]]]:
        """The likeliest first."""
        outcomes = self.memory.explore(lambda: words_of(self.state, command), False)
        distinct = {tuple(words): next(iter(choice), None) for choice, words in reversed(outcomes)}
        first = outcomes[0][1]
        return [
            (None, first),
            *((cause, list(words)) for words, cause in distinct.items() if list(words) != first),
        ]

    def for_possible_words(self, command: Command, run: Callable[[list[str]], Exit]) -> Exit:
        def way_with(words: list[str]) -> Exit:
            self.state.command = self.memory.command = command
            return run(words)

        (_, first), *others = self.possible_words(command)
        way = partial(way_with, first)
        for cause, words in others:
            assert cause
            way = partial(self.branching.fork, cause.anew(), way, partial(way_with, words))
        return way()

    def test(self, command: Command) -> tuple[bool, Cause | None]:
        state, start = self.state, len(self.memory.log)
        state.command = self.memory.command = command
        condition = Condition(state, self._built_in)

        def holds() -> bool | None:
            try:
                return condition.holds(quoted_words_of(state, command))
            except BAD_ARGUMENTS:
                return None

        outcomes = self.memory.explore(lambda: (holds(), self.memory.undo(start)), True)
        likeliest, matches = outcomes[0][1]
        self.memory.redo(matches)
        for switch in (*condition.switches, *spelled_out_switches(command)):
            self.switches.setdefault(switch, []).append(command)
        differing = [
            choice for choice, (answer, _) in outcomes if choice and (answer is None or answer != likeliest)
        ]
        cause = next(iter(differing[0])).anew() if differing else None
        if likeliest is None:
            cause = cause or state.cause("a condition that cannot be worked out")
        if any(each.raw == "MATCHES" for each in command.arguments) and (cause or outcomes[1:]):
            for index in range(10):
                name = f"CMAKE_MATCH_{index}"
                state.guess(name, state.get(name), cause or next(iter(outcomes[1][0])))
        return bool(likeliest), cause

    def _if(self, command: Command) -> Exit:
        while True:
            holds, cause = self.test(command)
            taken, other = (command.body, command.otherwise) if holds else (command.otherwise, command.body)
            if cause:
                return self.branching.fork(cause, partial(self.run, taken), partial(self.run, other))
            if holds or len(taken) != 1 or taken[0].name != "if":
                return self.run(taken)
            command = taken[0]

    def _define(self, command: Command) -> Exit:
        name, *parameters = words_of(self.state, command)
        key = f"command {name.lower()}"
        if earlier := self.state.globals.values.get(key):
            self.memory.put(self.state.globals, f"command _{name.lower()}", earlier)
        self.memory.write(self.state.globals, key, str(len(self._definitions)))
        self._definitions.append(_Definition(command, parameters, self.state.macro_arguments))
        return None

    def _call(self, definition: _Definition, command: Command) -> Exit:
        state, is_macro = self.state, definition.command.name == "macro"
        scope = Store(None if is_macro else state.scopes[-1].values)
        state.command = self.memory.command = command

        def bind(_: State, words: list[str]) -> None:
            values = {f"ARGV{index}": word for index, word in enumerate(words[:64])}
            values |= {"ARGC": str(len(words)), "ARGV": ";".join(words)}
            values["ARGN"] = ";".join(words[len(definition.parameters) :])
            values |= zip(definition.parameters, [*words, *[""] * len(definition.parameters)], strict=False)
            if not is_macro:
                values["CMAKE_CURRENT_FUNCTION"] = command.name
                values["CMAKE_CURRENT_FUNCTION_LIST_FILE"] = definition.command.path
                values["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = os.path.dirname(definition.command.path)
            for name, text in values.items():
                self.memory.write(scope, name, text)

        if not self.branching.apply(bind, False):
            self.unread(f"the arguments of `{command.name}`")
        outer, known = state.macro_arguments, len(self.branching.early)
        state.macro_arguments = (
            (*definition.macro_arguments, scope) if is_macro else definition.macro_arguments
        )
        if not is_macro:
            state.scopes.append(scope)
        outcome = self.run(definition.command.body)
        state.macro_arguments, scope.is_closed = outer, True
        if is_macro:
            return outcome
        state.scopes.pop()
        self.branching.rejoin("return", known)
        return outcome if outcome == "error" else None

    def _propagate(self, names: list[str]) -> None:
        for name in names if self.state.scopes[1:] else ():
            self.memory.put(self.state.scopes[-2], name, self.state.scopes[-1].values.get(name, UNDEFINED))

    def _block(self, command: Command) -> Exit:
        given = sections(words_of(self.state, command), "SCOPE_FOR PROPAGATE")
        if "VARIABLES" not in given.get("SCOPE_FOR", ["VARIABLES"]):
            return self.run(command.body)
        self.state.scopes.append(Store(self.state.scopes[-1].values))
        outcome = self.run(command.body)
        self._propagate(given.get("PROPAGATE", []))
        if outcome == "return":
            self._propagate(self._returned)
        self.state.scopes.pop().is_closed = True
        return outcome

    def _return(self, command: Command) -> Exit:
        self._returned = words_of(self.state, command)[1:]
        self._propagate(self._returned)
        return "return"

    def _message(self, command: Command) -> Exit:
        kind = command.arguments[0].raw if command.arguments else ""
        return "error" if kind in ("FATAL_ERROR", "SEND_ERROR") else None
