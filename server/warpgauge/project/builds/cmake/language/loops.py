"""The commands `foreach` and `while`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from warpgauge.project.builds.cmake.commands.lists import loop_rows
from warpgauge.project.builds.cmake.language.arguments import words_of
from warpgauge.project.builds.cmake.language.branching import Exit
from warpgauge.project.builds.cmake.language.interpreter import Interpreter
from warpgauge.project.builds.cmake.language.memory import UNDEFINED, Cause
from warpgauge.project.builds.cmake.language.syntax import Command
from warpgauge.project.builds.cmake.language.text import ANYTHING


def _round(interpreter: Interpreter, command: Command, values: Mapping[str, str]) -> Exit:
    known = len(interpreter.branching.early)
    interpreter.memory.spend()
    for name, text in values.items():
        interpreter.state.set(name, text)
    outcome = interpreter.run(command.body)
    interpreter.branching.rejoin("continue", known)
    return None if outcome == "continue" else outcome


def _foreach(interpreter: Interpreter, command: Command) -> Exit:
    state, known = interpreter.state, len(interpreter.branching.early)
    outcomes = interpreter.memory.explore(lambda: loop_rows(state, words_of(state, command)), False)
    (names, rows), reads = outcomes[0][1], interpreter.memory.reads
    before = {name: state.scopes[-1].values.get(name, UNDEFINED) for name in names}
    likeliest = set(rows)
    doubtful: dict[tuple[str, ...], Cause] = {}
    for choice, (_, others) in outcomes[1:]:
        doubtful |= dict.fromkeys(sorted(likeliest.symmetric_difference(others)), next(iter(choice)))
    outcome: Exit = None
    for row in [*rows, *(row for row in doubtful if row not in likeliest)]:
        interpreter.memory.command, interpreter.memory.reads = command, reads[:32]
        way: Callable[[], Exit] = partial(_round, interpreter, command, dict(zip(names, row, strict=True)))
        if row in doubtful:
            ways = (way, lambda: None) if row in likeliest else (lambda: None, way)
            way = partial(interpreter.branching.fork, doubtful[row].anew(), *ways)
        if outcome := way():
            break
    interpreter.branching.rejoin("break", known)
    for name, value in before.items():
        interpreter.memory.put(state.scopes[-1], name, value)
        if value.text is None and not value.others and not state.is_new("CMP0124"):
            state.set(name, state.get(name) or "")
    return None if outcome == "break" else outcome


def _while(interpreter: Interpreter, command: Command) -> Exit:
    known = len(interpreter.branching.early)
    outcome: Exit = None
    while not outcome:
        holds, cause = interpreter.test(command)
        if cause:
            outcome = interpreter.branching.fork(
                cause, lambda: None, partial(_any_rounds, interpreter, command)
            )
        if cause or not holds:
            break
        outcome = _round(interpreter, command, {})
    interpreter.branching.rejoin("break", known)
    return None if outcome == "break" else outcome


def _any_rounds(interpreter: Interpreter, command: Command) -> Exit:
    """One round shows what the loop writes. It may run any number of times, so that may be anything."""
    start = len(interpreter.memory.log)
    _round(interpreter, command, {})
    for store, key in {(store, key) for store, key, _ in interpreter.memory.log[start:]}:
        interpreter.memory.write(store, key, ANYTHING)
    return None


COMMANDS = {"foreach": _foreach, "while": _while}
