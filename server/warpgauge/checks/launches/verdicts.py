"""Whether each launch works, and its occupancy if it does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.limits import Refusal, refusals
from warpgauge.checks.places import code_location
from warpgauge.model import UNKNOWN_DIM3, Accuracy, Kernel, Launch, LaunchCause, Location
from warpgauge.model.facts import Guard, HostCalls, LaunchCall
from warpgauge.occupancy.architectures import Architecture, architecture
from warpgauge.occupancy.calculator import Footprint
from warpgauge.source.launches import sites_on
from warpgauge.source.text import Lines

# These launches fail on every GPU, however the kernel is compiled.
WRONG_EVERYWHERE = {
    LaunchCause.EMPTY,
    LaunchCause.THREADS,
    LaunchCause.BLOCK_DIMENSION,
    LaunchCause.GRID_DIMENSION,
}
_LAMBDA = re.compile(r"_wrapper_t<|\{lambda")


@dataclass(frozen=True)
class RefusedLaunch:
    call: LaunchCall
    kernel: Kernel | None  # None where the instance that is launched is not known
    place: Location
    refusal: Refusal
    uncertainty: str | None  # what could make the launch legal after all
    without_debug: Kernel | None = None  # the kernel compiled without -G, where -G may be the cause


@dataclass(frozen=True)
class LaunchVerdicts:
    launches: tuple[Launch, ...] = ()
    refused: tuple[RefusedLaunch, ...] = ()


def judged_launches(
    calls: HostCalls,
    kernels: Sequence[Kernel],
    arch: str,
    text_of: TextOf,
    configured_in: Callable[[Kernel], str | None],
) -> LaunchVerdicts:
    """Checks each launch on one architecture.

    `configured_in` names another file that may set a kernel's attributes. It is slow, so it is called last.
    """
    verdicts = list(_verdicts(calls, kernels, architecture(arch)))
    # A function that was inlined under a condition is also compiled by itself, without the condition.
    # All copies of a launch therefore take the highest `Guard` among them.
    guards: dict[object, Guard] = {}
    for call, _, refusal in sorted(verdicts, key=lambda verdict: verdict[0].guard):
        guards[call.location, call.ordinal, call.callees, refusal] = call.guard
    launches, refused = [], []
    for call, kernel, refusal in verdicts:
        call = replace(call, guard=guards[call.location, call.ordinal, call.callees, refusal])
        if refusal and call.guard == Guard.DEVICE:
            continue
        place = _place(call, text_of(call.location.path))
        uncertainty = _uncertainty(refusal, call, kernel, calls, configured_in) if refusal else None
        if refusal:
            refused.append(RefusedLaunch(call, kernel, place, refusal, uncertainty))
        if kernel:
            launches.append(_launch(call, kernel, place, refusal, bool(uncertainty)))
    return LaunchVerdicts(tuple(_merged(launches)), tuple(refused))


def _uncertainty(
    refusal: Refusal,
    call: LaunchCall,
    kernel: Kernel | None,
    calls: HostCalls,
    configured_in: Callable[[Kernel], str | None],
) -> str | None:
    if calls.incomplete:
        return "host code that does not compile was left out"
    if kernel is None or refusal.cause in WRONG_EVERYWHERE:
        return None
    if kernel.accuracy == Accuracy.APPROXIMATE:
        return f"the figures are approximate: {kernel.caveat}"
    if refusal.cause == LaunchCause.COOPERATIVE_GRID:
        return "a GPU with more SMs would take it"
    if refusal.needs_attribute and not calls.escaped.isdisjoint(call.callees):
        return "the kernel's address is handed to other code, which may set its attributes"
    if refusal.needs_attribute and (path := configured_in(kernel)):
        return f"{path} may set the kernel's attributes"
    if call.guard == Guard.UNSEEN:
        return "a function defined elsewhere decides whether it runs, perhaps by the device"
    return None


def _verdicts(
    calls: HostCalls, kernels: Sequence[Kernel], arch: Architecture
) -> Iterator[tuple[LaunchCall, Kernel | None, Refusal | None]]:
    by_signature = {kernel.signature: kernel for kernel in kernels}
    for call in sorted(calls.launches, key=lambda call: call.caller or ""):
        kernel, has_escaped = _kernel_of(call, by_signature), not calls.escaped.isdisjoint(call.callees)
        attributes = [
            each
            for each in calls.attributes
            if each.kernel in call.callees or (has_escaped and not each.kernel)
        ]
        if kernel and kernel.bounds.required_block:
            call = replace(call, block=kernel.bounds.required_block, grid=UNKNOWN_DIM3)
        yield call, kernel, next(refusals(call, kernel, arch, attributes), None)


def _kernel_of(call: LaunchCall, kernels: dict[str, Kernel]) -> Kernel | None:
    if known := [
        kernels[signature]
        for signature in call.callees
        if signature in kernels and not _LAMBDA.search(signature)
    ]:
        return known[0] if len(set(known)) == 1 else None
    # Host and device name a device lambda differently, so match only a template with a single instance.
    templates = {each.partition("<")[0] for each in call.callees if _LAMBDA.search(each)}
    alike = [kernel for signature, kernel in kernels.items() if signature.partition("<")[0] in templates]
    return alike[0] if len(alike) == 1 else None


def _place(call: LaunchCall, text: str) -> Location:
    sites = sites_on(text, call.location.line)
    starting = [site for site in sites if Lines(text).line_of(site.span.start) == call.location.line] or sites
    if len(starting) > 1:  # the ordinal also counts launches in macros, so match the kernel's name too
        named = {name for each in call.callees for name in re.findall(r"\w+", each)}
        starting = [
            site
            for site in starting[call.ordinal :]
            if named.intersection(re.findall(r"\w+", site.kernel.of(text)))
        ]
    return (
        Lines(text).location(call.location.path, starting[0].span)
        if starting
        else code_location(call.location, text)
    )


def _launch(
    call: LaunchCall, kernel: Kernel, place: Location, refusal: Refusal | None, is_uncertain: bool
) -> Launch:
    launch = Launch(
        kernel.name, kernel.mangled_name, place, kernel.arch, call.block, call.grid, call.shared_bytes
    )
    if refusal:
        limit = (
            min(kernel.max_block, refusal.limit or 0)
            if refusal.cause == LaunchCause.THREADS
            else refusal.limit
        )
        failure = f"may fail: {refusal.brief}" if is_uncertain else refusal.brief
        return replace(launch, failure=failure, cause=refusal.cause, limit=limit)
    footprint = Footprint.of(kernel, call.shared_bytes or 0)
    if call.cluster and None not in call.cluster and call.cluster != (1, 1, 1):
        footprint = replace(footprint, bounds=replace(footprint.bounds, needs_cluster=True))
    occupancy = footprint.at(launch.block) if launch.block else None
    return replace(launch, occupancy=occupancy if occupancy and occupancy.blocks_per_sm else None)


def _merged(launches: list[Launch]) -> list[Launch]:
    """Copies of a site that differ only in their grid are one launch."""
    merged: dict[Launch, Launch] = {}
    for launch in launches:
        key = replace(launch, grid_dim=UNKNOWN_DIM3)
        x, y, z = (
            a if a == b else None
            for a, b in zip(merged.get(key, launch).grid_dim, launch.grid_dim, strict=True)
        )
        merged[key] = replace(launch, grid_dim=(x, y, z))
    return sorted(
        merged.values(), key=lambda each: (each.location.path, each.location.line, each.location.column)
    )
