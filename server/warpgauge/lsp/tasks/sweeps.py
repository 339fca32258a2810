"""The tasks that run a kernel's sweep, and make the edits for one of its rows."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from warpgauge.base.jobs import Cancelled, Job
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import own_analyzer
from warpgauge.features.kernel_choice import AmbiguousName
from warpgauge.features.sweep.present import fingerprint, present_values
from warpgauge.features.sweep.rows import applicable
from warpgauge.features.sweep.running import Effort, spec_for, sweeps
from warpgauge.features.sweep.space import Expressions, Values, point_of
from warpgauge.features.sweep.subject import Swept, swept_at, swept_named
from warpgauge.model import Edit, Snapshot, Stage, WarpgaugeError
from warpgauge.model.sweeps import Sweep, Variant
from warpgauge.source.line_shifts import nearest_line
from warpgauge.source.sweeps import SweepSpec, written_sweep
from warpgauge.views.sweeps.html import sweep_html
from warpgauge.views.sweeps.page import sweep_page
from warpgauge.views.sweeps.table import rows, sort_keys, values_in_words
from warpgauge.views.text import one_line, shortened

CODE_HAS_CHANGED = "the code has changed; run the sweep again."
_SECONDS_BETWEEN_PAGES = 0.5
Page = dict[str, Any]
Drawn = tuple[Page, bytes]  # with the pickle from which `drawn_again` works, once no more rows will come


@dataclass(frozen=True)
class SweepRequest:
    id: str
    uri: str
    snapshot: Snapshot
    line: int
    order: str
    effort: Effort
    wants_html: bool
    width: int


@dataclass(frozen=True)
class _Basis:
    """What a sweep's rows were made from."""

    spec: SweepSpec
    texts: Mapping[str, str]  # by path
    fingerprint: str


def _page(sweep: Sweep, order: str, current: Values | None, request: SweepRequest) -> Page:
    uri, run = request.uri, request.id
    ordered, about = rows(sweep, order, current), {"uri": uri, "kernel": sweep.kernel, "line": sweep.line - 1}
    page = sweep_page(sweep, ordered, request.width)
    shown = {
        "title": one_line(f"Sweep of {shortened(sweep.kernel)}"),
        "language": "table",
        "text": page.text,
        "id": run,
        "uri": uri,
        "stop": None if sweep.is_finished else {"command": "warpgauge.stopSweep", "argument": {"id": run}},
        "actions": [
            {
                "line": line,
                "title": f"Apply {values_in_words(row.variant)}",
                "command": "warpgauge.applyVariant",
                "argument": {**about, "values": dict(row.variant.values)},
            }
            for row, lines in zip(ordered, page.lines_of_rows, strict=True)
            if not row.variant.objection
            for line in lines
        ],
    }
    return shown | ({"html": sweep_html(sweep, ordered, page.lines_of_rows)} if request.wants_html else {})


def _followed(series: Iterator[Sweep], show: Callable[[Sweep, bool], object]) -> Sweep:
    """`show` is also told whether that state is the last."""
    state, due = next(series), 0.0
    try:
        while not state.is_finished:
            if (started := time.monotonic()) >= due:
                show(state, False)
                # Drawing a long table must not take the time from compiling it.
                due = started + max(_SECONDS_BETWEEN_PAGES, 10 * (time.monotonic() - started)) * bool(
                    state.variants
                )
            state = next(series)
    except (Cancelled, WarpgaugeError):
        show(replace(state, notes=(*state.notes, "The sweep was stopped.")), True)
        raise
    return state


def sweep(job: Job, show: Callable[[Drawn], object], request: SweepRequest) -> Drawn:
    """The last page. `show` gets those before it."""
    analyzer = own_analyzer()
    swept = swept_at(analyzer.analyze(request.snapshot, job, Stage.FIGURES), request.line)
    spec = spec_for(swept, SweepSpec(sort=request.order))
    sort_keys(spec.sort, list(spec.values))
    current = present_values(swept, spec.values)

    def drawn(state: Sweep, is_last: bool) -> Drawn:
        page = _page(state, spec.sort, current, request)
        if not is_last:
            return page, b""
        texts = {path: swept.whole.written(path) for path in swept.texts}
        basis = _Basis(spec, texts, fingerprint(swept, spec.values, request.effort.timed))
        return page, pickle.dumps((state, basis))

    with closing(sweeps(analyzer, swept, spec, request.effort, job)) as series:
        return drawn(_followed(series, lambda state, is_last: show(drawn(state, is_last))), True)


def drawn_again(job: Job, ended: bytes, request: SweepRequest) -> Page:
    """The page of a sweep that has ended, for the request's code and width. No variant is compiled."""
    sweep, basis = pickle.loads(ended)
    analysis = own_analyzer().analyze(request.snapshot, job, Stage.FIGURES)
    sweep, tried = _moved(sweep, basis.texts, analysis), basis.spec.values
    current, stale = None, None
    try:
        swept = _swept_again(analysis, sweep.kernel, sweep.line)
        if fingerprint(swept, tried, request.effort.timed) != basis.fingerprint:
            stale = CODE_HAS_CHANGED
        current = present_values(swept, tried)
    except WarpgaugeError:
        stale = CODE_HAS_CHANGED
    return _page(sweep, basis.spec.sort, current, request) | ({"stale": stale} if stale else {})


def _moved(sweep: Sweep, old_texts: Mapping[str, str], analysis: Analysis) -> Sweep:
    """With the line numbers of the present texts."""
    new_texts = {path: analysis.written(path) for path in old_texts}

    def line_now(path: str, line: int) -> int:
        return nearest_line(line, old_texts[path], new_texts[path]) if path in old_texts else line

    def moved(variant: Variant) -> Variant:
        if not (access := variant.worst_access):
            return variant
        place = replace(access.location, line=line_now(access.location.path, access.location.line))
        return replace(variant, worst_access=replace(access, location=place))

    return replace(sweep, line=line_now(sweep.path, sweep.line), variants=tuple(map(moved, sweep.variants)))


def _swept_again(analysis: Analysis, name: str, line: int) -> Swept:
    try:
        return swept_named(analysis, name)
    except AmbiguousName:
        return swept_named(analysis, f"{name}:{line}")


def edits_for_row(
    job: Job, snapshot: Snapshot, name: str, line: int, values: dict[str, str]
) -> tuple[Mapping[str, list[Edit]], dict[str, str]]:
    """The edits by path, and the texts that they are for."""
    analyzer = own_analyzer()
    analysis = analyzer.analyze(snapshot, job, Stage.FIGURES)
    swept = _swept_again(analysis, name, line)
    swept.require_known(values)
    texts = {path: analysis.written(path) for path in swept.texts}
    spec = swept.kernel.signature and written_sweep(swept.text, swept.kernel.signature)
    point = point_of(values, spec or SweepSpec(), Expressions(swept, tuple(values)))
    return applicable(analyzer, swept, point, job.under(analysis.settings)).edits, texts
