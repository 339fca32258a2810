"""Findings as the commands that GitHub Actions turns into annotations."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from warpgauge.model import Finding, Severity
from warpgauge.views.text import counted, detail, one_line, printable

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}
# GitHub shows so many of each level for a step, and drops the rest without a word.
_MOST_OF_A_LEVEL = 10


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def relative(path: str, root: str) -> str:
    return Path(path).relative_to(root).as_posix() if Path(path).is_relative_to(root) else path


def annotation_lines(
    findings: Sequence[Finding], causes: Collection[Finding], notes: Sequence[str], root: str
) -> Iterator[str]:
    """What fails the run is an error, whatever its severity. The last of a full level counts the rest."""
    by_level: dict[str, list[Finding]] = {"error": [], "warning": [], "notice": []}
    for finding in findings:
        by_level[_LEVELS.get(Severity.ERROR if finding in causes else finding.severity, "notice")].append(
            finding
        )
    if notes:
        yield _about_the_run("notice", "\n".join(notes))
    for level, own in by_level.items():
        room = _MOST_OF_A_LEVEL - bool(notes and level == "notice")
        shown = len(own) if len(own) <= room else room - 1
        own = _each_kind_first(own) if own[shown:] else own
        yield from (_annotation(each, level, root) for each in own[:shown])
        if rest := own[shown:]:
            codes = ", ".join(dict.fromkeys(each.code for each in rest))
            yield _about_the_run(
                level, f"{counted(len(rest), f'more {level}')} ({codes}): see this step's log."
            )
        for each in rest:
            place = f"{relative(each.location.path, root)}:{each.location.line}"
            yield log_line(f"{level}: {place}: {each.message} [{each.code}]")


def _each_kind_first(findings: Sequence[Finding]) -> list[Finding]:
    """So that one file or one code does not take all the room."""
    kinds: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        kinds.setdefault((finding.code, finding.location.path), []).append(finding)
    ranks = {finding: rank for own in kinds.values() for rank, finding in enumerate(own)}
    return sorted(findings, key=ranks.__getitem__)


def _annotation(finding: Finding, level: str, root: str) -> str:
    place = finding.location
    properties = {"file": relative(place.path, root), "line": place.line, "col": place.column}
    properties |= {"endColumn": place.end_column, "title": f"warpgauge: {finding.code}"}
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items() if value)
    text = "\n".join([finding.message, *map(detail, finding.details)])
    return f"::{level} {listed}::{_data(text)}"


def _about_the_run(level: str, text: str) -> str:
    return f"::{level} title=warpgauge::{_data(text)}"


def error(text: str) -> str:
    return _about_the_run("error", text)


def log_line(text: str) -> str:
    """Makes a line safe to log: the runner obeys the old `##[command]` form anywhere in a line.

    The line must start with our own words, because a leading `::` is not escaped.
    """
    return one_line(text).replace("##[", "## [")
