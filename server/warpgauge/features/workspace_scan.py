"""The figures of a workspace's files that are not open, as their hints would show them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from warpgauge.base.files import text_or_nothing
from warpgauge.base.inputs import FileSeen, InputLog, Inputs, files_seen, still_hold
from warpgauge.base.jobs import Job, Priority
from warpgauge.base.parallel import in_workers
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.attempt import attempt
from warpgauge.engine.batch import cuda_sources, scheduled
from warpgauge.engine.purpose import Purpose
from warpgauge.engine.recall import Recall, Result
from warpgauge.model import Report, Snapshot, Stage, Step, StepFailure, WarpgaugeError
from warpgauge.project.tree import walk
from warpgauge.source.signatures import may_hold_kernels, signatures
from warpgauge.source.text import code_only
from warpgauge.source.units import is_header

_UNTIL = Stage.LAUNCHES  # the list shows no accesses and no other architectures


@dataclass(frozen=True)
class Scanned:
    snapshot: Snapshot
    inputs: InputLog
    outcome: Report | StepFailure


@dataclass(frozen=True)
class Sources:
    paths: list[str]
    headers: list[str]
    folders: list[FileSeen]

    @classmethod
    def of(cls, base: Snapshot) -> Sources:
        folders: list[FileSeen] = []
        files = list(dict.fromkeys(path for root in base.roots for path in walk(root, seen_folders=folders)))
        return cls(cuda_sources(files, base), list(filter(is_header, files)), folders)


@dataclass(frozen=True)
class Coverage:
    """The headers that one compile takes in."""

    compiled_file: str
    included: frozenset[str]
    with_kernels: frozenset[str]

    @classmethod
    def of(cls, report: Report) -> Coverage:
        compiled = report.compilations[0].path if report.compilations else report.path
        return cls(compiled, report.dependencies, frozenset(k.path for k in report.kernels) - {compiled})


@dataclass(frozen=True)
class ScanRequest:
    base: Snapshot
    skipped: Collection[str]  # open files, which have figures of their own
    opened: Sequence[Coverage]  # of those files
    most_compiles: int | None


@dataclass(frozen=True)
class Scan:
    sources: Sources
    files: list[Scanned]  # where two have the same kernel, the later is the one that its hint shows
    loose_headers: Inputs  # nothing includes them, and an edit may give them a kernel

    @property
    def inputs(self) -> Inputs:
        return self.loose_headers.union(*(each.inputs.observations for each in self.files))


class TooManyCompiles(Exception):
    def __init__(self, count: int) -> None:
        self.count = count


class Scanner:
    """Keeps each file's outcome while its inputs hold, so that a scan after one change is quick."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        # Only a memory, as a cancelled scan may still be running on another thread.
        self._known: dict[str, Scanned] = {}

    def scan(self, request: ScanRequest, job: Job, advance: Callable[[int, int], object]) -> Scan:
        """`advance` is told how many files of how many are compiled."""
        sources, job = Sources.of(request.base), job.with_priority(Priority.BACKGROUND)

        def scanned(paths: Iterable[str]) -> list[Scanned]:
            snapshots = [replace(request.base, path=path) for path in paths if path not in request.skipped]
            return self._files(snapshots, request.most_compiles, job, advance)

        files = scanned(sources.paths)
        reports = (each.outcome for each in files if isinstance(each.outcome, Report))
        compiles = [*map(Coverage.of, reports), *request.opened]
        covered = set(sources.paths).union(*(each.included for each in compiles))
        loose = [path for path in sources.headers if path not in covered]
        loose_seen = files_seen(loose)
        files += scanned([*_shared_headers(compiles), *filter(_may_have_instances, loose)])
        self._known = {each.snapshot.path: each for each in files}
        return Scan(sources, files, loose_seen)

    def _files(
        self, snapshots: Sequence[Snapshot], most: int | None, job: Job, advance: Callable[[int, int], object]
    ) -> list[Scanned]:
        recall, files, rest = Recall(until=_UNTIL), dict[str, Scanned](), dict[str, Snapshot]()
        for now in snapshots:
            known = self._known.get(now.path)
            if file := known if self._holds(known, now) else _stored(recall, now, job):
                files[now.path] = self._known[now.path] = file
            else:
                rest[now.path] = now
        if most is not None and len(rest) > most:
            raise TooManyCompiles(len(rest))
        tasks = [(rest[path], purpose) for path, purpose in scheduled(list(rest), job.cores).items()]
        outcomes = zip(tasks, in_workers(tasks, _scanned, job), strict=True)
        for done, ((snapshot, _), outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, WarpgaugeError):  # its worker has died
                outcome = Scanned(snapshot, InputLog(), StepFailure(Step.ANALYSIS, str(outcome), False))
            files[snapshot.path] = self._known[snapshot.path] = outcome
            advance(done, len(tasks))
        return [files[snapshot.path] for snapshot in snapshots]

    def _holds(self, known: Scanned | None, now: Snapshot) -> bool:
        if not known:
            return False
        then = known.snapshot
        edited = (path for path in {*then.texts, *now.texts} if then.texts.get(path) != now.texts.get(path))
        return (
            # A failed stage may be a passing fault of the machine.
            isinstance(known.outcome, Report)
            and all(each.is_work_limit for each in known.outcome.failures)
            and (then.options, then.roots, then.consent) == (now.options, now.roots, now.consent)
            and not any(map(known.inputs.depends_on, edited))
            and still_hold(known.inputs.observations)
            and self._analyzer.searches_hold(now, known.inputs)
        )


def _stored(recall: Recall, snapshot: Snapshot, job: Job) -> Scanned | None:
    job.check()
    job = replace(job, inputs=InputLog())
    result = attempt(Step.ANALYSIS, snapshot.path, lambda: recall.stored(snapshot, job))
    return Scanned(snapshot, job.inputs, result.report) if isinstance(result, Result) else None


def _scanned(job: Job, task: tuple[Snapshot, Purpose]) -> Scanned:
    snapshot, purpose = task
    job = replace(job, inputs=InputLog())
    job.inputs.add(files_seen([snapshot.path]))

    def report() -> Report:
        return Recall(purpose, _UNTIL).result(snapshot, job).report

    return Scanned(snapshot, job.inputs, attempt(Step.ANALYSIS, snapshot.path, report))


def _shared_headers(compiles: Iterable[Coverage]) -> list[str]:
    """Its includers may each launch a header's kernel in their own way, and its hint follows just one."""
    pairs = {(each.compiled_file, path) for each in compiles for path in each.with_kernels}
    return sorted(path for path, count in Counter(path for _, path in pairs).items() if count > 1)


def _may_have_instances(header: str) -> bool:
    """A library's unused templates are many, and would give no row."""
    text = text_or_nothing(header)
    if not may_hold_kernels(text):
        return False
    code = code_only(text)  # without directives, as a header may only define a macro for __global__
    templates = sum(each.is_template for each in signatures(text))
    is_only_templates = templates >= code.count("__global__") and templates > 0
    return may_hold_kernels(code) and (not is_only_templates or "<<<" in code)
