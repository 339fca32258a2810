"""A report in a terminal. Everything goes in as Text, so that no name is read as markup."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from warpgauge.model import Accuracy, Finding, Kernel, Location, Report, Severity
from warpgauge.views.hover import provenance
from warpgauge.views.operating_point import operating_point
from warpgauge.views.text import counted, limits, one_line, printable, shortened, size

_COLOURS = {
    Severity.ERROR: "red",
    Severity.WARNING: "yellow",
    Severity.INFORMATION: "cyan",
    Severity.HINT: "dim",
}
_MARKS = {Accuracy.EXACT: "", Accuracy.APPROXIMATE: "≈", Accuracy.LOWER_BOUND: "≥"}


def shown_path(path: str) -> str:
    relative = os.path.relpath(path)
    return one_line(path if relative.startswith(os.pardir) else relative)


def file_report(report: Report) -> Iterator[RenderableType]:
    """The figures of one file, without its findings."""
    yield Text(shown_path(report.path), "bold")
    if not report.compilations:
        yield _indented(Text("no kernels"))
    for compilation in report.compilations:
        lines = list(provenance(compilation, report.path))
        for line in (
            lines
            if compilation is report.compilations[0]
            else [each for each in lines if each.startswith("nvcc")]
        ):
            yield _indented(Text(one_line(line), "dim"))
        kernels = [kernel for kernel in report.kernels if kernel.arch == compilation.arch]
        if kernels:
            yield _indented(_table(kernels, report))
        else:
            yield _indented(
                Text("no figures: it does not compile", "red") if compilation.failed else Text("no kernels")
            )
        for mark, caveat in dict.fromkeys((_MARKS[k.accuracy], k.caveat) for k in kernels if k.caveat):
            yield _indented(Text(one_line(f"{mark} {caveat}"), "yellow"))
    for template in report.not_instantiated:
        yield _indented(Text(f"line {template.line}: {one_line(template.name)} is not instantiated", "dim"))


def marked_registers(kernel: Kernel) -> str:
    return f"{_MARKS[kernel.accuracy]}{kernel.registers}"


def _indented(renderable: RenderableType) -> RenderableType:
    return Padding.indent(renderable, 2)


def _table(kernels: list[Kernel], report: Report) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold", collapse_padding=True, padding=(0, 2, 0, 0))
    table.add_column("Line", justify="right", overflow="fold")
    table.add_column("Kernel", overflow="fold")
    for heading in ("Regs", "Spills", "Stack", "Shared", "Occupancy"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("Limit")
    overloaded = {name for name, count in Counter(kernel.name for kernel in kernels).items() if count > 1}
    for kernel in kernels:
        point = operating_point(kernel, report.launches)
        file = "" if kernel.path == report.path else f"{os.path.basename(kernel.path)}:"
        table.add_row(
            Text(one_line(f"{file}{kernel.line or ''}"), "dim"),
            Text(one_line(shortened(kernel.signature if kernel.name in overloaded else kernel.name, 120))),
            Text(marked_registers(kernel)),
            Text(size(kernel.spill_store_bytes), "yellow" if kernel.spill_store_bytes else "dim"),
            *(
                Text(size(count), "" if count else "dim")
                for count in (kernel.stack_bytes, kernel.static_shared_bytes)
            ),
            Text(str(point)),
            Text(limits(point.occupancy.limited_by[:1]).replace(" memory", ""), "dim"),
        )
    return table


def _place(location: Location) -> str:
    return f"{shown_path(location.path)}:{location.line}:{location.column}"


def finding_text(finding: Finding) -> Text:
    """In the form that editors and CI read from compilers."""
    text = Text.assemble(
        (f"{_place(finding.location)}: ", "bold"),
        (f"{finding.severity}: ", f"bold {_COLOURS[finding.severity]}"),
        printable(finding.message).replace("\n", "\n    "),
        (f" [{finding.code}]", "dim"),
    )
    for related in finding.related[:8]:
        text.append(f"\n    {_place(related.location)}: {one_line(related.message)}", "dim")
    return text


def summary(report: Report, files: int) -> Text:
    counts = Counter(finding.severity for finding in report.diagnostics)
    kernels = len({(kernel.path, kernel.signature) for kernel in report.kernels})
    found = ", ".join(counted(counts[level], level) for level in (Severity.ERROR, Severity.WARNING))
    return Text(f"{counted(kernels, 'kernel')} in {counted(files, 'file')}: {found}", "bold")
