"""Runs one command, or both ways of a condition, where what they read is in doubt."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from warpgauge.project.builds.cmake.language.arguments import words_of
from warpgauge.project.builds.cmake.language.memory import Cause, Changes, Value
from warpgauge.project.builds.cmake.language.state import Handler, State
from warpgauge.project.builds.cmake.language.text import ANYTHING, SOME_PATH, Unreadable

Exit = str | None  # return, break, continue or error; None to go on
Way = Callable[[], Exit]
BAD_ARGUMENTS = (Unreadable, LookupError, ValueError, ArithmeticError)


@dataclass
class _EarlyExit:
    """A way that left. It is merged with the one that went on, once that gets to the same place."""

    kind: str
    start: int
    changes: Changes
    cause: Cause
    is_likely: bool


class Branching:
    def __init__(self, state: State) -> None:
        self._state, self._memory = state, state.memory
        self.early: list[_EarlyExit] = []
        self.depth = 0

    def apply(self, handler: Handler, computes: bool) -> bool:
        """False if the command cannot be read. One that `computes` makes nothing known of what is not."""
        state, memory, start = self._state, self._memory, len(self._memory.log)

        def run() -> bool:
            try:
                handler(state, words_of(state, state.command))
            except BAD_ARGUMENTS:
                return False
            return True

        def attempt() -> tuple[bool, str, Changes]:
            worked = run()
            unknown = memory.read_anything_open() if computes or not worked else ""
            return worked, unknown, memory.undo(start)

        memory.doubts, memory.reads = {}, []
        worked = run()
        if not memory.doubts and not (computes and memory.read_anything_open()):
            return worked
        memory.undo(start)
        combine = computes or any("$<" in each.raw for each in state.command.arguments)
        outcomes = memory.explore(attempt, combine)
        places = [place for _, (_, _, changes) in outcomes for place in changes]
        runs: list[tuple[Cause, Changes]] = []
        combined: Cause | None = None
        for choice, (worked, unknown, changes) in outcomes:
            if unknown or not worked:
                text = SOME_PATH if worked and ANYTHING not in unknown else ANYTHING
                changes = dict.fromkeys(places, Value(text, {}, state.command))
            cause = next(iter(choice), None) or state.cause("")
            if len(choice) > 1:
                cause = combined = combined or cause.anew()
            runs.append((cause, changes))
        if not outcomes[0][1][0] and not places:
            return False
        likeliest = runs[0][1]
        memory.merge_runs(likeliest, runs[1:])
        return True

    def spoil_named_variables(self, cause: Cause) -> None:
        """For a command that cannot be read: any word that looks like a name may be where it writes."""
        try:
            words = words_of(self._state, self._state.command)
        except Unreadable:
            words = [each.raw for each in self._state.command.arguments]
        for word in words:
            if re.fullmatch(r"[A-Za-z_][\w.-]*", word) and word not in self._state.targets:
                self._state.guess(word, self._state.get(word), cause)

    def fork(self, cause: Cause, likely: Way, other: Way) -> Exit:
        memory, start, known = self._memory, len(self._memory.log), len(self.early)
        self.depth += 1
        try:
            second_exit, second = self._tried(other, False)
            first_exit, first = self._tried(likely, True)
        finally:
            self.depth -= 1
        if first_exit == second_exit:
            memory.merge_branches(first, second, cause)
            return first_exit
        # A way that fails builds nothing, so the other one is what counts.
        if "error" in (first_exit, second_exit):
            memory.redo(second if first_exit == "error" else first)
            return second_exit if first_exit == "error" else first_exit
        order = [None, "continue", "break", "return"]
        first_leaves = order.index(first_exit) > order.index(second_exit)
        kind, left = (first_exit, first) if first_leaves else (second_exit, second)
        self.early.insert(known, _EarlyExit(kind or "", start, left, cause, first_leaves))
        memory.redo(second if first_leaves else first)
        return second_exit if first_leaves else first_exit

    def _tried(self, way: Way, is_likely: bool) -> tuple[Exit, Changes]:
        start, known = len(self._memory.log), len(self.early)
        outcome = way()
        for each in self.early[known:]:
            each.is_likely &= is_likely
        return outcome, self._undo(start, self.early[known:])

    def _undo(self, start: int, later: list[_EarlyExit]) -> Changes:
        """Exits taken since `start` are restated from there, as the log after it goes."""
        changes: Changes = {}
        for index in reversed(range(len(later))):
            changes = self._memory.undo(later[index].start) | changes
            before = {(store, key): store.values[key] for store, key, _ in self._memory.log[start:]}
            later[index].changes, later[index].start = before | later[index].changes, start
        return self._memory.undo(start) | changes

    def rejoin(self, kind: str, known: int) -> None:
        """Call this where exits of that kind lead, with the number that were open at the start."""
        for index in reversed(range(known, len(self.early))):
            if self.early[index].kind == kind:
                left = self.early.pop(index)
                went_on = self._undo(left.start, self.early[index:])
                ways = (left.changes, went_on) if left.is_likely else (went_on, left.changes)
                self._memory.merge_branches(*ways, left.cause)
