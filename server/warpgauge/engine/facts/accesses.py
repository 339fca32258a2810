"""What each global and shared access of a file's kernels costs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import AcceptedLaunch
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.gaps import as_one
from warpgauge.engine.facts.setups import Sourced, in_turns, setups_by_kernel, shape_text
from warpgauge.engine.facts.simulating import simulated
from warpgauge.model import (
    Access,
    Kernel,
    Location,
    MemorySpace,
    Step,
    StepFailure,
    WhyUnknown,
)
from warpgauge.model.accesses import MEASURED_ARCH
from warpgauge.model.facts import Accesses
from warpgauge.occupancy.architectures import base_arch
from warpgauge.ptx.accesses.costs import rules_apply_to
from warpgauge.ptx.accesses.prediction import Prediction
from warpgauge.ptx.accesses.task import Outcome, Task
from warpgauge.ptx.accesses.waste import with_shares

_MOST_WORK = 1_500_000  # for one block


def predicted_accesses(
    code: DeviceCode | None,
    kernels: Sequence[Kernel],
    launches: Sequence[AcceptedLaunch],
    text_of: TextOf,
    cache: Cache,
    job: Job,
) -> Accesses:
    """A library's kernels are left out. Of several launches, each line shows the one that is worst for it."""
    if not code or not rules_apply_to(code.arch):
        return Accesses()
    wanted = [
        (kernel, _most_telling(setups))
        for kernel, setups in setups_by_kernel(code, kernels, launches, text_of)
    ]
    tasks = ((kernel, tuple(each.setup for each in setups)) for kernel, setups in wanted)
    accesses, gaps = list[Access](), list[StepFailure]()
    for (kernel, setups), outcomes in zip(
        wanted, simulated(Task, _MOST_WORK, code, tasks, cache, job), strict=True
    ):
        job.check()
        worst, gap = _worst_accesses(kernel, setups, outcomes)
        accesses += worst
        gaps += [gap] if gap else []
    return Accesses(tuple(accesses), as_one(gaps))


def accesses_under(
    sourced: Sourced, kernel: Kernel, code: DeviceCode, cache: Cache, job: Job
) -> list[Access]:
    (outcomes,) = simulated(Task, _MOST_WORK, code, [(kernel, (sourced.setup,))], cache, job)
    return _accesses(kernel, sourced, outcomes[0][0])


def _most_telling(setups: Sequence[Sourced]) -> list[Sourced]:
    """Those whose blocks are best known."""
    least = min(each.setup.block.count(None) for each in setups)
    return in_turns(
        [each for each in setups if each.setup.block.count(None) == least], lambda setup: setup.arguments
    )


def _worst_accesses(
    kernel: Kernel, setups: Sequence[Sourced], outcomes: Sequence[Outcome]
) -> tuple[list[Access], StepFailure | None]:
    """With what was left out, if the work ran out."""
    rows = dict[object, Access]()
    cut_off = set[object]()  # the rows that were not reached for lack of work, with any of the setups
    for sourced, (predictions, effort) in zip(setups, outcomes, strict=False):
        for access in _accesses(kernel, sourced, predictions):
            row = access.location, access.space, access.operation
            rows[row] = max(rows.get(row, access), access, key=_weight)
            if effort.met_a_limit and access.unknown == WhyUnknown.BOUND:
                cut_off.add(row)
    unreached = [access.location for row, access in rows.items() if row in cut_off and not access.matters]
    gap = None
    if len(outcomes) < len(setups):
        tried = f"{len(outcomes)} of its {len(setups)} blocks and arguments"
        gap = _gap(kernel, f"{kernel.label} was tried with {tried}")
    elif unreached:
        gap = _gap(kernel, f"{kernel.label} is too long to follow to this line", unreached[0])
    return list(rows.values()), gap


def _gap(kernel: Kernel, cause: str, place: Location | None = None) -> StepFailure:
    return StepFailure(Step.SIMULATION, cause, False, place or Location(kernel.path, kernel.line or 1))


def _weight(access: Access) -> tuple[bool, float, bool]:
    return access.matters, access.ratio or 0, access.unknown != WhyUnknown.BOUND


def _accesses(kernel: Kernel, sourced: Sourced, predictions: Sequence[Prediction]) -> list[Access]:
    def place(prediction: Prediction) -> tuple[str, int, str, str]:
        access = prediction.access
        return access.location.path, access.location.line, access.space, access.operation

    in_order = sorted(predictions, key=place)
    accesses = [
        replace(
            prediction.access,
            kernel=kernel.name,
            kernel_label=kernel.label,
            mangled_name=kernel.mangled_name,
            arch=kernel.arch,
            arguments=sourced.setup.arguments,
            assumes=tuple(_assumed(prediction, sourced, kernel)),
            stride_parameters=tuple(sourced.names[index] for index in prediction.stride_parameters),
        )
        for prediction in in_order
    ]
    return with_shares(accesses, [prediction.is_reliable for prediction in in_order])


def _assumed(prediction: Prediction, sourced: Sourced, kernel: Kernel) -> Iterator[str]:
    access, arguments = prediction.access, sourced.setup.arguments
    shape = shape_text(access.block)
    if not access.block_is_guessed:
        yield f"block {shape}, from {sourced.block_from}"
    else:
        yield f"block {shape}, guessed" + (" from the launch bounds" if kernel.bounds.max_threads else "")
    if access.ratio is None:
        return
    for index in prediction.parameters:
        if arguments[index] is not None:
            origin = sourced.arguments_from.get(index, "its caller")
            yield f"{sourced.names[index]} is {arguments[index]}, from {origin}"
    # The finding itself says what it takes a stride to be.
    unknown = (index for index in prediction.parameters if arguments[index] is None)
    if guessed := [sourced.names[index] for index in unknown if index not in prediction.stride_parameters]:
        listed = " and ".join(filter(None, (", ".join(guessed[:-1]), guessed[-1])))
        yield f"{listed} {'are multiples' if guessed[1:] else 'is a multiple'} of 32"
    if access.space == MemorySpace.GLOBAL:
        yield "pointers are aligned to 32 bytes"
    if prediction.is_partial:
        yield "the part of the kernel that was followed stands for all of it"
    if base_arch(kernel.arch) != MEASURED_ARCH:
        yield f"{kernel.arch} counts as {MEASURED_ARCH} does, where the rules were measured"
