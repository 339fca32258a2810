"""Frozen values, by subject. Lines and columns count from 1, in characters; paths are absolute."""

from warpgauge.model.caveats import Accuracy
from warpgauge.model.errors import WarpgaugeError
from warpgauge.model.findings import Code, Finding, Related, Severity
from warpgauge.model.kernels import (
    Bounds,
    CalleeSpill,
    Dim3,
    Gpu,
    Kernel,
    MeasuredLaunch,
    Occupancy,
    Template,
    Verification,
)
from warpgauge.model.launches import UNKNOWN_DIM3, Launch, LaunchCause, PartialDim3
from warpgauge.model.machine_code import CodeLine, LiveRegisters
from warpgauge.model.proposals import Price, Proposal
from warpgauge.model.reports import Compilation, Report, Snapshot
from warpgauge.model.text import Edit, Location
from warpgauge.model.timings import Benchmark, Timing

__all__ = [
    "UNKNOWN_DIM3",
    "Accuracy",
    "Benchmark",
    "Bounds",
    "CalleeSpill",
    "Code",
    "CodeLine",
    "Compilation",
    "Dim3",
    "Edit",
    "Finding",
    "Gpu",
    "Kernel",
    "Launch",
    "LaunchCause",
    "LiveRegisters",
    "Location",
    "MeasuredLaunch",
    "Occupancy",
    "PartialDim3",
    "Price",
    "Proposal",
    "Related",
    "Report",
    "Severity",
    "Snapshot",
    "Template",
    "Timing",
    "Verification",
    "WarpgaugeError",
]
