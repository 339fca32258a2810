"""The baseline that a commit would have, made from the earlier version of each file that is checked."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse

from warpgauge.base.jobs import Job
from warpgauge.engine.recall import Recall, Result
from warpgauge.features.gate.compare import recorded
from warpgauge.features.gate.names import Names
from warpgauge.features.past import Past
from warpgauge.features.selection import Selection
from warpgauge.model import (
    Caveat,
    CaveatKind,
    Code,
    Finding,
    Kernel,
    Report,
    Severity,
    Snapshot,
    WarpgaugeError,
)
from warpgauge.model.baselines import Section
from warpgauge.model.findings import LONGEST_MESSAGE
from warpgauge.occupancy.working_size import working_size

# The build has answered, and only does not list the file.
_OF_AN_ASKED_BUILD = (CaveatKind.NOT_IN_BUILD, CaveatKind.BORROWED_FLAGS)
_PLACE = re.compile(r"\blines? \d+|[\w./-]+\.\w+:\d+")
_Analyze = Callable[[Snapshot], Result]
_FIGURE = re.compile(r"(?<![\w<])\d[\d,.]*")


@dataclass
class CommitRecords:
    """What some files had in the commit."""

    baseline: dict[str, dict[str, Section]] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)
    errors: dict[str, Counter[Hashable]] = field(default_factory=dict)  # by today's path
    demands: dict[tuple[str, str], tuple[float, ...]] = field(default_factory=dict)  # by signature and arch

    def update(self, other: CommitRecords) -> None:
        for file, sections in other.baseline.items():
            self.baseline.setdefault(file, {}).update(sections)
        for path, errors in other.errors.items():
            self.errors[path] = self.errors.get(path, Counter()) | errors
        self.notes |= other.notes
        self.demands |= other.demands

    def _has_grown(self, error: Finding, report: Report) -> bool:
        """Whether a kernel that is over its budget, or another instance of it, needs more than it did."""
        if error.code != Code.OVER_BUDGET:
            return False
        place = error.location.path, error.location.line
        return any(
            now > then
            for kernel in report.kernels
            if (kernel.path, kernel.line) == place
            for now, then in zip(
                _demands(kernel, report), self.demands.get((kernel.signature, kernel.arch), ()), strict=False
            )
        )

    def with_old_errors_excused(self, report: Report, findings: Iterable[Finding], past: Past) -> Report:
        """An error that the commit has too becomes a warning. `findings` are as the checks gave them."""
        unit = report.compilations[0].path if report.compilations else report.path
        old = self.errors.get(report.path, Counter()) | self.errors.get(unit, Counter())
        # The kernels of a file that was moved were another file's.
        for path in () if past.has(report.path) else filterfalse(os.path.lexists, self.errors):
            old |= self.errors[path]
        errors = _errors(report, findings)
        keys = [_identity(each, report, str) for each in errors]
        counts = Counter(keys)
        new = {
            (each.code, each.location)
            for each, key in zip(errors, keys, strict=True)
            if counts[key] > old[key] or self._has_grown(each, report)
        }
        excused = {(each.code, each.location) for each in errors} - new
        return replace(
            report,
            diagnostics=tuple(
                _as_old(each, past.ref) if (each.code, each.location) in excused else each
                for each in report.diagnostics
            ),
        )


class _NotStored(Exception):
    pass


class Commit:
    """Gives the records of one file at a time. It is plain data, so that workers can."""

    def __init__(self, past: Past, names: Names, selection: Selection) -> None:
        self._past, self._names, self._narrowed = past, names, selection.narrowed
        root = past.tree.of(past.tree.root)
        self._earlier_names = Names(os.path.join(root, ".git"), [root])

    def records(self, today: Result, job: Job) -> CommitRecords:
        """`job` is the one that made `today`. Raises WarpgaugeError where no comparison would be sound."""
        return self._records(today, job, partial(Recall().result, job=job))

    def stored_records(self, today: Result, job: Job) -> CommitRecords | None:
        """As `records`, if that needs no compile."""

        def stored(snapshot: Snapshot) -> Result:
            if result := Recall().stored(snapshot, job):
                return result
            raise _NotStored

        try:
            return self._records(today, job, stored)
        except _NotStored:
            return None

    def records_of_deleted(self, snapshot: Snapshot, archs: Sequence[str], job: Job) -> CommitRecords:
        earlier = self._narrowed(self._past.snapshot_of(snapshot))
        return self._version(earlier, archs, partial(Recall().result, job=job), is_sure=False)

    def _records(self, today: Result, job: Job, analyze: _Analyze) -> CommitRecords:
        path, past, records = today.snapshot.path, self._past, CommitRecords()
        archs = [each.arch for each in today.report.compilations]
        unit = today.report.compilations[0].path if archs and not today.has_parts else path
        self._require_same_guess(today)
        is_known = past.has(path) or past.is_the_machines(path)
        if not is_known and not past.has(unit):
            return records
        snapshot, is_sure = past.with_its_build(today, job), not _doubts(today.report)
        if is_known and past.is_alike(today, snapshot, job.inputs, job):
            return self._recorded(today, self._names)
        if past.has(path) or (is_known and past.tree.is_copied(path)):
            records.update(self._version(self._narrowed(snapshot), archs, analyze, is_sure))
        # A header's kernel may have been in the file that it is compiled through, and is then not new.
        if unit != path and past.has(unit) and today.report.kernels:
            records.update(self._version(replace(snapshot, path=past.tree.of(unit)), archs, analyze, is_sure))
        return records

    def _require_same_guess(self, today: Result) -> None:
        """Where both versions would get the same guess at their flags, a change of the build goes unseen."""
        guesses = [
            each for each in _doubts(today.report) if each.is_a_guess and each.kind not in _OF_AN_ASKED_BUILD
        ]
        if guesses and (changed := self._past.tree.changed_build_files):
            raise WarpgaugeError(
                f"{self._names.of(today.snapshot.path)} cannot be compared: {self._names.of(changed[0])} has "
                f"changed since {self._past.ref} and may give it flags, but {guesses[0]}"
            )

    def _version(
        self, snapshot: Snapshot, archs: Sequence[str], analyze: _Analyze, is_sure: bool
    ) -> CommitRecords:
        """Where today's flags are sure, as `is_sure` says, the commit's must be too."""
        records = CommitRecords()
        try:
            own = self._usable(snapshot, analyze, is_sure)
            records.update(self._recorded(own, self._earlier_names))
            built = {each.arch for each in own.report.compilations}
            if built and (lacking := [each for each in archs if each not in built]):
                snapshot = replace(snapshot, options={**snapshot.options, "arch": lacking})
                other = self._usable(snapshot, analyze, is_sure)
                records.update(self._recorded(_without_new_faults(other, own), self._earlier_names))
        except WarpgaugeError as error:
            file, cause = self._earlier_names.of(snapshot.path), self._past.tree.original(str(error))
            records.notes.add(f"The kernels of {file} count as new. In {self._past.ref}, {cause}.")
        return records

    def _usable(self, snapshot: Snapshot, analyze: _Analyze, is_sure: bool) -> Result:
        result = self._past.analyze(snapshot, analyze)
        for doubt in _doubts(result.report):
            if is_sure or doubt.kind == CaveatKind.UNUSABLE_SETTING:
                raise WarpgaugeError(str(doubt))
        if result.report.failed:
            raise WarpgaugeError("it does not compile")
        return result

    def _recorded(self, result: Result, names: Names) -> CommitRecords:
        report, original = result.report, self._past.tree.original
        errors = Counter(_identity(error, report, original) for error in _errors(report, result.findings))
        return CommitRecords(
            {file: dict(sections) for file, sections in recorded([report], names).items()},
            errors={original(result.snapshot.path): errors},
            demands={(kernel.signature, kernel.arch): _demands(kernel, report) for kernel in report.kernels},
        )


def _doubts(report: Report) -> list[Caveat]:
    return [caveat for each in report.compilations for caveat in each.caveats if caveat.is_about_the_build]


def _without_new_faults(other: Result, own: Result) -> Result:
    """`other` is for architectures that the commit's build lacks. What goes wrong only there is new."""

    def has_fault(kernel: Kernel) -> bool:
        return bool(kernel.spill_store_bytes or kernel.local_bytes)

    faulty = {each.signature for each in own.report.kernels if has_fault(each)}
    kernels = tuple(each for each in other.report.kernels if not has_fault(each) or each.signature in faulty)
    failing = {(each.code, each.location) for each in _errors(own.report, own.findings)}
    findings = tuple(each for each in other.findings if (each.code, each.location) in failing)
    return replace(other, report=replace(other.report, kernels=kernels), findings=findings)


def _demands(kernel: Kernel, report: Report) -> tuple[float, ...]:
    """All that a budget can limit. More is worse."""
    size = working_size(kernel, report.launches_of(kernel))
    memory = kernel.spill_store_bytes or 0, kernel.stack_bytes, size.footprint.shared_bytes
    return kernel.registers, *memory, -size.occupancy.occupancy


def _errors(report: Report, findings: Iterable[Finding]) -> list[Finding]:
    """The findings behind the errors that are shown. One error stands for all architectures and instances."""
    found = list(dict.fromkeys(findings))
    errors = []
    for shown in (each for each in report.diagnostics if each.severity == Severity.ERROR):
        behind = [each for each in found if (each.code, each.location) == (shown.code, shown.location)]
        # A setting may have raised the severity, and the last checks leave only what is shown.
        errors += [each for each in behind if each.severity == Severity.ERROR] or behind or [shown]
    return errors


def _as_old(error: Finding, ref: str) -> Finding:
    marked = f"(old) {error.message}"
    return replace(
        error,
        severity=Severity.WARNING,
        message=marked if len(marked) <= LONGEST_MESSAGE else error.message,
        details=(f"{ref} has this error too, so it does not fail the check.", *error.details),
    )


def _identity(error: Finding, report: Report, original: Callable[[str], str]) -> Hashable:
    """What an error is known by after its lines have moved."""
    if error.code in (Code.LAUNCH_WILL_FAIL, Code.LAUNCH_MAY_FAIL):
        here = [
            each for each in report.launches if each.location == error.location and each.arch == error.arch
        ]
        here = [each for each in here if each.cause and error.kernel in (None, each.mangled_name)]
        if here:
            return error.code, error.arch, frozenset((each.kernel, each.cause) for each in here)
    varying = _FIGURE if error.code == Code.OVER_BUDGET else _PLACE
    # Where a message is cut or split depends on the length of its paths.
    return error.code, error.arch, varying.sub("", original(error.uncut().text.replace("\n", " ")))
