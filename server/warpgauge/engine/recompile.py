"""Compiles an analysed file again, with other text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from warpgauge.base.jobs import Job
from warpgauge.base.parallel import in_parallel
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.artifact import Build
from warpgauge.model import WarpgaugeError


def recompiled(
    analysis: Analysis,
    build: Build,
    versions: Sequence[Mapping[str, str]],
    jobs: int | None = None,
    advance: Callable[[], None] = lambda: None,
) -> list[Build]:
    """One compile for each set of texts, in parallel. Only the kernels that changed go through ptxas."""
    recipe = analysis.builder.project.recipe(build.unit.path)

    def work(texts: Mapping[str, str], job: Job) -> Build:
        job.in_front = False  # the waiting compiler is kept for the user's next edit
        return analysis.builder.for_job(job).build(recipe, build.unit.target, texts, editing=True)

    builds = []
    for result in in_parallel(versions, work, analysis.builder.job, jobs):
        if isinstance(result, WarpgaugeError):
            raise result
        builds.append(result)
        advance()
    return builds
