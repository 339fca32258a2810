"""Each kernel of a file on each of several cards."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.purpose import Purpose
from warpgauge.model import (
    Code,
    Compilation,
    FailingCard,
    Kernel,
    Launch,
    Report,
    Snapshot,
    Step,
    WarpgaugeError,
)
from warpgauge.model.surveys import Card, Cell, Row, Status, Survey
from warpgauge.occupancy.architectures import (
    arch_name,
    arch_number,
    base_arch,
    gpus_of,
    is_known,
    known_and_unknown,
    named_gpu,
)
from warpgauge.occupancy.compatibility import arch_of, code_run_by, is_ptx_code
from warpgauge.occupancy.working_size import working_size
from warpgauge.project.project import Project

COMMON_CARDS = ("T4", "A100", "RTX 3090", "RTX 4090", "H100", "B200", "RTX 5090")
_OF_LAUNCHES = (Step.LAUNCHES, Step.LAUNCH_VALUES, Step.BROKEN_HOST_CODE)
_Outcomes = dict[Card, Report | WarpgaugeError]


def cards_named(spellings: Iterable[str]) -> list[Card]:
    def card(spelling: str) -> Card:
        arch, gpu = arch_name(spelling), named_gpu(spelling)
        is_listed = gpu and gpu.memory_gib == (named_gpu(gpu.name) or gpu).memory_gib
        return Card(gpu.name if gpu and is_listed else spelling if gpu else arch, arch)

    return list(dict.fromkeys(map(card, known_and_unknown(spellings)[0])))


def survey(analyzer: Analyzer, snapshot: Snapshot, asked: Sequence[Card], job: Job) -> Survey:
    """Without `asked`: the common cards, those of the settings, and the build's other targets."""
    cards = list(asked) or cards_named([*COMMON_CARDS, *Project(snapshot).settings.arch])
    outcomes = _analysed(analyzer, snapshot, cards, job)
    if not asked:
        reports = (each for each in outcomes.values() if isinstance(each, Report))
        others = _cards_for_other_targets((code for each in reports for code in _held(each)), cards)
        outcomes |= _analysed(analyzer, snapshot, others, job)
        cards = sorted([*cards, *others], key=lambda card: arch_number(card.arch))
    rows = tuple(_rows(cards, outcomes))
    if not rows and (cause := next(filter(None, map(_failure, outcomes.values())), None)):
        raise WarpgaugeError(
            cause if snapshot.path in cause else f"{snapshot.path} does not compile: {cause}"
        )
    is_prebuilt = any(
        c.is_prebuilt for each in outcomes.values() if isinstance(each, Report) for c in each.compilations
    )
    return Survey(
        snapshot.path, tuple(cards), rows, is_prebuilt and not any(row.kernel.triton for row in rows)
    )


def cards_built_for(report: Report, chosen: Sequence[str]) -> list[Card]:
    """The chosen cards, and those that the build has machine code for. Empty if that is only the report's."""
    machine_code = [code for code in _held(report) if not is_ptx_code(code)]
    cards = cards_named(chosen)
    covered = {base_arch(card.arch) for card in cards}
    cards += (
        card
        for card in cards_named(COMMON_CARDS)
        if card.arch not in covered and code_run_by(card.arch, machine_code)
    )
    cards += _cards_for_other_targets(machine_code, cards)
    return sorted(cards, key=lambda card: arch_number(card.arch)) if cards[1:] and report.kernels else []


def failing_cards(
    analyzer: Analyzer, snapshot: Snapshot, cards: Sequence[Card], job: Job
) -> tuple[FailingCard, ...]:
    """A kernel that fails on every card is left out, since no card is to blame."""
    return tuple(
        FailingCard(row.kernel.identity, cell.card.name, cell.reason or "")
        for row in _rows(cards, _analysed(analyzer, snapshot, cards, job))
        if not all(cell.status.is_failure for cell in row.cells)
        for cell in row.cells
        if cell.status.is_failure
    )


def _held(report: Report) -> list[str]:
    return list(dict.fromkeys(code for each in report.compilations for code in each.built))


def _cards_for_other_targets(held: Iterable[str], cards: Sequence[Card]) -> list[Card]:
    covered = {base_arch(card.arch) for card in cards}
    archs = dict.fromkeys(base_arch(arch_of(code)) for code in held)
    return [
        Card(next((gpu.name for gpu in gpus_of(arch)), arch), arch)
        for arch in archs
        if arch not in covered and is_known(arch)
    ]


def _analysed(analyzer: Analyzer, snapshot: Snapshot, cards: Sequence[Card], job: Job) -> _Outcomes:
    """One analysis serves a card of each architecture, and follows the host code once for all of them."""
    outcomes: _Outcomes = {}
    is_one_at_a_time = False
    while waiting := [card for card in cards if card not in outcomes]:
        by_arch = {base_arch(card.arch): card for card in waiting}
        together = waiting[:1] if is_one_at_a_time else list(by_arch.values())
        asking = replace(snapshot, options={**snapshot.options, "arch": [card.name for card in together]})
        try:
            analysis = analyzer.analyze(asking, job, purpose=Purpose.SURVEYING)
        except WarpgaugeError as error:  # as for a card that this nvcc cannot compile for
            outcomes |= {} if together[1:] else {together[0]: error}
            is_one_at_a_time = True
            continue
        report = analysis.report
        # An analysis ends where its first architecture does not compile.
        reached = [card for card in together if not report.failed or _compilations(report, card)]
        outcomes |= dict.fromkeys(reached or together, _as_nvcc_sees_it(analysis))
    return outcomes


def _as_nvcc_sees_it(analysis: Analysis) -> Report:
    """Host code that was set aside still stops a build, unless only this machine lacks its headers."""
    report = analysis.report
    broken = {
        (each.compilation.arch, each.compilation.units)
        for each in analysis.artifacts
        if each.code
        and each.code.compiled.set_aside
        and not each.errors.missing_includes
        and each.errors.errors
    }
    compilations = tuple(
        replace(each, failed=True) if (each.arch, each.units) in broken else each
        for each in report.compilations
    )
    return replace(report, compilations=compilations)


def _compilations(report: Report, card: Card) -> list[Compilation]:
    return [each for each in report.compilations if base_arch(each.arch) == base_arch(card.arch)]


def _failure(outcome: Report | WarpgaugeError) -> str | None:
    if isinstance(outcome, WarpgaugeError):
        return str(outcome)
    return _first_error(outcome, outcome.arch) if outcome.failed else None


def _first_error(report: Report, arch: str | None) -> str:
    errors = (each for each in report.diagnostics if each.code in (Code.COMPILE_ERROR, Code.NOT_CHECKED))
    error = next((each for each in errors if arch in each.archs or not each.archs), None)
    return f"line {error.location.line}: {error.uncut().message}" if error else "the compiler gave no reason"


def _rows(cards: Sequence[Card], outcomes: _Outcomes) -> Iterator[Row]:
    reports = {card: outcome for card in cards if isinstance(outcome := outcomes[card], Report)}
    launched = {k.identity for report in reports.values() for k in report.kernels_of(report.launches)}
    found: dict[Hashable, tuple[Kernel, dict[Card, Cell]]] = {}
    for card, report in reports.items():
        for kernel, cell in _cells(report, card):
            if cell.occupancy and kernel.identity in launched and not report.launches_of(kernel):
                cell = Cell(card, Status.OK, "the host code does not launch it there", cell.code, kernel)
            _, cells = found.setdefault(kernel.identity, (kernel, {}))
            cells[card] = min(cells.get(card, cell), cell, key=_worst_first)
    for kernel, cells in sorted(found.values(), key=lambda pair: (pair[0].path, pair[0].line or 0)):
        yield Row(kernel, tuple(cells.get(card) or _absent(kernel, card, outcomes[card]) for card in cards))


def _worst_first(cell: Cell) -> tuple[bool, float]:
    """Static kernels of one name in several of a library's files share a row."""
    return not cell.status.is_failure, cell.occupancy.occupancy if cell.occupancy else 0


def _cells(report: Report, card: Card) -> Iterator[tuple[Kernel, Cell]]:
    for compilation in _compilations(report, card):
        if missing := compilation.missing_code:
            for kernel in missing.kernels:
                held = ", ".join(kernel.held_codes or compilation.built)
                if missing.is_sure:
                    yield kernel, Cell(card, Status.NO_CODE, f"there is code only for {held}")
                else:
                    yield kernel, Cell(card, Status.UNKNOWN, f"the build may have more targets than {held}")
        if not (compilation.failed or (missing and missing.has_figures)):
            for kernel in filter(compilation.made, report.kernels):
                yield kernel, _cell(kernel, report, card, kernel.code or compilation.code or kernel.arch)


def _line_of(launch: Launch, path: str) -> str:
    """The file's own line, where it has one that leads to the launch."""
    places = launch.location, *sorted(launch.via, key=lambda place: place.line)
    own = next((place for place in places if place.path == path), None)
    return f"line {own.line}" if own else f"{os.path.basename(launch.location.path)}:{launch.location.line}"


def _cell(kernel: Kernel, report: Report, card: Card, code: str) -> Cell:
    launches, size = report.launches_of(kernel), working_size(kernel, report.launches_of(kernel))
    cell = Cell(card, Status.OK, None, code, kernel)
    if kernel.emptiness:
        target = kernel.emptiness.has_body_on
        reason = f"its body is compiled out, and {target} has it" if target else "it has no body"
        return replace(cell, status=Status.EMPTY, reason=reason)
    failing = min((each for each in launches if each.failure), key=lambda each: each.may_fail, default=None)
    if failing and not (failing.may_fail and size.occupancy.blocks_per_sm):
        return replace(
            cell, status=Status.CANNOT_LAUNCH, reason=f"{_line_of(failing, report.path)}: {failing.failure}"
        )
    if not size.occupancy.blocks_per_sm:
        return replace(cell, status=Status.CANNOT_LAUNCH, reason="an SM has no room for one block")
    cell = replace(cell, occupancy=size.occupancy, at_most=size.at_most)
    if failing:
        return replace(
            cell,
            status=Status.UNKNOWN,
            reason=f"{_line_of(failing, report.path)} may fail: {failing.failure}",
        )
    if not launches and (gap := next((each for each in report.failures if each.step in _OF_LAUNCHES), None)):
        return replace(cell, status=Status.UNKNOWN, reason=f"a launch may have been missed, as {gap.cause}")
    if size.unknown_shared:
        return replace(
            cell, status=Status.UNKNOWN, reason="the size of its dynamic shared memory is not known"
        )
    return cell


def _absent(kernel: Kernel, card: Card, outcome: Report | WarpgaugeError) -> Cell:
    if isinstance(outcome, WarpgaugeError):
        return Cell(card, Status.UNKNOWN, str(outcome))
    if kernel.triton:
        return Cell(card, Status.UNKNOWN, "Triton's cache has no variant for it")
    for each in _compilations(outcome, card):
        if kernel.unit in each.units and (each.failed or each.refused):
            return Cell(card, Status.NO_CODE, f"it does not compile ({_first_error(outcome, each.arch)})")
    return Cell(card, Status.NO_CODE, "the code leaves this kernel out")
