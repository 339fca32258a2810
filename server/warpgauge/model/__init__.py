"""Frozen values, by subject. Lines and columns count from 1, in characters; paths are absolute."""

from warpgauge.model.accesses import (
    Access,
    AccessOperation,
    AccessPattern,
    MemorySpace,
    WarpSample,
    WhyUnknown,
)
from warpgauge.model.caveats import Accuracy, Caveat, CaveatKind
from warpgauge.model.errors import WarpgaugeError
from warpgauge.model.findings import Code, Finding, Loss, Related, SettingProblem, Severity
from warpgauge.model.kernels import (
    Bounds,
    CalleeSpill,
    CallStack,
    Dim3,
    Gpu,
    GridSync,
    Kernel,
    MeasuredLaunch,
    Occupancy,
    RegisterRequests,
    StackLevel,
    Template,
    Verdict,
    Verification,
)
from warpgauge.model.launches import UNKNOWN_DIM3, Launch, LaunchCause, PartialDim3
from warpgauge.model.machine_code import CodeLine, LiveRegisters
from warpgauge.model.messages import Message
from warpgauge.model.proposals import MeasuredOption, Proposal, ProposalKind
from warpgauge.model.reports import (
    ArchOrigin,
    Compilation,
    EarlierVersion,
    FlagLine,
    FlagOrigin,
    Report,
    Snapshot,
    Stage,
    StageFailure,
    origins_in_words,
)
from warpgauge.model.text import Edit, Location
from warpgauge.model.timings import Benchmark, Timing

__all__ = [
    "UNKNOWN_DIM3",
    "Access",
    "AccessOperation",
    "AccessPattern",
    "Accuracy",
    "ArchOrigin",
    "Benchmark",
    "Bounds",
    "CallStack",
    "CalleeSpill",
    "Caveat",
    "CaveatKind",
    "Code",
    "CodeLine",
    "Compilation",
    "Dim3",
    "EarlierVersion",
    "Edit",
    "Finding",
    "FlagLine",
    "FlagOrigin",
    "Gpu",
    "GridSync",
    "Kernel",
    "Launch",
    "LaunchCause",
    "LiveRegisters",
    "Location",
    "Loss",
    "MeasuredLaunch",
    "MeasuredOption",
    "MemorySpace",
    "Message",
    "Occupancy",
    "PartialDim3",
    "Proposal",
    "ProposalKind",
    "RegisterRequests",
    "Related",
    "Report",
    "SettingProblem",
    "Severity",
    "Snapshot",
    "StackLevel",
    "Stage",
    "StageFailure",
    "Template",
    "Timing",
    "Verdict",
    "Verification",
    "WarpSample",
    "WarpgaugeError",
    "WhyUnknown",
    "origins_in_words",
]
