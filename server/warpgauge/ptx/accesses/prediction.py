"""A kernel's accesses line by line. A line has a ratio only where all the trials that reach it agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from warpgauge.model import Access, Dim3, MemorySpace, WarpSample, WhyUnknown
from warpgauge.model.accesses import COSTLY_RATIO
from warpgauge.ptx.accesses.patterns import sample_of
from warpgauge.ptx.accesses.sites import Row
from warpgauge.ptx.accesses.tally import Total
from warpgauge.ptx.accesses.trials import Runner, Trial
from warpgauge.ptx.simulation.inputs import LOADED, Slot
from warpgauge.ptx.simulation.shapes import block_shapes
from warpgauge.ptx.simulation.values import remembered

_AGREEMENT = 1.1
_OF_DATA = (WhyUnknown.DATA, WhyUnknown.CONDITION)


@dataclass(frozen=True)
class Prediction:
    """An access without names, words or its share of the waste. Parameters are given by their index."""

    access: Access
    is_reliable: bool = True  # enough to warn of it
    is_partial: bool = False  # only the start of the kernel was followed
    parameters: tuple[int, ...] = ()  # the scalars that its address is computed from
    stride_parameters: tuple[int, ...] = ()


def predict(runner: Runner) -> list[Prediction]:
    if not runner.sites:
        return []
    shapes = block_shapes(runner.setup.block, runner.code, runner.function.bounds.max_threads)
    tried = ((shape, runner.trials(shape)) for shape in shapes)
    first = next(tried)
    fitting = (each for each in tried if not _overruns(each[1]))
    shape, trials = next(fitting, first) if _overruns(first[1]) else first
    found = _predictions(runner, shape, trials)
    # Only a block's width changes which threads share a warp. A warning must hold for a second guess of it.
    is_costly = any((each.access.ratio or 0) >= COSTLY_RATIO for each in found)
    if shape[1] > 1 and is_costly and (other := next(fitting, None)):
        again = {
            _row(e.access) for e in _predictions(runner, *other) if (e.access.ratio or 0) >= COSTLY_RATIO
        }
        return [each if _row(each.access) in again else replace(each, is_reliable=False) for each in found]
    return found


def _row(access: Access) -> Row:
    return access.location, access.space, access.operation


def _overruns(trials: Sequence[Trial]) -> bool:
    return all(each.overruns for each in trials)


def _predictions(runner: Runner, block: Dim3, trials: Sequence[Trial]) -> list[Prediction]:
    widths, operations, listed = dict[Row, int](), dict[Row, set[int]](), set[Row]()
    for (operation, _), site in runner.sites.items():
        for row in site.rows:
            widths[row] = max(widths.get(row, 0), site.width or 0)
            operations.setdefault(row, set()).add(operation)
            listed |= {row} if site.is_certain or any(row in each.totals for each in trials) else set()
    with_data = _trials_with_data(runner, block, trials)
    is_finished, found = all(each.is_finished for each in trials), []
    for row in sorted(widths, key=lambda each: (each[0].path, each[0].line, *each[1:])):
        access = Access("", "", row[0], "", *row[1:], width=widths[row] or None, block=block)
        access = replace(access, block_is_guessed=None in runner.setup.block)
        slots = [each for each in runner.slots if not each.is_pointer and each.feeds & operations[row]]
        prediction = _agreed(
            runner, access, slots, [each for each in trials if row in each.totals], len(trials)
        )
        if prediction.access.unknown in _OF_DATA and (again := [e for e in with_data if row in e.totals])[1:]:
            whatever_the_data = _agreed(runner, access, slots, again, len(with_data))
            prediction = whatever_the_data if whatever_the_data.access.ratio else prediction
        if prediction.access.unknown == WhyUnknown.NOT_REACHED and not is_finished:
            prediction = Prediction(replace(access, unknown=WhyUnknown.BOUND))
        if row in listed:
            found.append(replace(prediction, is_partial=not is_finished))
    return found


def _trials_with_data(runner: Runner, block: Dim3, trials: Sequence[Trial]) -> list[Trial]:
    """A number that a whole warp loads often moves all its lanes alike, as the row of a table does."""
    if not any(total.unknown in _OF_DATA for each in trials for total in each.totals.values()):
        return []
    found = [runner.trial(block, len(LOADED) - 1, with_data=True)]
    others = range(len(LOADED) - 1) if found[0].reads_data else ()
    return [*found, *(runner.trial(block, number, with_data=True) for number in others)]


def _agreed(
    runner: Runner, access: Access, slots: Sequence[Slot], trials: Sequence[Trial], of: int
) -> Prediction:
    """`trials` are those that reach the access, `of` so many."""
    if not trials:
        return Prediction(replace(access, unknown=WhyUnknown.NOT_REACHED))
    totals, whole = [each.totals[_row(access)] for each in trials], Total()
    for each in totals:
        whole.add(each, 1 / of)
    requests, actual, ideal = (max(round(each), 1) for each in (whole.requests, whole.actual, whole.ideal))
    access = replace(access, requests=requests, actual=actual, ideal=ideal)
    ratios, samples = [each.actual / each.ideal for each in totals], [_sample(each) for each in totals]
    guessed = [each for each in slots if each in runner.guessed]
    striding = _striding(guessed, trials, samples) if min(ratios) > _AGREEMENT else ()
    unknown = whole.unknown
    if unknown == WhyUnknown.DATA and guessed and not all(each.unknown for each in totals):
        unknown = WhyUnknown.GUESSES
    # Banks go by a pitch's remainder, which is just what a guess cannot tell.
    if max(ratios) > _AGREEMENT * min(ratios) or (striding and access.space == MemorySpace.SHARED):
        unknown = unknown or WhyUnknown.GUESSES
    if unknown:
        return Prediction(replace(access, unknown=unknown, actual=ideal))
    if len({each.stride for each in samples if each}) == 1 and _is_strided(samples[0]) and trials[1:]:
        striding = ()  # they move only its rows, and it is costly within a row
    arrays = {runner.array_at(each) for each in whole.addresses}
    symbol = arrays.pop() if len(arrays) == 1 else None
    array = runner.program.static_shared[symbol].name if symbol else None
    access = replace(access, ratio=round(whole.actual / whole.ideal, 3), sample=_sample(whole), array=array)
    parameters = tuple(dict.fromkeys(each.parameter for each in slots))
    return Prediction(access, whole.is_reliable, False, parameters, striding)


def _sample(total: Total) -> WarpSample | None:
    if not total.sample:
        return None
    site, cost = total.sample
    assert cost.worst
    actual, ideal, warp = cost.worst
    return remembered(sample_of, warp, site.width or 1, actual, ideal)


def _striding(
    guessed: Sequence[Slot], trials: Sequence[Trial], samples: Sequence[WarpSample | None]
) -> tuple[int, ...]:
    """The parameters whose guesses set the distance between lanes."""
    gaps = [_widest_gap(each) for each in samples if each]
    if len(gaps) > 1 and len(set(gaps)) == 1:
        return ()
    in_step = [
        slot
        for slot in guessed
        if len({round(gap / (trial.values[slot] or 1)) for gap, trial in zip(gaps, trials, strict=False)})
        == 1
    ]
    return tuple(dict.fromkeys(each.parameter for each in in_step or guessed))


def _is_strided(sample: WarpSample | None) -> bool:
    return bool(sample and abs(sample.stride or 0) > sample.width)


def _widest_gap(sample: WarpSample) -> int:
    if sample.stride is not None:
        return max(abs(sample.stride), abs(sample.row_stride or 0))
    active = [each for each in sample.addresses if each is not None]
    return max(active) - min(active)
