"""What each global and shared access of a file's kernels costs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import AcceptedLaunch
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.access_setups import Sourced, setups_of
from warpgauge.model import Access, Kernel, Location, MemorySpace
from warpgauge.model.accesses import MEASURED_ARCH
from warpgauge.occupancy.architectures import base_arch
from warpgauge.ptx.accesses.costs import rules_apply_to
from warpgauge.ptx.accesses.identity import Identities
from warpgauge.ptx.accesses.prediction import Prediction, predict
from warpgauge.ptx.accesses.trials import Runner, Setup
from warpgauge.ptx.accesses.waste import with_shares
from warpgauge.ptx.parameters import parameter_slots
from warpgauge.ptx.simulation.flow import Unreadable
from warpgauge.ptx.simulation.program import Program
from warpgauge.toolchain.options import is_debug

_MOST_WORK = 1_500_000  # for one block
_MANY_KERNELS, _MOST_WORK_FOR_MANY = 100, 300_000


def predicted_accesses(
    code: DeviceCode | None,
    kernels: Sequence[Kernel],
    launches: Sequence[AcceptedLaunch],
    text_of: TextOf,
    cache: Cache,
    job: Job,
) -> tuple[Access, ...]:
    """A library's kernels are left out. Of several launches, each line shows the one that is worst for it."""
    if not code or not rules_apply_to(code.arch):
        return ()
    predictor, found = Predictor(code, cache, job), list[Access]()
    for kernel in (k for k in kernels if k.path in code.files and k.mangled_name in code.module.functions):
        count = len(parameter_slots(code.module.functions[kernel.mangled_name].header))
        own = [each for each in launches if each.kernel.mangled_name == kernel.mangled_name]
        rows: dict[object, list[Access]] = {}
        for sourced in setups_of(kernel, count, own, text_of):
            for each in predictor.accesses(kernel, sourced):
                rows.setdefault((each.location, each.space, each.operation), []).append(each)
        found += (max(row, key=lambda each: (each.matters, each.ratio or 0)) for row in rows.values())
    return tuple(found)


class Predictor:
    def __init__(self, code: DeviceCode, cache: Cache, job: Job) -> None:
        self._code, self._cache, self._job, self._own_files = code, cache, job, code.files
        self._most_work = _MOST_WORK if len(code.entries) < _MANY_KERNELS else _MOST_WORK_FOR_MANY

    @cached_property
    def _identities(self) -> Identities:
        return Identities(self._code.module)

    def accesses(self, kernel: Kernel, sourced: Sourced) -> list[Access]:
        self._job.check()
        (ptx, lines), joins = self._identities.of(kernel.mangled_name), not is_debug(self._code.unit.options)
        owners = [(each.path == kernel.path, each.path in self._own_files) for each in lines]
        key = "accesses", ptx, owners, sourced.setup, joins, self._most_work
        known: list[tuple[int, Prediction]] | None = self._cache.get(key, self._job)
        if known is None:
            numbers = {line: number for number, line in enumerate(lines)}
            known = [(numbers[p.access.location], p) for p in self._predicted(kernel, sourced.setup, joins)]
            self._cache.put(key, known, frozenset(), self._job)
        placed = sorted(
            known,
            key=lambda each: (
                lines[each[0]].path,
                lines[each[0]].line,
                each[1].access.space,
                each[1].access.operation,
            ),
        )
        accesses = [
            replace(
                each.access,
                kernel=kernel.name,
                mangled_name=kernel.mangled_name,
                location=lines[number],
                arch=kernel.arch,
                arguments=sourced.setup.arguments,
                assumes=tuple(_assumed(each, sourced, kernel)),
                stride_parameters=tuple(sourced.names[index] for index in each.stride_parameters),
            )
            for number, each in placed
        ]
        return with_shares(accesses, [each.is_reliable for _, each in placed])

    def _predicted(self, kernel: Kernel, setup: Setup, joins: bool) -> list[Prediction]:
        def line_of(places: Sequence[Location]) -> Location | None:
            own = [each for each in places if each.path in self._own_files]
            return next((each for each in own if each.path == kernel.path), own[0] if own else None)

        program, check = Program(self._code.module), self._job.check
        try:
            return predict(
                Runner(program, kernel.mangled_name, setup, line_of, joins, self._most_work, check)
            )
        except Unreadable:
            return []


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
    if guessed := [sourced.names[index] for index in prediction.parameters if arguments[index] is None]:
        listed = " and ".join(filter(None, (", ".join(guessed[:-1]), guessed[-1])))
        yield f"{listed} {'are multiples' if guessed[1:] else 'is a multiple'} of 32"
    if access.space == MemorySpace.GLOBAL:
        yield "pointers are aligned to 32 bytes"
    if prediction.is_partial:
        yield "the part of the kernel that was followed stands for all of it"
    if base_arch(kernel.arch) != MEASURED_ARCH:
        yield f"{kernel.arch} counts as {MEASURED_ARCH} does, where the rules were measured"
