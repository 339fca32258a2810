"""A report in a terminal. Everything goes in as Text, so that no name is read as markup."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich.text import Text

from warpgauge.model import Accuracy, Finding, Kernel, Location, Report, Severity, Use
from warpgauge.views.editor.hint import preview_hint
from warpgauge.views.editor.uses import use_hint
from warpgauge.views.operating_point import operating_point
from warpgauge.views.provenance import provenance, variant_in_words
from warpgauge.views.stack import stack_levels, stack_size
from warpgauge.views.text import counted, detail, limits, one_line, padded, shortened, size

BLANK = Text()
_COLOURS = {
    Severity.ERROR: "red",
    Severity.WARNING: "yellow",
    Severity.INFORMATION: "cyan",
    Severity.HINT: "dim",
}
_HEADINGS = ("Line", "Kernel", "Regs", "Spills", "Stack", "Shared", "Max block", "Occupancy", "Limit")
_FIGURE_COLUMNS = (0, *range(2, len(_HEADINGS) - 1))
_NARROWEST_NAME, _MOST_RELATED, _LONGEST_LINE = 32, 8, 1000
_MARKS = {Accuracy.EXACT: "", Accuracy.APPROXIMATE: "≈", Accuracy.LOWER_BOUND: "≥"}


def shown_path(path: str) -> str:
    relative = os.path.relpath(path)
    return one_line(path if relative.startswith(os.pardir) else relative)


def file_report(report: Report, width: int) -> Iterator[Text]:
    """The figures of one file, without its findings. `width` is the room for its tables."""
    yield Text(shown_path(report.path), "bold")
    if not report.compilations:
        yield Text("  no figures" if report.diagnostics else "  no kernels")
    said: set[str] = set()
    for compilation in report.compilations:
        lines = [line for line in provenance(compilation, report.path) if line not in said]
        said.update(lines)
        yield from (Text(f"  {one_line(line)}", "dim") for line in lines)
        kernels = [kernel for kernel in report.kernels if compilation.made(kernel)]
        if kernels:
            yield from _table(kernels, report, width)
            yield from _uses(compilation.arch, report)
        elif compilation.has_no_code and not compilation.failed:
            yield Text(f"  no figures: there is no code that {compilation.arch} can run", "red")
        elif not any(each.awaits_run for each in report.not_instantiated):
            yield (
                Text("  no figures: it does not compile", "red")
                if compilation.failed or compilation.refused
                else Text("  no kernels")
            )
        for each in compilation.refused:
            yield Text(f"  line {each.location.line}: {one_line(each.name)} does not compile", "red")
        for kernel in kernels:
            if kernel.call_stack and kernel.stack_unbounded:
                yield Text(one_line(f"  stack of {kernel.label}: {stack_levels(kernel.call_stack)}"), "dim")
        for mark, caveat in dict.fromkeys((_MARKS[k.accuracy], k.caveat) for k in kernels if k.caveat):
            yield Text(one_line(f"  {mark} {caveat}"), "yellow")
    previews = {each.template: each for each in report.previews}
    for template in report.not_instantiated:
        state = f"has {template.lacks}" if template.awaits_run else "is not instantiated"
        yield Text(f"  line {template.line}: {one_line(template.name)} {state}", "dim")
        if preview := previews.get(template):
            shown = (
                (k.name, preview_hint(replace(preview, kernels=(k,), failures=())).label)
                for k in preview.kernels
            )
            for name, about in (*shown, *preview.failures):
                yield Text(one_line(f"    {shortened(name)}: {about}"), "dim")


def marked_registers(kernel: Kernel) -> str:
    return f"{_MARKS[kernel.accuracy]}{kernel.registers}"


def _table(kernels: list[Kernel], report: Report, width: int) -> Iterator[Text]:
    """Laid out here, since rich's Table takes milliseconds for a row and a project has thousands."""
    overloaded = {name for name, count in Counter(kernel.name for kernel in kernels).items() if count > 1}
    rows = [[(heading, "bold") for heading in _HEADINGS]]
    rows += [_row(kernel, kernel.name in overloaded, report) for kernel in kernels]
    texts = [[text for text, _ in row] for row in rows]
    other_columns = padded([[row[0], *row[2:]] for row in texts])[0]
    room = max(width - sum(len(cell) + 2 for cell in other_columns) - 2, _NARROWEST_NAME)
    for cells in texts:
        cells[1] = shortened(cells[1], room)
    for row, cells in zip(rows, padded(texts, right=_FIGURE_COLUMNS), strict=True):
        cells[-1] = cells[-1].rstrip()
        yield Text.assemble(*((f"  {cell}", style) for cell, (_, style) in zip(cells, row, strict=True)))


def _uses(arch: str, report: Report) -> Iterator[Text]:
    """The file's own lines that lead to kernels of other files."""
    by_line: dict[int, list[Use]] = {}
    for use in (each for each in report.uses if each.arch == arch and report.kernels_of([each])):
        by_line.setdefault(use.location.line, []).append(use)
    for line, uses in sorted(by_line.items()):
        largest = max(report.kernels_of(uses), key=lambda each: each.registers)
        names = largest.label + (f" and {len(uses) - 1} more" if uses[1:] else "")
        yield Text(one_line(f"  line {line}: {names}: {use_hint(uses, report).label}"))


def _row(kernel: Kernel, is_overloaded: bool, report: Report) -> list[tuple[str, str]]:
    point = operating_point(kernel, report.launches_of(kernel))
    file = "" if kernel.path == report.path else f"{os.path.basename(kernel.path)}:"
    name = kernel.signature if is_overloaded else kernel.label
    name = f"{kernel.label}: {variant_in_words(kernel.triton)}" if kernel.triton else name
    return [
        (one_line(f"{file}{kernel.line or ''}"), "dim"),
        (one_line(name), ""),
        (marked_registers(kernel), ""),
        (size(kernel.spill_store_bytes), "yellow" if kernel.spill_store_bytes else "dim"),
        (stack_size(kernel), "" if kernel.stack_bytes or kernel.call_stack else "dim"),
        (point.shared, "" if point.footprint.shared_bytes or point.unknown_shared else "dim"),
        (str(kernel.max_block), ""),
        (str(point), ""),
        (limits(() if point.is_empty else point.occupancy.limited_by[:1]).replace(" memory", ""), "dim"),
    ]


def _place(location: Location) -> str:
    return f"{shown_path(location.path)}:{location.line}:{location.column}"


def finding_line(finding: Finding) -> Text:
    """As `path:line:column: severity: message`, the compilers' form that editors and CI read."""
    return Text.assemble(
        (f"{_place(finding.location)}: ", "bold"),
        (f"{finding.severity}: ", f"bold {_COLOURS[finding.severity]}"),
        shortened(one_line(finding.uncut().message), _LONGEST_LINE),
        (f" [{finding.code}]", "dim"),
    )


def findings_text(findings: Iterable[Finding]) -> Iterator[Text]:
    """Each with its details and related lines. An assumption is said once."""
    assumed: set[str] = set()
    for finding in map(Finding.uncut, findings):
        yield finding_line(finding)
        yield from (Text(f"    {detail(each)}", "dim") for each in finding.details if each not in assumed)
        assumed.update(each for each in finding.details if each.startswith("Assumed: "))
        for related in finding.related[:_MOST_RELATED]:
            yield Text(f"    {_place(related.location)}: {detail(related.message)}", "dim")


def summary(report: Report, files: int) -> Text:
    counts = Counter(finding.severity for finding in report.diagnostics)
    kernels = len({(kernel.path, kernel.signature, kernel.unit) for kernel in report.kernels})
    found = ", ".join(counted(counts[level], level) for level in (Severity.ERROR, Severity.WARNING))
    return Text(f"{counted(kernels, 'kernel')} in {counted(files, 'file')}: {found}", "bold")
