"""Where a launch's dynamic shared memory is not known, the constant of its kernel's opt-in stands for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from warpgauge.checks.launches.cases import Case, cases_of
from warpgauge.checks.launches.device import Device
from warpgauge.checks.launches.instances import Instances
from warpgauge.checks.launches.limits import Refusal
from warpgauge.checks.launches.reach import is_reached
from warpgauge.model import Kernel, LaunchCause
from warpgauge.model.expressions import Source, inputs_of, parts_of, unknown
from warpgauge.model.facts import Callers, HostCalls, TracedLaunch

_MOST_CASES = 4


@dataclass(frozen=True)
class OptIn:
    bytes: int
    refusal: Refusal | None  # the device does not allow that many


def opt_ins_of(calls: HostCalls, instances: Instances, device: Device) -> dict[str, OptIn]:
    """By mangled name, for each kernel whose opt-ins on this device are all constants."""
    by_kernel: dict[str, tuple[Kernel, list[Case]]] = {}
    for traced in calls.opt_ins:
        if (kernel := instances.launched(traced.callees)) and kernel.uses_dynamic_shared:
            cases = by_kernel.setdefault(kernel.mangled_name, (kernel, []))[1]
            cases += cases_of(traced, device, (), _MOST_CASES)[0]
    chosen = {name: _largest(kernel, cases, device) for name, (kernel, cases) in by_kernel.items()}
    return {name: opt_in for name, opt_in in chosen.items() if opt_in}


def opt_ins_as_launches(
    calls: HostCalls, instances: Instances, opted_in: Iterable[str]
) -> Iterator[TracedLaunch]:
    """For a kernel that nothing here launches, its opt-in stands for its launches."""
    waiting = set(opted_in)
    waiting -= {
        kernel.mangled_name for each in calls.launches if (kernel := instances.launched(each.callees))
    }
    gx, gy, gz, x, y, z, other = (unknown(Source.COMPUTED, "", index) for index in range(7))
    for traced in calls.opt_ins:
        if (kernel := instances.launched(traced.callees)) and kernel.mangled_name in waiting:
            sized = replace(traced, grid=(gx, gy, gz), block=(x, y, z), shared_bytes=other, gap="")
            yield replace(sized, cluster=(other, other, other), cooperative=other)


def _largest(kernel: Kernel, cases: list[Case], device: Device) -> OptIn | None:
    sizes = [each.call.shared_bytes for each in cases if _is_constant(each)]
    if len(sizes) < len(cases) or not (known := [each for each in sizes if each and each > 0]):
        return None
    most = device.arch.shared_bytes_per_block - kernel.static_shared_bytes
    if allowed := [each for each in known if each <= most]:
        return OptIn(max(allowed), None)
    refusal = Refusal(
        LaunchCause.SHARED_MEMORY,
        f"an opt-in for {min(known)} shared bytes; at most {most}",
        f"its opt-in for {min(known)} bytes of dynamic shared memory fails, as at most {most} fit",
        "Use a smaller tile.",
        most,
        depends_on_device=True,
    )
    made = [each for each in cases if is_reached(each, refusal, kernel)]
    if made and all(each.traced.callers != Callers.FOLLOWED for each in made):
        refusal = replace(refusal, uncertainty="not every way to the opt-in was followed")
    return OptIn(min(known), refusal) if made else None


def _is_constant(case: Case) -> bool:
    """An opt-in for all that the device has, or for the end of a range, says nothing of what is used."""
    value = case.traced.shared_bytes
    names = [each.name for each in (*inputs_of(value), *parts_of(value))]
    is_chosen = any(each.source != Source.PROPERTY for each in inputs_of(value))
    return case.call.shared_bytes is not None and not is_chosen and "sharedMem" not in " ".join(names)
