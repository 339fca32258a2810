"""Chooses the blocks and values with which a kernel is run, and keeps only what no guess has caused."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from warpgauge.model import Bounds, Dim3
from warpgauge.model.facts import SharedReach
from warpgauge.model.hazards import AbsentLane, Hazard, Misaligned, Overrun, Race, Unmet, Unwritten, Wrap
from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.hazards.overflows import overflows
from warpgauge.ptx.hazards.runs import Run
from warpgauge.ptx.hazards.suspects import Suspect
from warpgauge.ptx.hazards.trials import FALLING, FEW, FIRST, LARGE, ONES, Guess, Trials
from warpgauge.ptx.simulation.shapes import block_shapes

_LARGEST_BLOCK = 1024
Kinds = tuple[type[Hazard], ...]
Found = dict[object, Hazard]  # by key


@dataclass
class Outcome:
    """Of one kernel under one setup."""

    guessed: tuple[int, ...]  # the parameters that are not known, and feed an address or a branch
    hazards: list[Hazard] = field(default_factory=list)
    reach: SharedReach | None = None  # if it goes beyond the dynamic shared memory that it is given
    is_cut: bool = False  # the work ran out
    lost_order: str | None = None
    has_unknown_address: bool = False
    has_unfollowed_call: bool = False
    doubtful_syncs: int = 0


class Search:
    def __init__(self, trials: Trials, is_optimised: bool) -> None:
        self._trials, self._code, self._is_optimised = trials, trials.code, is_optimised
        self._outcome = Outcome(tuple(dict.fromkeys(each.parameter for each in trials.guessed)))
        self._knows_shape = None not in trials.setup.block

    def outcome(self) -> Outcome:
        x, y, z = self._trials.setup.block
        found = self._with_shape((x, y, z)) if x and y and z else self._with_guessed_shapes()
        return replace(
            self._outcome,
            hazards=list(found.values()),
            doubtful_syncs=self._trials.conditions.doubtful_syncs(),
        )

    def _with_shape(self, shape: Dim3) -> Found:
        trials, code, found = self._trials, self._code, Found()
        # With guessed sizes the last block may have no work, or more than it should.
        last = trials.last if trials.last and not trials.guessed else FIRST
        for index in dict.fromkeys((FIRST, trials.second, last)):
            is_brief = index != FIRST and (self._outcome.is_cut or not code.blocks_differ)
            if not is_brief:
                found |= {each.key: each for each in self._races(shape, index, found)}
            if not is_brief or (code.may_misalign and index == trials.second):
                found |= {each.key: each for each in self._others(shape, index, is_brief, found)}
        if self._knows_shape and trials.last and trials.last != trials.second:
            found |= {each.key: each for each in overflows(trials, shape, trials.last)}
        return found

    def _lead(self, shape: Dim3, index: Dim3) -> tuple[Run, Guess]:
        """The first run whose guesses suit the kernel, and lead to most of its shared accesses."""
        trials, lines, fit = self._trials, self._code.shared_lines, []
        for guess in [*trials.guesses(shape), *[FALLING] * bool(trials.guessed)]:
            run = trials.run(shape, index, guess)
            reached = len(lines & run.watcher.suspects.visits.keys())
            if run.is_fit and (index != FIRST or 2 * reached >= len(lines)):
                return run, guess
            fit += [(reached, run, guess)] if run.is_fit else []
        return max(fit, key=lambda each: each[0], default=(0, trials.run(shape, index, LARGE), LARGE))[1:]

    def _races(self, shape: Dim3, index: Dim3, known: Found) -> list[Hazard]:
        trials = self._trials
        lead, guess = self._lead(shape, index)
        self._note(lead)
        if trials.guessed and not lead.is_fit:
            self._outcome.lost_order = (
                self._outcome.lost_order or "it leaves its arrays with the values tried"
            )
            return []

        def holds(suspect: Suspect) -> bool:
            """A barrier is missing whatever the sizes, but a wrong size can make regions overlap."""
            # A debug build passes integers through memory, so more conditions look like data than are.
            if isinstance(suspect.hazard, Race) and not (suspect.hazard.is_certain or self._is_optimised):
                return False
            guesses = trials.guesses(shape) if suspect.cells or trials.is_fed_by_guesses(suspect) else []
            if suspect.cells and any(map(trials.conditions.is_counted, suspect.accesses)):
                guesses.append(FEW)
            others = (trials.run(shape, index, each) for each in guesses)
            return all(
                suspect.hazard.key in run.suspects
                for run in others
                if run.is_fit and run.has_reached(suspect)
            )

        return trials.hazards(lead, filter(holds, _new(lead, (Race,), known)), guess)

    def _kinds_in(self, index: Dim3) -> Kinds:
        """A block that a right grid would lack has no work, and leaves its cells unwritten."""
        if not self._knows_shape:
            return (Misaligned,)
        is_sure_to_work = index == FIRST or (self._trials.last and not self._trials.guessed)
        return Misaligned, Overrun, Wrap, *((Unwritten, Unmet, AbsentLane) if is_sure_to_work else ())

    def _others(self, shape: Dim3, index: Dim3, is_brief: bool, known: Found) -> Iterator[Hazard]:
        """These can come from a wrong size alone."""
        trials, kinds = self._trials, self._kinds_in(index)
        large = trials.run(shape, index, LARGE, is_brief)
        suspects = _new(large, kinds, known)
        if not trials.unknown:
            self._note_reach(large, counts=self._knows_shape)
            yield from trials.hazards(large, suspects, None)
            return
        if not suspects and (not self._knows_shape or (large.is_fit and not large.reach)):
            return
        plain = trials.run(shape, index, None, is_brief)
        self._note_reach(plain, counts=self._knows_shape)
        sure = {each.hazard.key: each for each in _new(plain, kinds, known) if each.is_certain}
        yield from trials.hazards(plain, sure.values(), None)

        def holds(suspect: Suspect) -> bool:
            """Guesses may let a block pass `i < n`, and may do no more."""
            if suspect.hazard.key in sure or not suspect.is_early or trials.is_fed_by_guesses(suspect):
                return False
            if plain.may_write(suspect):
                return False
            guesses = [*trials.guesses(shape), ONES] if trials.guessed else []
            others = (trials.run(shape, index, guess, is_brief) for guess in guesses)
            return all(suspect.hazard.key in run.suspects for run in others if run.has_reached(suspect))

        yield from trials.hazards(large, filter(holds, suspects), LARGE)

    def _with_guessed_shapes(self) -> Found:
        trials, code, known = self._trials, self._code, self._trials.setup.block
        shapes = block_shapes(known, code.text, telling_bound(code.function.bounds))
        shapes = [each for each in shapes if each != (WARP_SIZE, 1, 1) or not code.expects_warps] or shapes
        if "%tid" not in code.text:  # it may be meant for one thread
            shapes = [(1, 1, 1)]
        found, tried, may_overrun = Found(), list[Dim3](), False
        for shape in shapes:
            run, _ = self._lead(shape, FIRST)
            may_overrun |= not run.is_fit or bool(run.reach)
            # In a block of the wrong width, rows overlap.
            if not run.is_fit or (shape[1] > 1 and known[0] is None and run.watcher.races.has_collision):
                continue
            own = self._with_shape(shape)
            found = {key: each for key, each in found.items() if key in own} if tried else own
            tried.append(shape)
            if not found:
                break
        found = {key: replace(each, shapes=tuple(tried)) for key, each in found.items()}
        if may_overrun:  # the first thread along an unknown axis is certain to exist
            run = trials.run(known, FIRST, None)
            self._note_reach(run, counts=True)
            overruns = (each for each in _new(run, (Overrun,), {}) if each.is_certain)
            found |= {each.key: each for each in trials.hazards(run, overruns, None)}
        return found

    def _note(self, run: Run) -> None:
        outcome, order = self._outcome, run.watcher.order
        outcome.is_cut |= run.is_cut
        outcome.has_unknown_address |= run.watcher.has_unknown_address
        outcome.has_unfollowed_call |= not (run.is_finished or run.is_cut or run.has_trapped)
        lost = "an assertion fails with the values tried" if run.has_trapped else order.lost
        outcome.lost_order = outcome.lost_order or lost

    def _note_reach(self, run: Run, counts: bool) -> None:
        reaches = [each for each in (self._outcome.reach, run.reach) if each]
        if reaches and counts:
            furthest = max(reaches, key=lambda each: each.reached_bytes)
            self._outcome.reach = replace(furthest, is_whole=all(each.is_whole for each in reaches))


def telling_bound(bounds: Bounds) -> int | None:
    """A bound of 1024 only says that any block may launch."""
    return bounds.max_threads if bounds.max_threads != _LARGEST_BLOCK else None


def _new(run: Run, kinds: Kinds, known: Found) -> list[Suspect]:
    return [each for key, each in run.suspects.items() if isinstance(each.hazard, kinds) and key not in known]
