"""Whether each launch works, and its occupancy if it does."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from warpgauge.checks.launches.cases import Case, cases_of
from warpgauge.checks.launches.device import Device
from warpgauge.checks.launches.explaining import circumstances, working_ranges
from warpgauge.checks.launches.instances import Instances
from warpgauge.checks.launches.limits import (
    WRONG_EVERYWHERE,
    Refusal,
    is_handover_unchecked,
    is_not_cooperative,
    refusals,
)
from warpgauge.checks.launches.opt_ins import OptIn
from warpgauge.checks.launches.reach import can_occur, is_checked_alike, is_decided_elsewhere, is_reached
from warpgauge.model import (
    UNKNOWN_DIM3,
    Accuracy,
    Caveat,
    CaveatKind,
    GridSync,
    Kernel,
    Launch,
    LaunchCause,
    Location,
    Use,
)
from warpgauge.model.expressions import unbounded_inputs
from warpgauge.model.facts import Callers, HostCalls, LaunchCall, LaunchForm, TracedLaunch
from warpgauge.occupancy.calculator import Footprint, preferred_carveout
from warpgauge.source.assumptions import Assumption

# A launch has few cases once those of the file, beyond one for each launch, have come to their limit.
_MOST_CASES, _FEW_CASES, _MOST_EXTRA_CASES = 64, 4, 1000
_TEMPLATE_NUMBER = re.compile(r"(?<=[<, )])-?\d+[ul]*|\b(?:true|false)\b")
# Optimising at link time compiles the code again, so without that link the registers and stack are not known.
_NOT_LINKED = Caveat(CaveatKind.LINK_TIME_OPTIMISATION)
_DECIDED_BY_THE_LINK = {
    LaunchCause.REGISTERS,
    LaunchCause.SETMAXNREG,
    LaunchCause.COOPERATIVE_GRID,
    LaunchCause.STACK_FRAME,
    LaunchCause.STACK_RESERVATION,
}


@dataclass(frozen=True)
class RefusedLaunch:
    call: LaunchCall
    kernel: Kernel | None  # None where the instance that is launched is not known
    place: Location
    refusal: Refusal
    uncertainty: str | None  # what could make the launch legal after all
    is_one_of_several: bool = False  # with other values that can reach it, the launch may work
    origins: tuple[str, ...] = ()  # where its values come from
    circumstances: tuple[str, ...] = ()  # what chooses them
    assumed: tuple[Assumption, ...] = ()
    without_debug: Kernel | None = None  # the kernel compiled without -G, where -G may be the cause
    via: frozenset[Location] = frozenset()  # the calls that lead to it


@dataclass(frozen=True)
class AcceptedLaunch:
    """A launch that CUDA accepts, as far as its values are known."""

    call: LaunchCall
    kernel: Kernel
    place: Location


@dataclass(frozen=True)
class LaunchVerdicts:
    launches: tuple[Launch, ...] = ()
    refused: tuple[RefusedLaunch, ...] = ()
    accepted: tuple[AcceptedLaunch, ...] = ()
    gaps: tuple[tuple[Location, str], ...] = ()  # the launches that were not checked in full, and why
    uses: tuple[Use, ...] = ()


@dataclass(frozen=True)
class _Judged:
    case: Case
    call: LaunchCall
    kernel: Kernel | None
    refusal: Refusal | None
    opt_in: OptIn | None = None  # it stands for the launch's dynamic shared memory


@dataclass(frozen=True)
class LaunchJudge:
    """Checks each launch on one architecture."""

    calls: HostCalls
    instances: Instances
    device: Device
    assumptions_for: Callable[[TracedLaunch, Kernel | None], Sequence[Assumption]]
    configured_in: Callable[[Kernel], str | None]  # another file that may set its attributes; slow
    opt_ins: Mapping[str, OptIn]  # by mangled name

    def verdicts(self) -> LaunchVerdicts:
        by_site: dict[tuple[Location, int], list[_Judged]] = {}
        extra_cases, gaps = 0, dict[Location, str]()
        for traced in sorted(self.calls.launches, key=lambda each: (not each.is_in_root, each.root)):
            judged, are_all = self._judged(
                traced, _MOST_CASES if extra_cases < _MOST_EXTRA_CASES else _FEW_CASES
            )
            by_site.setdefault((traced.location, traced.ordinal), []).extend(judged)
            extra_cases += max(len(judged) - 1, 0)
            if not are_all:
                gaps[traced.location] = "its values can be combined in too many ways"
        launches, refused, accepted = [], [], []
        for site in by_site.values():
            for each in site:
                place, is_followed = self.instances.place_of(each.call, each.kernel), _is_followed(each, site)
                failure, gap = None, _gap(each, is_followed)
                if each.refusal and is_followed:
                    reached = is_reached(each.case, each.refusal, each.kernel)
                    failure = self._failure(each, each.refusal, site, place) if reached else None
                    gap = "the conditions around it are too many to work through" if reached is None else gap
                if gap:
                    gaps[each.call.location] = gap
                if failure:
                    refused.append(failure)
                if each.kernel and (failure or not each.refusal):
                    launches.append(self._launch(each, each.kernel, place, failure))
                if each.kernel and not each.refusal and is_followed and each.call.form != LaunchForm.OPT_IN:
                    # Only a claim about dynamic shared memory needs the proof, which is slow.
                    has_shared = each.kernel.uses_dynamic_shared or each.call.shared_bytes
                    if not has_shared or can_occur(each.case):
                        accepted.append(AcceptedLaunch(each.call, each.kernel, place))
        return LaunchVerdicts(
            tuple(_merged(launches)),
            tuple(dict.fromkeys(refused)),
            tuple(dict.fromkeys(accepted)),
            tuple(gaps.items()),
        )

    def _judged(self, traced: TracedLaunch, most: int) -> tuple[list[_Judged], bool]:
        kernel, has_escaped = (
            self.instances.launched(traced.callees),
            not self.calls.escaped.isdisjoint(traced.callees),
        )
        attributes = [
            each
            for each in self.calls.attributes
            if each.kernel in traced.callees or (has_escaped and not each.kernel)
        ]
        cases, are_all = cases_of(traced, self.device, self.assumptions_for(traced, kernel), most)
        judged = []
        for case in cases:
            call = case.call
            if kernel and kernel.bounds.required_block:
                call = replace(call, block=kernel.bounds.required_block, grid=UNKNOWN_DIM3)
            refusal = next(refusals(call, kernel, self.device, attributes), None)
            opt_in = self.opt_ins.get(kernel.mangled_name) if kernel and call.shared_bytes is None else None
            if opt_in and opt_in.refusal and not refusal:
                case, refusal = case.with_shared_bytes(opt_in.bytes), opt_in.refusal
                if call.form == LaunchForm.OPT_IN:
                    refusal = replace(
                        refusal, uncertainty="no launch was found, and the call may only be a probe"
                    )
            judged.append(_Judged(case, call, kernel, refusal, opt_in))
        return judged, are_all

    def _failure(
        self, failing: _Judged, refusal: Refusal, site: list[_Judged], place: Location
    ) -> RefusedLaunch | None:
        case, traced = failing.case, failing.case.traced
        if refusal.cause in _DECIDED_BY_THE_LINK and failing.kernel and _NOT_LINKED in failing.kernel.caveats:
            return None
        own = {*case.conditions, *case.choices} - {1}
        working = [each.case for each in site if not each.refusal and each.case.traced.root == traced.root]
        if any(is_checked_alike(case, each) for each in working):
            return None
        # The tests that hold for this case, and not for some case that works.
        apart = [
            t
            for t in (*case.choices, *case.conditions)
            if t in own and any(t not in (*w.conditions, *w.choices) for w in working)
        ]
        is_one_of_several = bool(apart or case.assumed or (traced.in_loop and working))
        if refusal.cause == LaunchCause.EMPTY and (apart or case.choices or traced.in_loop):
            return None  # a 0 among other values is a variable's default, or a range's empty end
        uncertainty = self._uncertainty(failing, refusal)
        origins = case.origins or (["a loop"] if traced.in_loop and working else [])
        return RefusedLaunch(
            failing.call,
            failing.kernel,
            place,
            refusal,
            uncertainty,
            is_one_of_several,
            tuple(origins),
            tuple(circumstances(case, apart)),
            case.assumed,
            via=traced.via,
        )

    def _uncertainty(self, failing: _Judged, refusal: Refusal) -> str | None:
        kernel = failing.kernel
        if self.calls.incomplete:
            return "host code that does not compile was left out"
        if assumed := failing.case.traced.assumed:
            return f"it assumes {', '.join(assumed)}"
        if kernel and any(each.kind == CaveatKind.UNUSABLE_SETTING for each in kernel.caveats):
            return "a setting cannot be used, and may define the macros that this launch rests on"
        if kernel is None or refusal.cause in WRONG_EVERYWHERE:
            return None
        if kernel.accuracy == Accuracy.APPROXIMATE:
            return f"the figures are approximate: {kernel.caveat}"
        if refusal.needs_attribute and not self.calls.escaped.isdisjoint(failing.call.callees):
            return "the kernel's address is handed to other code, which may set its attributes"
        if refusal.needs_attribute and (path := self.configured_in(kernel)):
            return f"{path} may set the kernel's attributes"
        if is_decided_elsewhere(failing.case):
            return "a function defined elsewhere decides whether it runs"
        return refusal.uncertainty

    def _launch(
        self, judged: _Judged, kernel: Kernel, place: Location, failure: RefusedLaunch | None
    ) -> Launch:
        call, opt_in, traced = judged.call, judged.opt_in, judged.case.traced
        shared = opt_in.bytes if opt_in else call.shared_bytes
        launch = Launch(kernel.name, kernel.mangled_name, place, kernel.arch, call.block, call.grid, shared)
        launch = replace(launch, shared_is_opt_in=bool(opt_in), via=traced.via)
        assumed = (*traced.assumed, *(each.text for each in judged.case.assumed))
        assumed += (
            (f"the opt-in's {shared:,} bytes of dynamic shared memory",) if opt_in and not failure else ()
        )
        own = [each for each in self.calls.attributes if each.kernel == kernel.signature]
        launch = replace(launch, assumed=assumed, unit=kernel.unit, carveout=preferred_carveout(own))
        if failure:
            refusal, may_fail = failure.refusal, bool(failure.uncertainty) or failure.is_one_of_several
            is_too_wide = refusal.cause == LaunchCause.THREADS
            return replace(
                launch,
                failure=f"may fail: {refusal.brief}" if may_fail else refusal.brief,
                cause=refusal.cause,
                limit=min(kernel.max_block, refusal.limit or 0) if is_too_wide else refusal.limit,
                may_fail=may_fail,
            )
        footprint = replace(Footprint.of(kernel, shared or 0), carveout=launch.carveout)
        if call.cluster and None not in call.cluster and call.cluster != (1, 1, 1):
            footprint = replace(footprint, bounds=replace(footprint.bounds, needs_cluster=True))
        occupancy = footprint.at(launch.block) if launch.block else None
        return replace(
            launch,
            occupancy=occupancy if occupancy and occupancy.blocks_per_sm else None,
            works_for=working_ranges(judged.case, kernel, self.device.arch),
        )


def _is_followed(judged: _Judged, site: list[_Judged]) -> bool:
    """Whether callers that were not seen can be left out of account.

    They may choose among a template's instances, or among the ways into code that was too long to follow.
    Then a value counts only if the others have the same verdict.
    """
    traced = judged.case.traced
    if traced.callers != Callers.UNSEEN:
        return traced.callers == Callers.FOLLOWED
    template = _TEMPLATE_NUMBER.sub("", traced.root)

    def is_alternative(other: TracedLaunch) -> bool:
        is_instance = other.root != traced.root and _TEMPLATE_NUMBER.sub("", other.root) == template
        return is_instance or bool(traced.gap)

    return all(
        each.case.traced.callers != Callers.FOLLOWED and bool(each.refusal) == bool(judged.refusal)
        for each in site
        if is_alternative(each.case.traced)
    )


def _gap(judged: _Judged, is_followed: bool) -> str:
    """Why it is not checked in full. Host code that was left out does not matter if its own values decide."""
    traced, kernel = judged.case.traced, judged.kernel
    if kernel and kernel.grid_sync == GridSync.NOT_KNOWN and is_not_cooperative(judged.call):
        return "its kernel is too long to tell whether it needs a cooperative launch"
    if kernel and is_handover_unchecked(judged.call.block, kernel):
        return "its kernel is too long to tell which warpgroups ask for registers with setmaxnreg"
    if not traced.gap or traced.callers == Callers.OTHER_FILES:
        return ""
    is_open = unbounded_inputs(*judged.case.values[1:-1]) or not traced.callees
    return traced.gap if is_open or (judged.refusal and not is_followed) else ""


def _merged(launches: list[Launch]) -> list[Launch]:
    """Copies of a site that differ only in their grid are one launch."""
    merged: dict[Launch, Launch] = {}
    for launch in launches:
        key = replace(launch, grid_dim=UNKNOWN_DIM3, works_for=())
        first = merged.get(key, launch)
        x, y, z = (a if a == b else None for a, b in zip(first.grid_dim, launch.grid_dim, strict=True))
        works_for, via = first.works_for or launch.works_for, first.via | launch.via
        merged[key] = replace(launch, grid_dim=(x, y, z), works_for=works_for, via=via)
    return sorted(
        merged.values(), key=lambda each: (each.location.path, each.location.line, each.location.column)
    )
