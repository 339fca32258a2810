"""What proposals cost and buy, from a real compile of each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from warpgauge.engine.analysis import Analysis
from warpgauge.engine.artifact import Build
from warpgauge.engine.recompile import recompiled
from warpgauge.features.bench.benchmark import time_kernel
from warpgauge.features.bench.plan import build_of
from warpgauge.model import Kernel, Launch, Price, Proposal
from warpgauge.occupancy.calculator import Footprint
from warpgauge.occupancy.working_size import launches_of, working_size
from warpgauge.source.edits.changes import applied


def prices(
    analysis: Analysis,
    proposals: Sequence[Proposal],
    jobs: int | None = None,
    timed: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> list[Price]:
    """The proposals are for one architecture. With `timed`, each is also run on the GPU."""
    own, launches = build_of(analysis, proposals[0].instances[0]), analysis.report.launches

    def with_time(price: Price, build: Build) -> Price:
        if not timed or not price.instances:
            return price
        kernel = price.instances[0]
        text = build.unit.texts.get(kernel.path) or analysis.text_of(kernel.path)
        block = working_size(kernel, launches).occupancy.block
        return replace(price, timing=time_kernel(build, kernel, text, block, analysis.builder.job))

    # These come first, so that a missing GPU or missing arguments are told before the compiles.
    known = {each: with_time(Price(each, each.instances), own) for each in proposals if not each.edits}
    edited = [each for each in proposals if each.edits]
    versions = [
        {**analysis.snapshot.texts, each.path: applied(analysis.text_of(each.path), each.edits)}
        for each in edited
    ]
    for proposal, build in zip(edited, recompiled(analysis, own, versions, jobs, advance), strict=True):
        known[proposal] = with_time(_price(proposal, build, own, launches), build)
    return [known[proposal] for proposal in proposals]


def _price(proposal: Proposal, build: Build, own: Build, launches: Sequence[Launch]) -> Price:
    old_errors = {error.text for error in own.compiled.errors}
    new_errors = [error.text for error in build.compiled.errors if error.text not in old_errors]
    after = {(kernel.path, kernel.signature): kernel for kernel in build.kernels()}
    keys = [(kernel.path, kernel.signature) for kernel in proposal.instances]
    if new_errors or not all(key in after for key in keys):
        return Price(
            proposal, objection=f"it does not compile: {next(iter(new_errors), 'the kernel is gone')}"
        )
    instances = tuple(after[key] for key in keys)
    if build.link and own.link and own.link.cubin and not build.link.cubin:
        callee = re.search(r"with regcount of (\d+)", instances[0].caveat or "")
        cause = (
            f"a callee that is compiled apart needs {callee[1]} registers" if callee else instances[0].caveat
        )
        return Price(proposal, objection=f"it does not link: {cause}")
    objection = _broken_launch(instances, launches)
    if not objection and proposal.kind != "mend" and _figures(instances) == _figures(proposal.instances):
        objection = "it changes nothing"
    return Price(proposal, instances, objection)


def _figures(instances: Iterable[Kernel]) -> list[tuple[int, int | None]]:
    return [(kernel.registers, kernel.spill_store_bytes) for kernel in instances]


def _broken_launch(instances: Iterable[Kernel], launches: Sequence[Launch]) -> str | None:
    for kernel in instances:
        for launch in launches_of(kernel, launches):
            if launch.block and not launch.failure and launch.block > Footprint.of(kernel).max_block:
                return f"the launch of {launch.block} threads on line {launch.location.line} would fail"
    return None
