"""The task that measures the edits of code actions."""

from __future__ import annotations

from collections.abc import Sequence

from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import own_analyzer
from warpgauge.features.tune.measuring import measured_for_report
from warpgauge.features.tune.paddings import best_padding
from warpgauge.model import MeasuredOption, Proposal, Snapshot


def measure(
    job: Job, snapshot: Snapshot, compiled_file: str, proposals: Sequence[Proposal]
) -> list[MeasuredOption]:
    """Paddings come first."""
    options = [best_padding(own_analyzer(), snapshot, each, job) for each in proposals if each.arrays]
    others = [each for each in proposals if not each.arrays]
    return options + (
        measured_for_report(own_analyzer(), snapshot, compiled_file, others, job) if others else []
    )
