"""The stage after the figures: launches, and the findings that need more than the compiler's totals."""

from __future__ import annotations

from dataclasses import replace

from warpgauge.checks.register_spill import register_spills
from warpgauge.engine.analysis import Analysis
from warpgauge.model import Report


def explain(analysis: Analysis, index: int) -> Report:
    """The report, with the launches and findings of `analysis.builds[index]` added."""
    report = analysis.report
    compilation = report.compilations[index]
    kernels = [kernel for kernel in report.kernels if kernel.arch == compilation.arch]
    return replace(report, diagnostics=(*report.diagnostics, *register_spills(kernels, analysis.text_of)))
