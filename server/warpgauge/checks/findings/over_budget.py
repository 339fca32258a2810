"""over-budget: a kernel that passes a limit in the setting budgets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from warpgauge.checks.places import name_location
from warpgauge.model import Code, Finding, Kernel, Location, Report, Severity, WarpgaugeError
from warpgauge.occupancy.architectures import arch_name, base_arch
from warpgauge.occupancy.working_size import working_size

Budget = Mapping[str, Any]
# Occupancy is shown in whole percent, and a budget that copies what it shows must hold.
_ROUNDING = 0.005 + 1e-9


def is_about(budget: Budget, kernel: Kernel) -> bool:
    """A pattern fits the name with or without its namespaces and its template arguments."""
    base = kernel.name.partition("<")[0]
    scope = len(base) - len(base.rpartition("::")[2])
    names = (kernel.name, base, kernel.name[scope:], base[scope:])
    pattern = "".join(budget["kernel"].split())
    return any(fnmatchcase("".join(name.split()), pattern) for name in names)


def over_budget(
    report: Report, budgets: Sequence[Budget], text_of: Callable[[str], str]
) -> Iterator[Finding]:
    for budget in budgets:
        try:
            arch = arch_name(budget["arch"]) if "arch" in budget else None
        except WarpgaugeError as error:
            message = f"the budget for '{budget['kernel']}' is ignored: {error}"
            yield Finding(Code.BAD_SETTING, Severity.WARNING, Location(report.path, 1), message)
            continue
        excesses: dict[object, list[tuple[Kernel, str]]] = {}
        for kernel in sorted(report.kernels, key=lambda kernel: -kernel.registers):
            applies = arch in (None, kernel.arch, base_arch(kernel.arch)) and is_about(budget, kernel)
            if applies and (found := "; ".join(_excesses(budget, kernel, report))):
                subject = kernel.path, kernel.line or kernel.signature, kernel.arch
                excesses.setdefault(subject, []).append((kernel, found))
        for (kernel, found), *others in excesses.values():
            message = f"{kernel.name} on {kernel.arch} is over the budget for '{budget['kernel']}': {found}."
            message += f" So {'are' if others[1:] else 'is'} {len(others)} more of its instances." * bool(
                others
            )
            message += f" The figures are {kernel.accuracy}: {kernel.caveat}." * bool(kernel.caveat)
            place = name_location(kernel, text_of(kernel.path))
            yield Finding(
                Code.OVER_BUDGET, Severity.ERROR, place, message, (), kernel.mangled_name, kernel.arch
            )


def _excesses(budget: Budget, kernel: Kernel, report: Report) -> Iterator[str]:
    size = working_size(kernel, report.launches)
    for key, value, unit in (
        ("max_registers", kernel.registers, "registers"),
        ("max_spill_bytes", kernel.spill_store_bytes, "bytes of spills"),
        ("max_stack_bytes", kernel.stack_bytes, "bytes of stack"),
        ("max_shared_bytes", size.footprint.shared_bytes, "bytes of shared memory"),
    ):
        if value is not None and value > budget.get(key, value):
            yield f"{value} {unit}, and {key} is {budget[key]}"
    if (now := size.occupancy).occupancy + _ROUNDING < budget.get("min_occupancy", 0):
        least = budget["min_occupancy"]
        yield f"occupancy {now.occupancy:.3g} at {now.block} threads, and min_occupancy is {least}"
