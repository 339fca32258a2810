"""What each global and shared access of a file's kernels costs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from warpgauge.base.cache import Cache, digest
from warpgauge.base.jobs import Job
from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import AcceptedLaunch
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.access_setups import Sourced, setups_of
from warpgauge.engine.facts.gaps import as_one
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
from warpgauge.ptx.accesses.identity import identity
from warpgauge.ptx.accesses.prediction import Prediction
from warpgauge.ptx.accesses.task import Outcome, Task
from warpgauge.ptx.accesses.waste import with_shares
from warpgauge.ptx.parameters import parameter_slots
from warpgauge.toolchain.options import is_debug

_MOST_WORK = 1_500_000  # for one block
_MANY_KERNELS, _MOST_WORK_FOR_MANY = 100, 300_000
_MOST_SETUPS_IN_A_BATCH = 24  # unless one kernel has more


@dataclass(frozen=True)
class _Wanted:
    kernel: Kernel
    setups: Sequence[Sourced]


@dataclass(frozen=True)
class _Simulated:
    outcomes: list[Outcome]
    lines: list[Location]  # those of the kernel's PTX, in order, where they were when it was simulated

    def moved_to(self, lines: list[Location]) -> list[Outcome]:
        if lines == self.lines:
            return self.outcomes
        now = dict(zip(self.lines, lines, strict=True))

        def moved(prediction: Prediction) -> Prediction:
            access = replace(prediction.access, location=now[prediction.access.location])
            return replace(prediction, access=access)

        return [(list(map(moved, predictions)), effort) for predictions, effort in self.outcomes]


@dataclass(frozen=True)
class _Identified:
    task: Task
    key: str  # tasks with the same key have the same outcomes, apart from their lines
    lines: list[Location]
    definition: tuple[str, int | None]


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
    launches_by_kernel: dict[str, list[AcceptedLaunch]] = {}
    for launch in launches:
        launches_by_kernel.setdefault(launch.kernel.mangled_name, []).append(launch)
    own_files, functions, wanted = code.files, code.module.functions, list[_Wanted]()
    for kernel in (k for k in kernels if k.path in own_files and k.mangled_name in functions):
        job.check()
        count = len(parameter_slots(functions[kernel.mangled_name].header))
        own_launches = launches_by_kernel.get(kernel.mangled_name, [])
        wanted.append(_Wanted(kernel, setups_of(kernel, count, own_launches, text_of)))
    accesses, gaps = list[Access](), list[StepFailure]()
    for one, outcomes in zip(wanted, _outcomes(code, wanted, cache, job), strict=True):
        job.check()
        worst, gap = _worst_accesses(one.kernel, one.setups, outcomes)
        accesses += worst
        gaps += [gap] if gap else []
    return Accesses(tuple(accesses), as_one(gaps))


def accesses_under(
    sourced: Sourced, kernel: Kernel, code: DeviceCode, cache: Cache, job: Job
) -> list[Access]:
    (outcomes,) = _outcomes(code, [_Wanted(kernel, [sourced])], cache, job)
    return _accesses(kernel, sourced, outcomes[0][0])


def _outcomes(code: DeviceCode, wanted: Sequence[_Wanted], cache: Cache, job: Job) -> Iterator[list[Outcome]]:
    """In order. Kernels that differ only in name and place are simulated once."""
    kernels = list(_identified(code, wanted, job))
    by_key = _cached_or_simulated({kernel.key: kernel for kernel in kernels}.values(), cache, job)
    return (by_key[kernel.key].moved_to(kernel.lines) for kernel in kernels)


def _identified(code: DeviceCode, wanted: Sequence[_Wanted], job: Job) -> Iterator[_Identified]:
    own_files, joins = code.files, not is_debug(code.unit.options)
    most_work = _MOST_WORK if len(code.entries) < _MANY_KERNELS else _MOST_WORK_FOR_MANY
    for one in wanted:
        job.check()
        kernel, setups = one.kernel, tuple(sourced.setup for sourced in one.setups)
        part = code.module.part_for(kernel.mangled_name)
        ptx, lines = identity(part, kernel.mangled_name)
        owners = [(line.path == kernel.path, line.path in own_files) for line in lines]
        task = Task(part, kernel.mangled_name, kernel.path, own_files, setups, joins, most_work)
        key = digest(ptx, owners, setups, joins, most_work)
        yield _Identified(task, key, lines, (kernel.path, kernel.line))


def _cached_or_simulated(kernels: Iterable[_Identified], cache: Cache, job: Job) -> dict[str, _Simulated]:
    """By key. A batch is cached by its kernels' own PTX, so an edit elsewhere leaves it valid."""
    by_key: dict[str, _Simulated] = {}
    missing = []
    for batch in _in_batches(kernels):
        if cached := cache.get(_key_of(batch), job):
            by_key.update(cached)
        else:
            missing.append(batch)
    results = simulated([[kernel.task for kernel in batch] for batch in missing], job)
    for result, batch in zip(results, missing, strict=True):
        entry = {k.key: _Simulated(outcomes, k.lines) for k, outcomes in zip(batch, result, strict=True)}
        cache.put(_key_of(batch), entry, frozenset(), job)
        by_key.update(entry)
    return by_key


def _key_of(batch: Sequence[_Identified]) -> object:
    return "accesses", [kernel.key for kernel in batch]


def _in_batches(kernels: Iterable[_Identified]) -> Iterator[list[_Identified]]:
    """The instances of a template go together, since an edit mostly changes all of them or none."""
    by_definition: dict[object, list[_Identified]] = {}
    for kernel in kernels:
        by_definition.setdefault(kernel.definition, []).append(kernel)
    for instances in by_definition.values():
        size = max(_MOST_SETUPS_IN_A_BATCH // max(len(instance.task.setups) for instance in instances), 1)
        yield from (instances[first : first + size] for first in range(0, len(instances), size))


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
    x, y, z = access.block
    shape = "×".join(map(str, (x, y, z) if z != 1 else (x, y) if y != 1 else (x,)))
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
