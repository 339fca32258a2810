"""register-spill: values that did not fit in registers, and the cap that they did not fit under."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from warpgauge.checks.caps import releases
from warpgauge.checks.check import Check, Subject
from warpgauge.checks.launches.verdicts import LaunchVerdicts
from warpgauge.checks.places import code_location, name_location
from warpgauge.model import Code, Finding, Kernel, Related, Severity
from warpgauge.model.facts import LocalUse, SpillingShare
from warpgauge.occupancy.calculator import Footprint, warps_in
from warpgauge.occupancy.working_size import working_size

_MOST_LINES = 16
_MOST_OVERRIDES = 4
_LOWEST_CAP = 24  # ptxas raises a lower cap to this


@dataclass(frozen=True)
class _Cap:
    registers: int
    source: str
    fix: str
    is_flag: bool = False
    is_attribute: bool = False


def worst_spills(kernels: Iterable[Kernel]) -> list[list[Kernel]]:
    """For each signature, the instances that spill, the worst first."""
    groups: dict[object, list[Kernel]] = {}
    for kernel in sorted(kernels, key=lambda kernel: -(kernel.spill_store_bytes or 0)):
        if kernel.spill_store_bytes:
            groups.setdefault((kernel.path, kernel.line), []).append(kernel)
    return list(groups.values())


def run(subject: Subject) -> Iterator[Finding]:
    for instances in worst_spills(subject.kernels):
        if subject.compilation.is_prebuilt:
            yield from _of_prebuilt(instances, subject)
        elif instances[0].register_requests:
            yield _with_share(instances[0], subject)
        else:
            yield _with_cause(instances, subject)


def _of_prebuilt(instances: Sequence[Kernel], subject: Subject) -> Iterator[Finding]:
    """Findings for a binary. Kernels without a line arrive as one group, but each gets its own finding."""
    for kernel in instances[:1] if instances[0].line else instances:
        message = f"{_amount(kernel)}, with {kernel.registers} registers. Check its source for the cause."
        place = name_location(kernel, subject.text_of(kernel.path))
        yield CHECK.finding(place, message, kernel, details=[_traffic(replace(kernel, callee_spills=()))])


def _with_cause(instances: Sequence[Kernel], subject: Subject) -> Finding:
    (kernel, *others), flag = instances, subject.compilation.register_cap
    cap = _cap(kernel, flag)
    message = f"{_amount(kernel)}: {cap.source} allows {cap.registers} registers. {cap.fix}"
    details = [_traffic(kernel)]
    if Footprint.of(kernel).rounded_registers < cap.registers:
        message = f"{_amount(kernel)}, by ptxas's own choice. Inline its calls, or try other caps."
        details.append(
            f"It uses {kernel.registers} of the {cap.registers} registers that {cap.source} allows: "
            "ptxas chose to spill, to fit more warps or to save registers around a call."
        )
    if flag and cap.is_attribute:
        details.append(f"{cap.source} overrides -maxrregcount={flag}.")
    if subject.compilation.debug:
        details.append("This is a debug build (-G), which needs more registers.")
    if others:
        details.append(f"{len(others)} more of its instances spill{'s' if len(others) == 1 else ''}.")
    if cap.is_flag:
        details += _overrides(subject.kernels, cap.registers)
    place = name_location(kernel, subject.text_of(kernel.path))
    return CHECK.finding(place, message, kernel, _spilling_lines(kernel, subject), details)


def _with_share(kernel: Kernel, subject: Subject) -> Finding:
    """Under setmaxnreg, ptxas fits each role's code into that role's share, whatever the bound."""
    shares = subject.fact(LocalUse).spill_shares.get(kernel.mangled_name, ())
    if not shares:  # there is no machine code to tell
        cause, fix = "under setmaxnreg", "Rebalance the shares, or keep fewer values alive."
    elif shares[0].registers != kernel.registers:
        cause = f"in setmaxnreg's share of {shares[0].registers} registers"
        fix = _share_fix(kernel, shares[0], subject)
    else:
        cause = f"in the {kernel.registers} registers that it has at entry"
        fix = "Raise that code's share with setmaxnreg, or keep fewer values alive."
    message = f"{_amount(kernel)}, {cause}. {fix}"
    related = [
        Related(
            code_location(share.place, subject.text_of(share.place.path)),
            f"the share of {share.registers} registers has {_spill_instructions(share.instructions)}",
        )
        for share in shares
        if share.place
    ]
    place = name_location(kernel, subject.text_of(kernel.path))
    return CHECK.finding(place, message, kernel, [*related, *_spilling_lines(kernel, subject)])


def _share_fix(kernel: Kernel, share: SpillingShare, subject: Subject) -> str:
    size = working_size(kernel, subject.fact(LaunchVerdicts).launches)
    handover = size.footprint.handover(size.occupancy.block)
    room = handover.room_for(share.registers) if handover else None
    if share.registers >= size.footprint.arch.registers_per_thread:
        return "Keep fewer values alive."
    if room and room > share.registers:
        return f"Raise it to at most {room}, or keep fewer values alive."
    return "Move registers from another share, or keep fewer values alive."


def _spill_instructions(count: int) -> str:
    return f"{count} spill instruction{'s' * (count != 1)}"


def _spilling_lines(kernel: Kernel, subject: Subject) -> Iterator[Related]:
    counts = subject.fact(LocalUse).spill_lines.get(kernel.mangled_name, {})
    busiest = sorted(counts.items(), key=lambda item: (-item[1], item[0].path, item[0].line))[:_MOST_LINES]
    for place, count in busiest:
        line = code_location(place, subject.text_of(place.path))
        yield Related(line, _spill_instructions(count))


def _amount(kernel: Kernel) -> str:
    return f"`{kernel.label}` spills {kernel.spill_store_bytes} bytes on {kernel.arch}"


def _traffic(kernel: Kernel) -> str:
    callees = [callee for callee in kernel.callee_spills if callee.store_bytes]
    in_callees = sum(callee.store_bytes for callee in callees)
    share = "all" if in_callees == kernel.spill_store_bytes else str(in_callees)
    where = f", {share} in {', '.join(callee.name for callee in callees[:3])}" if callees else ""
    return f"It stores them in local memory{where}, and loads {kernel.spill_load_bytes} bytes back."


def _cap(kernel: Kernel, flag: int | None) -> _Cap:
    bounds, footprint = kernel.bounds, Footprint.of(kernel)
    most = footprint.arch.registers_per_thread
    if bounds.max_registers and bounds.max_registers < most:
        registers = max(bounds.max_registers, kernel.registers)
        return _Cap(
            registers,
            f"__maxnreg__({bounds.max_registers})",
            "Raise that cap, or keep fewer values alive.",
            is_attribute=True,
        )
    if bounds.max_threads and (registers := _registers_within_bounds(footprint)) < most:
        numbers = ", ".join(str(each) for each in (bounds.max_threads, bounds.min_blocks) if each)
        fix = "Loosen the bounds, or keep fewer values alive."
        return _Cap(registers, f"__launch_bounds__({numbers})", fix, is_attribute=True)
    if flag and flag < most and kernel.registers <= max(flag, _LOWEST_CAP):
        fix = "Raise the flag, or give this kernel its own cap with __maxnreg__."
        return _Cap(max(flag, kernel.registers), f"-maxrregcount={flag}", fix, is_flag=True)
    return _Cap(most, "the hardware", "Keep fewer values alive: smaller tiles, or less unrolling.")


def _registers_within_bounds(footprint: Footprint) -> int:
    """The most registers per thread that __launch_bounds__ allows.

    ptxas ignores a minimum of blocks that no SM can hold, so such a minimum is ignored here too.
    """
    threads, blocks = footprint.bounds.max_threads or 1, footprint.bounds.min_blocks or 1
    if blocks > footprint.arch.blocks_per_sm or blocks * warps_in(threads) > footprint.arch.warps_per_sm:
        blocks = 1
    counts = range(footprint.arch.registers_per_thread, 0, -1)
    return next(
        (n for n in counts if replace(footprint, registers=n).limits(threads)["registers"] >= blocks),
        counts[0],
    )


def _overrides(kernels: Sequence[Kernel], flag: int) -> list[str]:
    """Names the kernels whose attributes override -maxrregcount, which often surprises users."""
    beyond = {
        (
            kernel.path,
            kernel.line,
        ): f"{'__maxnreg__' if kernel.bounds.max_registers else '__launch_bounds__'} "
        f"on {kernel.label} ({kernel.registers} registers)"
        for kernel in kernels
        if kernel.registers > flag and (kernel.bounds.max_registers or kernel.bounds.max_threads)
    }
    named = list(beyond.values())[:_MOST_OVERRIDES]
    return [f"{' and '.join(named)} override{'s' * (len(named) == 1)} the flag."] if named else []


CHECK = Check(
    Code.REGISTER_SPILL,
    Severity.WARNING,
    "A kernel spills registers to local memory",
    run,
    needs=(LocalUse, LaunchVerdicts),
    fixes=releases,
)
