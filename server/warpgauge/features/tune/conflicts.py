"""What a kernel's shared accesses cost with and without a proposal, in the block that had its conflicts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.accesses import accesses_under
from warpgauge.engine.facts.setups import Sourced
from warpgauge.model import Access, Kernel, MeasuredOption, MemorySpace
from warpgauge.model.accesses import BANK_BYTES, ratio_text
from warpgauge.ptx.simulation.interface import Setup

_GONE_BELOW = 1.5


def shared_accesses(
    conflict: Access, kernel: Kernel, code: DeviceCode, cache: Cache, job: Job
) -> list[Access]:
    """A guessed block may follow an array's size, so the block and arguments are those of `conflict`."""
    setup = Setup(conflict.block, arguments=conflict.arguments)
    found = accesses_under(Sourced(setup, ("",) * len(conflict.arguments)), kernel, code, cache, job)
    return [each for each in found if each.space == MemorySpace.SHARED]


def misaligned(before: Iterable[Access], after: Iterable[Access], alignment: int = 16) -> str | None:
    """The simulation gives a misaligned access no ratio. Where it never had one, only its width tells."""
    known = {_row(each) for each in before if each.ratio}
    for each in (each for each in after if each.space == MemorySpace.SHARED and each.ratio is None):
        is_wide = (each.width or 0) > BANK_BYTES and alignment % (each.width or 1)
        if is_wide or _row(each) in known:
            return f"{_named(each)} would be misaligned, or its cost unknown"
    return None


def costly(accesses: Sequence[Access]) -> Access | None:
    return next((each for each in accesses if (each.ratio or 0) >= _GONE_BELOW), None)


def conflict_left(
    option: MeasuredOption, code: DeviceCode, own: DeviceCode, cache: Cache, job: Job
) -> str | None:
    """For a proposal that claims to leave no conflict. `code` is compiled with it, and `own` without."""
    conflict = option.proposal.conflicts[0]
    before = shared_accesses(conflict, option.proposal.instances[0], own, cache, job)
    after = shared_accesses(conflict, option.instances[0], code, cache, job)
    if left := costly(after):
        return f"{_named(left)} would take {ratio_text(left.ratio or 0)}× the wavefronts that it needs"
    return misaligned(before, after)


def _row(access: Access) -> object:
    return access.mangled_name, access.arch, access.location, access.space, access.operation


def _named(access: Access) -> str:
    return f"the {access.operation} on line {access.location.line}"
