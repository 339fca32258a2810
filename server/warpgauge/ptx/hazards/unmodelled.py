"""The ways of ordering shared accesses that the simulation does not follow."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from warpgauge.ptx.hazards.code import KernelCode, is_block_barrier
from warpgauge.ptx.hazards.origins import Origins
from warpgauge.ptx.instructions import Operation
from warpgauge.ptx.simulation.addresses import Space
from warpgauge.ptx.simulation.steps import Kind, Step

_BY_OPCODE = {
    "mbarrier.": "mbarrier",
    ".async.bulk": "bulk copies",
    "wgmma.": "wgmma",
    "tcgen05.": "tensor memory",
    "mapa.": "the shared memory of a cluster",
}
_POLLING_LOAD = re.compile(r"ld\.(?:volatile|acquire|relaxed)")
_ORDERING = re.compile(r"\.(?:exch|acq|release)")


def unmodelled_in(code: KernelCode) -> str | None:
    text = code.text
    if named := next((name for opcode, name in _BY_OPCODE.items() if opcode in text), None):
        return named
    if not code.uses_shared or not ("atom." in text or _POLLING_LOAD.search(text)):
        return None
    has_fence = "membar." in text or "fence." in text
    waits = any(_takes_a_lock(each, has_fence) or _polls(each) for each in map(code.origins, code.routines))
    # A debug build calls a function for each atomic, and branches on the result in its caller.
    called = (
        each for routine in code.routines[1:] for each in routine.code if each.opcode.startswith("atom")
    )
    waits |= any(has_fence or ".cas" in each.opcode or _ORDERING.search(each.opcode) for each in called)
    return "flags or locks in shared memory" if waits else None


def _takes_a_lock(origins: Origins, has_fence: bool) -> bool:
    """A compare-and-swap of computed values is an atomic of the user's own making, and no lock."""
    guards = (block.last.guard for block in origins.routine.blocks if block.last)
    return any(
        has_fence
        or _ORDERING.search(each.opcode)
        or (".cas" in each.opcode and origins.constant_in(each.arguments[2]) is not None)
        for each in _deciding(origins, guards)
        if each.opcode.startswith("atom")
    )


def _polls(origins: Origins) -> bool:
    """Whether a loop with no barrier ends on what other threads do meanwhile."""
    for loop in (
        each for each in origins.routine.loops.values() if not any(map(is_block_barrier, each.events))
    ):
        has_atomic = any(
            each.operation.opcode.startswith(("atom.shared", "red.shared")) for each in loop.events
        )
        for each in _deciding(origins, (name for test in loop.tests for name in test.results)):
            if _POLLING_LOAD.match(each.opcode) or (has_atomic and ".cas" not in each.opcode):
                return True
    return False


def _deciding(origins: Origins, guards: Iterable[str]) -> Iterator[Operation]:
    return (step.operation for step in origins.steps_behind(*guards) if _may_be_shared(step))


def _may_be_shared(step: Step) -> bool:
    """A generic access at the scope of the whole GPU, as in a grid's barrier, is for global memory."""
    is_generic = step.space == Space.GENERIC and not re.search(r"\.(?:gpu|sys)\b", step.operation.opcode)
    return step.kind == Kind.MEMORY and (step.space == Space.SHARED or is_generic)
