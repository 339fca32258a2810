"""not-checked: checks that did not run, why, and what would let them."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.places import code_location, name_location
from warpgauge.model import Code, Finding, Location, Severity, Step, StepFailure
from warpgauge.model.findings import LONGEST_MESSAGE
from warpgauge.source.launches import launch_lines

_LONGEST_CAUSE = 400
_REPORT_IT = "Please report this bug in warpgauge, with the file."
# What is missing when a stage fails, and what would let it run.
_WORDS = {
    Step.LAUNCHES: (
        "Launches were not checked",
        "That needs host code that compiles, and GCC (-ccbin g++).",
    ),
    Step.BROKEN_HOST_CODE: ("This launch was not checked", "Fix the errors in the host code."),
    Step.LAUNCH_VALUES: (
        "This launch was not checked in full",
        "Call cudaGetLastError after it, or add an assume comment.",
    ),
    Step.SIMULATION: (
        "Memory accesses were not checked in full",
        "Nsight Compute and compute-sanitizer can check them.",
    ),
    Step.LINKING: (
        "Callees in other files were not checked",
        "Fix that file, or give its flags in compile_commands.json.",
    ),
    Step.LOCAL_MEMORY: (
        "Local memory was not checked in full",
        "That needs sm_75 or later, and the tools that warpgauge doctor lists.",
    ),
    Step.HAZARDS: ("Races and overruns were not checked", ""),
    Step.ACCESSES: ("Coalescing and bank conflicts were not checked", ""),
    Step.CHANGES: (
        "New spills since the earlier version were not checked",
        "Fix that, or set changes = false.",
    ),
    Step.LIVE_REGISTERS: ("Live registers were not counted", "Fix that, or set live_registers = false."),
    Step.VERIFICATION: ("The figures were not checked on the GPU", "Fix that, or set verify = false."),
    Step.PREPARATION: ("The next edit was not prepared for", ""),
    Step.PYTHON: ("Some kernels were not checked", ""),
    Step.ANALYSIS: ("Nothing in this file was checked", ""),
}
_OTHERWISE = "Some checks did not run", "Fix that; warpgauge doctor shows what is missing."


def run(subject: Subject) -> Iterator[Finding]:
    for failure in subject.report.failures:
        place = _first_line(failure, subject)
        # If the failure affects no line, nothing was lost. A bug is reported in any case.
        if place or failure.is_internal:
            yield not_checked(failure, place or Location(subject.report.path, 1))


def not_checked(failure: StepFailure, place: Location) -> Finding:
    missing, remedy = _WORDS.get(failure.step, _OTHERWISE)
    cause = " ".join(failure.cause.split())[:_LONGEST_CAUSE].rstrip(".: ")
    if failure.is_internal:
        cause, remedy = f"{failure.step} failed with {cause}", _REPORT_IT
    if len(message := f"{missing}: {cause}. {remedy}".rstrip()) <= LONGEST_MESSAGE or not remedy:
        return CHECK.finding(place, message)
    return CHECK.finding(place, f"{missing}. {remedy}", details=[f"Cause: {cause}."])


def _first_line(failure: StepFailure, subject: Subject) -> Location | None:
    report, text_of = subject.report, subject.text_of
    if failure.location:
        return code_location(failure.location, text_of(failure.location.path))
    if failure.step == Step.PREPARATION:  # it only saves time
        return None
    if failure.step == Step.LAUNCHES:
        texts = {path: text_of(path) for path in (report.path, *sorted(report.dependencies))}
        places = (
            code_location(Location(path, lines.start), texts[path]) for path, lines in launch_lines(texts)
        )
        return next(places, None)
    kernels = sorted(report.kernels, key=lambda each: (each.path != report.path, each.path, each.line or 0))
    if failure.step == Step.LOCAL_MEMORY:
        kernels.sort(key=lambda each: not (each.stack_bytes or each.spill_store_bytes))
    if kernels:
        return name_location(kernels[0], text_of(kernels[0].path))
    return Location(report.path, 1) if failure.step == Step.CHECKS else None


CHECK = Check(
    Code.NOT_CHECKED,
    Severity.WARNING,
    "Some checks did not run",
    run,
    phase=Phase.CONCLUDED,
    one_per_place=False,
)
