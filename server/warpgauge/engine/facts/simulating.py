"""Simulates kernels: from the cache, in this process, or in workers if they would take long."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Generic

from warpgauge.base.cache import Cache, digest
from warpgauge.base.jobs import Job
from warpgauge.base.parallel import in_workers
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import Kernel, Location, WarpgaugeError
from warpgauge.ptx.simulation.identity import identity
from warpgauge.ptx.simulation.interface import Setup
from warpgauge.ptx.simulation.task import KernelTask, Result
from warpgauge.ptx.simulation.values import forget_all
from warpgauge.toolchain.options import is_debug

# Workers take about a third of a second to start.
_SECONDS_WORTH_WORKERS = 1.0
_SECONDS_TO_ESTIMATE_FROM = 0.15
_MANY_KERNELS, _LESS_WORK_FOR_MANY = 100, 5
_MOST_SETUPS_IN_A_BATCH = 24  # unless one kernel has more
Wanted = tuple[Kernel, tuple[Setup, ...]]


@dataclass(frozen=True)
class _Identified(Generic[Result]):
    task: KernelTask[Result]
    key: str  # tasks with the same key have the same result, apart from its lines
    lines: list[Location]  # those of the kernel's PTX, in order
    definition: tuple[str, int | None]


def simulated(
    kind: type[KernelTask[Result]],
    most_work: int,
    code: DeviceCode,
    wanted: Iterable[Wanted],
    cache: Cache,
    job: Job,
) -> Iterator[Result]:
    """In order. Kernels that differ only in name and place are simulated once."""
    most_work //= _LESS_WORK_FOR_MANY if len(code.entries) >= _MANY_KERNELS else 1
    own_files, is_optimised = code.files, not is_debug(code.unit.options)
    kernels = list[_Identified[Result]]()
    for kernel, setups in wanted:
        job.check()
        part = code.module.part_for(kernel.mangled_name)
        ptx, lines = identity(part, kernel.mangled_name)
        owners = [(line.path == kernel.path, line.path in own_files) for line in lines]
        task = kind(part, kernel.mangled_name, kernel.path, own_files, setups, is_optimised, most_work)
        key = digest(kind.__module__, ptx, owners, setups, is_optimised, most_work)
        kernels.append(_Identified(task, key, lines, (kernel.path, kernel.line)))
    by_key = _cached_or_run({kernel.key: kernel for kernel in kernels}.values(), cache, job)
    for each in kernels:
        result, lines = by_key[each.key]
        yield result if lines == each.lines else kind.moved(result, dict(zip(lines, each.lines, strict=True)))


def _cached_or_run(
    kernels: Iterable[_Identified[Result]], cache: Cache, job: Job
) -> dict[str, tuple[Result, list[Location]]]:
    """By key. A batch is cached by its kernels' own PTX, so an edit elsewhere leaves it valid."""
    by_key: dict[str, tuple[Result, list[Location]]] = {}
    missing = []
    for batch in _in_batches(kernels):
        if cached := cache.get(_key_of(batch), job):
            by_key.update(cached)
        else:
            missing.append(batch)
    for results, batch in zip(
        _run([[k.task for k in batch] for batch in missing], job), missing, strict=True
    ):
        entry = {kernel.key: (result, kernel.lines) for kernel, result in zip(batch, results, strict=True)}
        cache.put(_key_of(batch), entry, frozenset(), job)
        by_key.update(entry)
    return by_key


def _key_of(batch: Sequence[_Identified[Result]]) -> object:
    return "simulation", [kernel.key for kernel in batch]


def _in_batches(kernels: Iterable[_Identified[Result]]) -> Iterator[list[_Identified[Result]]]:
    """The instances of a template go together, since an edit mostly changes all of them or none."""
    by_definition: dict[object, list[_Identified[Result]]] = {}
    for kernel in kernels:
        by_definition.setdefault(kernel.definition, []).append(kernel)
    for instances in by_definition.values():
        size = max(_MOST_SETUPS_IN_A_BATCH // max(len(instance.task.setups) for instance in instances), 1)
        yield from (instances[first : first + size] for first in range(0, len(instances), size))


def _run(batches: Sequence[Sequence[KernelTask[Result]]], job: Job) -> Iterator[list[Result]]:
    started, size_done, size_left = time.thread_time(), 0, sum(map(_size, batches))
    try:
        for number, batch in enumerate(batches):
            seconds = time.thread_time() - started
            if (
                seconds > _SECONDS_TO_ESTIMATE_FROM
                and seconds * size_left > _SECONDS_WORTH_WORKERS * size_done
            ):
                yield from _spread(batches[number:], job)
                return
            yield _results(job, batch)
            size_done, size_left = size_done + _size(batch), size_left - _size(batch)
    finally:
        forget_all()


def _spread(batches: Sequence[Sequence[KernelTask[Result]]], job: Job) -> Iterator[list[Result]]:
    """Once a worker dies, the rest runs here: a program that imports us may be unable to start any."""
    done = 0
    with closing(in_workers(batches, _results, job)) as results:
        for result in results:
            if isinstance(result, WarpgaugeError):
                break
            yield result
            done += 1
    yield from (_results(job, batch) for batch in batches[done:])


def _size(batch: Sequence[KernelTask[Result]]) -> int:
    return sum(len(task.module.functions[task.mangled_name].body) * len(task.setups) for task in batch)


def _results(job: Job, batch: Sequence[KernelTask[Result]]) -> list[Result]:
    return [task.result(job.check) for task in batch]
