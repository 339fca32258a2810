"""Each kernel's hazards with the values that they rest on, and what could not be checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import AcceptedLaunch
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.dynamic_shared import has_no_use, is_shortfall, probes_for, shortfall_of
from warpgauge.engine.facts.setups import Sourced, in_turns, setups_by_kernel, shape_text
from warpgauge.engine.facts.simulating import simulated
from warpgauge.model import CaveatKind, Kernel
from warpgauge.model.facts import Hazards, KernelHazard, LaunchCall, LaunchForm, SharedReach
from warpgauge.model.hazards import Hazard, Misaligned, Wrap
from warpgauge.ptx.hazards.search import Outcome, telling_bound
from warpgauge.ptx.hazards.task import Task
from warpgauge.ptx.module import Module
from warpgauge.ptx.simulation.interface import Setup

_MOST_WORK = 600_000  # for one block
_MOST_NAMED = 4
# With these, the user's build may compile other code than we did.
_OTHER_CODE = {
    CaveatKind.MISSING_HEADER,
    CaveatKind.DECLARATION_SET_ASIDE,
    CaveatKind.ASSUMED_DEFAULT,
    CaveatKind.UNKNOWN_OPTIONS,
}
Outcomes = Mapping[Setup, Outcome]  # of the setups that there was work for


@dataclass(frozen=True)
class _Wanted:
    kernel: Kernel
    launched: list[tuple[Sourced, LaunchCall]]  # all its launches with dynamic shared memory
    tried: list[Sourced]

    @property
    def setups(self) -> tuple[Setup, ...]:
        probes = (probe for sourced, _ in self.launched for probe in probes_for(sourced))
        return tuple(dict.fromkeys((*probes, *(each.setup for each in self.tried))))


def hazards_of(
    code: DeviceCode | None,
    kernels: Sequence[Kernel],
    launches: Sequence[AcceptedLaunch],
    text_of: TextOf,
    cache: Cache,
    job: Job,
) -> Hazards:
    """`launches` must be those of host code that was read whole."""
    if not code:
        return Hazards()
    doubtful = {k.mangled_name for k in kernels if any(each.kind in _OTHER_CODE for each in k.caveats)}
    unchecked: dict[str, tuple[str, ...]] = dict.fromkeys(
        doubtful, ("all, as some of its code is missing or guessed",)
    )
    kernels = [each for each in kernels if each.mangled_name not in doubtful]
    wanted = [_wanted(*each, code.module) for each in setups_by_kernel(code, kernels, launches, text_of)]
    results = simulated(Task, _MOST_WORK, code, ((each.kernel, each.setups) for each in wanted), cache, job)
    found, reaches = list[KernelHazard](), dict[tuple[str, LaunchCall], SharedReach]()
    for one, result in zip(wanted, results, strict=True):
        name, outcomes = one.kernel.mangled_name, dict(zip(one.setups, result.outcomes, strict=False))
        found += _witnessed(one, outcomes)
        unchecked[name] = tuple(_unchecked(one.tried, outcomes, result.unmodelled))
        for sourced, call in one.launched:
            if reach := shortfall_of(sourced, outcomes):
                reaches[name, call] = reach
    given_some = {each.kernel.mangled_name for each in launches if each.call.shared_bytes and _is_real(each)}
    unused_by = frozenset(name for name in given_some - doubtful if has_no_use(code.module, name))
    return Hazards(tuple(found), unchecked, reaches, unused_by)


def _is_real(launch: AcceptedLaunch | None) -> bool:
    return bool(launch and launch.call.form != LaunchForm.ASSUMED)


def _wanted(kernel: Kernel, setups: list[Sourced], module: Module) -> _Wanted:
    has_dynamic = kernel.uses_dynamic_shared
    launched = [
        (each, each.launch.call) for each in setups if has_dynamic and each.launch and _is_real(each.launch)
    ]
    if None not in setups[0].setup.block:
        # A launch of unknown size adds nothing to one whose size is known, unless it gives shared bytes.
        setups = [
            each
            for each in setups
            if None not in each.setup.block or (has_dynamic and each.setup.dynamic_shared_bytes is not None)
        ]
    elif (bound := telling_bound(kernel.bounds)) and not setups[0].launch and _has_one_axis(kernel, module):
        setups = [
            replace(each, setup=replace(each.setup, block=(bound, 1, 1)), block_from="the launch bounds")
            for each in setups
        ]
    return _Wanted(kernel, launched, in_turns(setups, lambda setup: setup))


def _has_one_axis(kernel: Kernel, module: Module) -> bool:
    functions = module.with_callees(module.functions[kernel.mangled_name])
    return not any("%tid.y" in each.body or "%tid.z" in each.body for each in functions)


def _witnessed(wanted: _Wanted, outcomes: Outcomes) -> list[KernelHazard]:
    found: dict[object, KernelHazard] = {}
    for sourced in (each for each in wanted.tried if each.setup in outcomes):
        for hazard in outcomes[sourced.setup].hazards:
            if not (_is_real(sourced.launch) and is_shortfall(hazard)):  # that is a finding on the launch
                assumes = tuple(_assumed(hazard, sourced))
                found.setdefault(hazard.key, KernelHazard(hazard, wanted.kernel.mangled_name, assumes))
    return list(found.values())


def _assumed(hazard: Hazard, sourced: Sourced) -> Iterator[str]:
    setup = sourced.setup
    if hazard.shapes:
        yield f"the block is not known, and it holds for each of {', '.join(map(shape_text, hazard.shapes))}"
    elif None not in setup.block:
        yield f"block {shape_text(hazard.block)}, from {sourced.block_from}"
    if isinstance(hazard, Wrap) or any(hazard.block_index):
        x, y, z = setup.grid
        yield f"grid {shape_text((x, y, z))}" if x and y and z else "the grid has more than one block"
    by_origin: dict[str, list[str]] = {}
    for index in hazard.given:
        value = f"{sourced.names[index]} = {setup.arguments[index]}"
        by_origin.setdefault(sourced.arguments_from.get(index, "its caller"), []).append(value)
    yield from (f"{_listed(values)}, from {origin}" for origin, values in by_origin.items())
    if hazard.guesses:
        yield f"{_listed([f'{sourced.names[index]} = {value}' for index, value in hazard.guesses])}, guessed"
    if isinstance(hazard, Misaligned):
        yield "pointers and arrays begin aligned"


def _unchecked(tried: Sequence[Sourced], outcomes: Outcomes, unmodelled: str | None) -> Iterator[str]:
    done = [(each, outcomes[each.setup]) for each in tried if each.setup in outcomes]
    if not done:
        yield "all, as it could not be simulated"
        return
    if unmodelled:
        yield f"races, unwritten reads and barriers, as it uses {unmodelled}"
    elif lost := next((outcome.lost_order for _, outcome in done if outcome.lost_order), None):
        yield f"races and barriers from some point on, as {lost}"
    if any(outcome.is_cut for _, outcome in done):
        yield "its later part, as it is too long to follow"
    if len(done) < len(tried):
        yield f"{len(tried) - len(done)} of its {len(tried)} launches, as they are too many"
    if all(None in each.setup.block for each, _ in done):
        yield "what depends on the block's size, which is not known"
    sourced, best = min(done, key=lambda each: len(each[1].guessed))
    if best.guessed:
        yield f"what depends on the value of {_listed([sourced.names[index] for index in best.guessed])}"
    if any(outcome.has_unknown_address for _, outcome in done):
        yield "shared accesses whose index comes from data"
    if any(outcome.has_unfollowed_call for _, outcome in done):
        yield "the functions that it calls through a pointer or in other files"
    if count := min(outcome.doubtful_syncs for _, outcome in done):
        yield f"whether all threads come to {count} of its barriers and shuffles, as data decide that"


def _listed(items: Sequence[str]) -> str:
    more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
