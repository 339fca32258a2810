"""Writes the baseline of some files, unless their figures are missing or cannot be trusted."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from warpgauge.checks.findings.not_checked import not_checked
from warpgauge.features.gate.checking import Checked, Files, check_files
from warpgauge.features.gate.compare import recorded, usual_archs
from warpgauge.features.gate.file import existing_baseline, locked, write_baseline
from warpgauge.features.gate.names import Names
from warpgauge.model import Code, Location, Loss, WarpgaugeError
from warpgauge.model.baselines import Baseline
from warpgauge.source.units import is_python


class NotRecorded(WarpgaugeError):
    def __init__(self, causes: Sequence[str]) -> None:
        super().__init__("; ".join(causes))
        self.causes = causes


@dataclass(frozen=True)
class Recording:
    checked: Sequence[Checked]
    names: Names
    new: Baseline
    kept: Baseline  # of other files


def record(files: Files, output: str) -> Recording:
    listed = files.listed()
    if not os.path.isdir(os.path.dirname(output)):
        raise WarpgaugeError(f"cannot write {output}: its folder does not exist")
    at_start, names = existing_baseline(output), Names(output, files.paths)
    checked = check_files(listed, files, lambda path: usual_archs(at_start, names.of(path)))
    if causes := list(dict.fromkeys(filter(None, (_objection(each, names, at_start) for each in checked)))):
        raise NotRecorded(causes)
    new = dict(recorded([each.report for each in checked], names))
    with locked(output):
        # Another command may have written it while this one compiled.
        old = existing_baseline(output)
        for file, sections in new.items():
            then = at_start.get(file, {})
            new[file] = {**{a: s for a, s in old.get(file, {}).items() if s != then.get(a)}, **sections}
        gone = set(filter(names.is_in_a_given_folder, names.gone(old)))
        kept = {file: sections for file, sections in old.items() if file not in new and file not in gone}
        # A Python file in a folder may only look as if it had kernels.
        new = {file: sections for file, sections in new.items() if sections or not is_python(file)}
        write_baseline(output, {**kept, **new})
    return Recording(checked, names, new, kept)


def _objection(checked: Checked, names: Names, old: Baseline) -> str | None:
    """Why the file cannot be recorded. A bad budget is no reason, as it changes no figure."""
    file = names.of(checked.report.path)
    for problem in checked.fatal_problems:
        if problem.loss == Loss.FIGURES:
            return f"{names.of(problem.location.path)}:{problem.location.line}: {problem.message}"
    for failure in checked.internal_failures:
        return f"{file}: {not_checked(failure, Location(checked.report.path, 1)).text}"
    if (unread := checked.unread_text) and old.get(file) and not checked.report.kernels:
        return f"{file}: {unread.message}"
    if lacking := next((each for each in checked.report.compilations if each.has_no_code), None):
        return f"{file}: there is no code that {', '.join(lacking.gpus) or lacking.arch} can run"
    errors = (each.text for each in checked.report.diagnostics if each.code == Code.COMPILE_ERROR)
    return f"{file}: {next(errors, 'it does not compile')}" if checked.has_no_figures else None
