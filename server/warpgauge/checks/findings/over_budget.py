"""over-budget: a kernel that exceeds a limit in the `budgets` setting."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.findings import not_checked
from warpgauge.checks.places import code_location, name_location
from warpgauge.model import Code, Finding, Kernel, Location, Report, Severity, Template, WarpgaugeError
from warpgauge.occupancy.architectures import arch_name, base_arch
from warpgauge.occupancy.working_size import working_size
from warpgauge.settings import Budget

# Occupancy is shown in whole percent, so a budget that copies the shown figure must pass.
_ROUNDING = 0.005 + 1e-9


def is_about(budget: Budget, kernel: Kernel | Template) -> bool:
    """Whether the budget's pattern matches the name, with or without namespaces and template arguments."""
    base = kernel.name.partition("<")[0]
    scope = len(base) - len(base.rpartition("::")[2])
    names = (kernel.name, base, kernel.name[scope:], base[scope:])
    pattern = "".join(budget["kernel"].split())
    return any(fnmatchcase("".join(name.split()), pattern) for name in names)


def run(subject: Subject) -> Iterator[Finding]:
    arch = subject.compilation.arch
    for budget in subject.settings.budgets:
        with suppress(WarpgaugeError):  # an unknown architecture is a bad-setting
            if arch_name(budget.get("arch", arch)) in (arch, base_arch(arch)):
                yield from _over(budget, subject)
                yield from _not_compared(budget, subject)


def _over(budget: Budget, subject: Subject) -> Iterator[Finding]:
    excesses: dict[object, list[tuple[Kernel, list[str]]]] = {}
    current = (kernel for kernel in subject.kernels if not kernel.is_outdated)
    for kernel in sorted(current, key=lambda kernel: -kernel.registers):
        if is_about(budget, kernel) and (found := list(_excesses(budget, kernel, subject.report))):
            excesses.setdefault((kernel.path, kernel.line or kernel.signature), []).append((kernel, found))
    for (kernel, (excess, *more)), *others in excesses.values():
        message = (
            f"`{kernel.label}` is over its budget on {kernel.arch}: {excess}. Fix that, or change the budget."
        )
        details = [*(f"Also {each}." for each in more), f"The budget is the one for '{budget['kernel']}'."]
        if others:
            details.append(f"{len(others)} more of its instances {'are' if others[1:] else 'is'} over it.")
        if kernel.caveat:
            details.append(f"The figures are {kernel.accuracy}: {kernel.caveat}.")
        place = name_location(kernel, subject.text_of(kernel.path))
        yield CHECK.finding(place, message, kernel, details=details)


def _not_compared(budget: Budget, subject: Subject) -> Iterator[Finding]:
    """Figures of a Triton function that are missing or outdated can neither meet a budget nor break it."""
    causes: dict[tuple[str, str, int], str] = {}
    for each in subject.report.not_instantiated:  # any other lack has a finding already
        if each.awaits_run and each.lacks == Template.lacks and is_about(budget, each):
            causes[each.name, each.path, each.line] = f"it has {each.lacks}"
    current = {each.line for each in subject.kernels if not each.is_outdated}
    for kernel in (each for each in subject.kernels if each.is_outdated and is_about(budget, each)):
        place = kernel.name, kernel.path, kernel.line or 1
        if excess := next(_excesses(budget, kernel, subject.report), None):
            causes[place] = f"a variant has {excess}, but {kernel.caveat}"
        elif kernel.line not in current:
            causes.setdefault(place, kernel.caveat or "")
    for (name, path, line), cause in causes.items():
        location = code_location(Location(path, line), subject.text_of(path))
        yield not_checked.CHECK.finding(location, f"The budget of `{name}` was not checked: {cause}.")


def _excesses(budget: Budget, kernel: Kernel, report: Report) -> Iterator[str]:
    # An opt-in is only the most that a launch may ask for, so it breaks no budget.
    launches = report.launches_of(kernel)
    size = working_size(
        kernel,
        [replace(each, dynamic_shared_bytes=None) if each.shared_is_opt_in else each for each in launches],
    )
    for key, limit, value, unit in (
        ("max_registers", budget.get("max_registers"), kernel.registers, "registers"),
        ("max_spill_bytes", budget.get("max_spill_bytes"), kernel.spill_store_bytes, "bytes of spills"),
        ("max_stack_bytes", budget.get("max_stack_bytes"), kernel.stack_bytes, "bytes of stack"),
        (
            "max_shared_bytes",
            budget.get("max_shared_bytes"),
            size.footprint.shared_bytes,
            "bytes of shared memory",
        ),
    ):
        if value is not None and limit is not None and value > limit:
            yield f"{value} {unit}, and {key} is {limit}"
    if (now := size.occupancy).occupancy + _ROUNDING < budget.get("min_occupancy", 0):
        least = budget["min_occupancy"]
        yield f"occupancy {now.occupancy:.3g} at {now.block} threads, and min_occupancy is {least}"


CHECK = Check(
    Code.OVER_BUDGET,
    Severity.ERROR,
    "A kernel exceeds a limit in its budget",
    run,
    phase=Phase.REPORTED,
    one_per_place=False,
)
