"""Prints what `check` found, in each of its formats."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from warpgauge import __version__
from warpgauge.cli.compiling import output_width, print_json
from warpgauge.engine.batch import merged
from warpgauge.features.gate.check import CheckRun
from warpgauge.model import Code, Finding, WarpgaugeError
from warpgauge.model.errors import COULD_NOT_RUN
from warpgauge.views.text import one_line

if TYPE_CHECKING:
    from rich.text import Text

FORMATS = ("text", "concise", "json", "sarif", "github", "markdown")


# Each format is imported only when it is printed, to keep a check of unchanged files quick.


def _root() -> str:
    """Code scanning and annotations want paths from the root of the repository."""
    from warpgauge.project.history import repository_of

    return repository_of(os.path.join(os.getcwd(), "file")) or os.getcwd()


def print_outcome(outcome: CheckRun, form: str, lists_accesses: bool, renewal: str) -> None:
    """`renewal` is the command that renews the baseline."""
    if form == "json":
        _print_json(outcome)
    elif form == "sarif":
        from warpgauge.features.explain import explanation
        from warpgauge.views.formats.sarif import sarif

        pages = {code: explanation(code) for code in Code}
        completed = outcome.verdict.status != COULD_NOT_RUN
        print_json(sarif(outcome.whole, _root(), outcome.notes, completed, __version__, pages))
    elif form == "markdown":
        print(_markdown(outcome, renewal), end="")
    elif form == "concise":
        _print_concisely(outcome)
    elif form == "github":
        _print_annotations(outcome)
    else:
        _print_text(outcome, lists_accesses)
    _explain_status(outcome)


def _print_json(outcome: CheckRun) -> None:
    from warpgauge.views.formats.as_json import report_json
    from warpgauge.views.formats.comparison import comparison_json

    baseline = outcome.comparison and comparison_json(outcome.comparison)
    print_json(report_json(outcome.whole) | {"baseline": baseline, "notes": outcome.notes})


def _print_annotations(outcome: CheckRun) -> None:
    from warpgauge.views.formats import github

    lines = [
        *github.annotation_lines(_all_findings(outcome), set(outcome.verdict.causes), outcome.notes, _root()),
        *map(github.log_line, _comparison_lines(outcome)),
    ]
    print("".join(f"{line}\n" for line in lines), end="")


def _all_findings(outcome: CheckRun) -> list[Finding]:
    """With those that are silenced and fail the run all the same."""
    return list(dict.fromkeys((*outcome.whole.diagnostics, *outcome.verdict.causes)))


def _print_concisely(outcome: CheckRun) -> None:
    from warpgauge.views.formats.terminal import finding_line

    _print_styled([finding_line(each) for each in _all_findings(outcome)])
    for note in outcome.notes:
        print(one_line(f"warpgauge: {note}"), file=sys.stderr)


def _print_styled(lines: Sequence[Text]) -> None:
    if lines and sys.stdout.isatty():
        from rich.console import Console

        Console().print(*lines, sep="\n", soft_wrap=True)
    else:
        print("".join(f"{line.plain}\n" for line in lines), end="")


def _comparison_lines(outcome: CheckRun) -> list[str]:
    if not outcome.comparison:
        return []
    from warpgauge.views.formats.comparison import comparison_lines

    return list(comparison_lines(outcome.comparison))


def print_refusal(message: str, form: str) -> None:
    """For a run that ends before it has an outcome."""
    if form == "github":
        from warpgauge.views.formats import github

        print(github.error(message))


def _explain_status(outcome: CheckRun) -> None:
    """These findings are warnings, and may be silenced, so nothing else would explain the exit status."""
    if outcome.verdict.status == COULD_NOT_RUN:
        sys.stdout.flush()
        for each in outcome.verdict.causes:
            if each.code in (Code.BAD_SETTING, Code.NOT_CHECKED):
                place = f"{each.location.path}:{each.location.line}"
                print(one_line(f"warpgauge: the check is incomplete: {place}: {each.text}"), file=sys.stderr)


def add_to_summary(outcome: CheckRun, path: str, renewal: str) -> None:
    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"{_markdown(outcome, renewal)}\n")
    except OSError as error:
        raise WarpgaugeError(f"cannot write the summary to '{path}': {error.strerror}") from error


def _markdown(outcome: CheckRun, renewal: str) -> str:
    from warpgauge.views.formats.markdown import markdown_summary

    verdict, files = outcome.verdict, len(outcome.reports)
    return markdown_summary(
        outcome.whole,
        files,
        _root(),
        verdict.status,
        verdict.causes,
        outcome.comparison,
        outcome.notes,
        renewal,
    )


def _print_text(outcome: CheckRun, lists_accesses: bool) -> None:
    from warpgauge.views.formats import terminal

    width = output_width()
    lines, printed = [], set[Finding]()
    for report in outcome.reports:
        lines += [*terminal.file_report(report, width), terminal.BLANK]
        if lists_accesses:
            from warpgauge.views.formats.access_table import access_table

            lines += [*access_table(report), terminal.BLANK]
        if new := [finding for finding in report.diagnostics if finding not in printed]:
            lines += [*terminal.findings_text(new), terminal.BLANK]
        printed.update(new)
    lines.append(terminal.summary(merged(outcome.reports), len(outcome.reports)))
    _print_styled(lines)
    for line in (*_comparison_lines(outcome), *outcome.notes):
        print(one_line(line))
