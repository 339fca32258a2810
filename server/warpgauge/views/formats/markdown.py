"""A run in Markdown, for a job's summary or a pull request."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from warpgauge.model import Code, Finding, Kernel, Report, Severity
from warpgauge.model.baselines import Change, Comparison, Difference
from warpgauge.model.errors import COULD_NOT_RUN
from warpgauge.model.kernels import portable
from warpgauge.views.formats import terminal
from warpgauge.views.formats.comparison import described, in_order
from warpgauge.views.formats.github import relative
from warpgauge.views.operating_point import operating_point
from warpgauge.views.text import counted, detail, fenced, markdown, one_line, shortened, size

Item = TypeVar("Item")
# GitHub refuses a summary of over 1 MiB.
_MOST_ROWS, _LONGEST_CELL, _MOST_CAUSES = 100, 600, 5
_IGNORE = "`// warpgauge: ignore[regression]`"


def markdown_summary(
    report: Report,
    files: int,
    root: str,
    status: int,
    causes: Sequence[Finding],
    comparison: Comparison | None,
    notes: Sequence[str],
    renewal: str,
) -> str:
    """`causes` are the findings that fail the run, and `renewal` is the command that renews its baseline."""
    parts = [*_verdict(status, causes, root), *_how_to_accept(causes, comparison, renewal)]
    parts += [terminal.summary(report, files).plain, *(f"> {_text(note)}" for note in notes)]
    if comparison:
        parts += _changes(comparison)
    # The table of changes has the regressions.
    others = [each for each in report.diagnostics if each.code != Code.REGRESSION]
    findings = [
        (each.severity, each.code, _text(_place(each, root)), _prose(each.uncut().message))
        for each in sorted(others, key=lambda each: list(Severity).index(each.severity))
    ]
    if findings:
        parts += ["### Findings", *_table(("Severity", "Code", "Place", "Message"), findings)]
    if report.kernels:
        headings = "Kernel", "File", "Arch", "Registers", "Spills", "Occupancy"
        table = _table(headings, list(_kernel_rows(report, root)))
        parts += ["<details><summary>Kernels, by spills and registers</summary>", *table, "</details>"]
    return "\n\n".join(parts) + "\n"


def _verdict(status: int, causes: Sequence[Finding], root: str) -> Iterator[str]:
    if not status:
        yield "## ✅ warpgauge passes"
        return
    regressions = sum(each.code == Code.REGRESSION for each in causes)
    counts = ((regressions, "regression"), (len(causes) - regressions, "error"))
    why = " and ".join(counted(count, noun) for count, noun in counts if count)
    yield f"## ❌ warpgauge fails: {'the check is incomplete' if status == COULD_NOT_RUN else why}"
    lines = []
    for each in causes[:_MOST_CAUSES]:
        lines.append(f"- {_prose(each.message)} ({_text(_place(each, root))})")
        lines += (f"  - {_prose(detail(line))}" for line in each.details[:1])
    yield "\n".join(lines + [f"- And {len(causes) - _MOST_CAUSES:,} more."] * bool(causes[_MOST_CAUSES:]))


def _how_to_accept(causes: Sequence[Finding], comparison: Comparison | None, renewal: str) -> Iterator[str]:
    if not comparison or all(each.change != Change.REGRESSED for each in comparison.differences):
        return
    if all(each.code != Code.REGRESSION for each in causes):
        yield "The regressions below are accepted, by an ignore comment or by the setting `severity`."
    elif comparison.ref:
        yield f"To accept a regression, write {_IGNORE} above its kernel."
    else:
        yield "To accept the regressions, run this and commit the baseline:"
        yield fenced(renewal)


def _changes(comparison: Comparison) -> Iterator[str]:
    """A kernel's row has its worst change, and its figures once for the architectures that share them."""
    kernels: dict[tuple[str, str], list[Difference]] = {}
    for each in in_order(comparison):
        kernels.setdefault((each.file, portable(each.signature)), []).append(each)
    counts = Counter(own[0].change for own in kernels.values())
    totals = ", ".join(f"{counts[change]} {change}" for change in Change if counts[change])
    yield f"### Against {_text(comparison.ref or 'the baseline')}: {totals or 'no change'}"
    rows = [
        (
            own[0].change,
            _text(shortened(signature)),
            _text(file),
            "<br>".join(
                _text(f"{', '.join(each.arch for each in alike)}: {words}")
                for words, alike in _grouped(own, described).items()
            ),
        )
        for (file, signature), own in kernels.items()
    ]
    yield from _table(("Change", "Kernel", "File", "Figures"), rows)


def _kernel_rows(report: Report, root: str) -> Iterator[tuple[str, ...]]:
    def occupancy(kernel: Kernel) -> str:
        return str(operating_point(kernel, report.launches_of(kernel)))

    ordered = sorted(report.kernels, key=lambda each: (-(each.spill_store_bytes or 0), -each.registers))
    for own in _grouped(ordered, lambda kernel: kernel.identity).values():
        columns = (
            [each.arch for each in own],
            [terminal.marked_registers(each) for each in own],
            [size(each.spill_store_bytes) for each in own],
            [occupancy(each) for each in own],
        )
        figures = (" / ".join(cells if len(set(cells)) > 1 else cells[:1]) for cells in columns)
        yield tuple(map(_text, (own[0].label, relative(own[0].path, root), *figures)))


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> dict[object, list[Item]]:
    groups: dict[object, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _place(finding: Finding, root: str) -> str:
    return f"{relative(finding.location.path, root)}:{finding.location.line}"


def _text(text: str) -> str:
    """GitHub would take `@name` for a person to notify."""
    return re.sub(r"@(?!\d+\b)", "@\N{WORD JOINER}", markdown(shortened(text, _LONGEST_CELL)))


def _prose(message: str) -> str:
    """Names in backticks stay code, unless they hold what would end a table's cell."""
    parts = re.split(r"(?<!`)(`[^`|\\]+`)(?!`)", one_line(message))
    return "".join(part if index % 2 else _text(part) for index, part in enumerate(parts))


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The cells are Markdown already."""
    if rows:
        lines = [f"| {' | '.join(row)} |" for row in (headings, *rows[:_MOST_ROWS])]
        yield "\n".join([lines[0], "| --- " * len(headings) + "|", *lines[1:]])
    if rows[_MOST_ROWS:]:
        yield f"And {len(rows) - _MOST_ROWS:,} more."
