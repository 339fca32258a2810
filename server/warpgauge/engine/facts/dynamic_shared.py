"""Whether a launch gives too little dynamic shared memory, or gives some to a kernel with no use for it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from warpgauge.engine.facts.setups import Sourced
from warpgauge.model.facts import SharedReach
from warpgauge.model.hazards import Hazard, Overrun, Storage
from warpgauge.ptx.hazards.search import Outcome
from warpgauge.ptx.module import Module
from warpgauge.ptx.simulation.interface import Setup

_TRIED_BLOCK = 256
_RUNTIME_FUNCTIONS = {"vprintf", "malloc", "free", "__assertfail"}
_ASKS_FOR_SIZE = re.compile(r"%(?:dynamic|total|aggr)_smem_size")


def probes_for(sourced: Sourced) -> list[Setup]:
    """Two blocks for a launch of any size that gives one byte for each thread."""
    launch = sourced.launch
    if not launch or launch.call.shared_bytes is not None or not launch.call.shared_is_threads:
        return []
    most, probes = min(_TRIED_BLOCK, launch.kernel.max_block), []
    for threads in (most // 2, most) if launch.kernel.uses_dynamic_shared else ():
        x, y, z = (each or threads for each in launch.call.block)
        if threads and x * y * z == threads:
            probes.append(replace(sourced.setup, block=(x, y, z), dynamic_shared_bytes=threads))
    return probes if len(probes) == 2 else []


def shortfall_of(sourced: Sourced, outcomes: Mapping[Setup, Outcome]) -> SharedReach | None:
    if not (probes := probes_for(sourced)):
        return _reach_in(outcomes.get(sourced.setup))
    # The size is open, so the kernel must overrun both blocks, and by an amount that grows with the block.
    reaches = list(filter(None, (_reach_in(outcomes.get(each)) for each in probes)))
    if len(reaches) < len(probes):
        return None
    small, large = (each.reached_bytes - each.given_bytes for each in reaches)
    return reaches[1] if large > small > 0 else None


def _reach_in(outcome: Outcome | None) -> SharedReach | None:
    if not outcome:
        return None
    overruns = [each for each in outcome.hazards if isinstance(each, Overrun) and is_shortfall(each)]
    if outcome.reach or not overruns:
        return outcome.reach
    furthest = max(overruns, key=lambda each: each.end)
    cell, place = furthest.cell, next(iter(furthest.site.places), None)
    return SharedReach(cell.array_bytes or 0, furthest.end, False, (cell.width,), place)


def is_shortfall(hazard: Hazard) -> bool:
    if not isinstance(hazard, Overrun) or hazard.cell.storage != Storage.DYNAMIC_SHARED:
        return False
    return hazard.cell.array_bytes is not None and (hazard.cell.offset or 0) >= 0


def has_no_use(module: Module, name: str) -> bool:
    function = module.functions[name]
    elsewhere = (module.reached(function) & module.externals.keys()) - _RUNTIME_FUNCTIONS
    if elsewhere or module.uses_dynamic_shared(function) or module.calls_indirectly(function):
        return False
    return not any(_ASKS_FOR_SIZE.search(each.body) for each in module.with_callees(function))
