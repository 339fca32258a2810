"""Checks a report's figures against the GPU. The user's code never runs."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.base.paths import canonical
from warpgauge.checks.findings.verify_mismatch import disagreements, verify_mismatches
from warpgauge.checks.policy import shown
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.artifact import Build
from warpgauge.features.verify.probes import Loadable, loadables, unloadable
from warpgauge.features.verify.trials import reported_max_block, trials_for
from warpgauge.gpu.client import WORKER, WorkerLost
from warpgauge.gpu.devices import Device, NoGpu
from warpgauge.gpu.probe import probe_header, probe_name
from warpgauge.gpu.readiness import is_busy, is_exclusive, usable_device
from warpgauge.gpu.worker.residency import KernelToObserve, Observed, Trial, observe
from warpgauge.model import (
    Accuracy,
    Code,
    Kernel,
    MeasuredLaunch,
    Report,
    Snapshot,
    Verification,
    WarpgaugeError,
)
from warpgauge.occupancy.architectures import base_arch
from warpgauge.project.project import Project
from warpgauge.ptx.parameters import buffer_bytes, parameter_slots

log = logging.getLogger(__name__)
Trials = Mapping[str, tuple[Trial, ...]]  # by mangled name

BUSY = "another process is computing on the GPU"
# The driver sets a stack aside for every thread that the GPU can hold: at this size, about 1 GB.
_LARGEST_UNASKED_STACK_BYTES = 4096
_MOST_REMEMBERED = 20_000
_remembered: dict[object, Verification] = {}


def verified(analyzer: Analyzer, snapshot: Snapshot, job: Job) -> Report:
    """Compile and verify. Without a usable GPU it raises NoGpu, before any long compile."""
    usable_device(Project(replace(snapshot, path=canonical(snapshot.path))).settings.gpu)
    analysis = analyzer.analyze(snapshot, job)
    require_figures(analysis.report)
    report = verify(analysis)
    return replace(
        report, diagnostics=shown(report.diagnostics, analysis.settings.severity, analysis.text_of)
    )


def require_figures(report: Report) -> None:
    if report.failed:
        error = next((each for each in report.diagnostics if each.code == Code.COMPILE_ERROR), None)
        cause = f" (line {error.location.line}: {error.message})" if error else ""
        raise WarpgaugeError(f"{report.path} does not compile{cause}")


def verify(analysis: Analysis) -> Report:
    """On request: every kernel, afresh. Raises NoGpu."""
    report, job = analysis.report, analysis.builder.job
    for build in analysis.builds:
        device = usable_device(analysis.settings.gpu, build.unit.toolchain.release)
        kernels = _kernels_of(build, report)
        trials = _trials(kernels, report)
        verdicts = _ruled_out(build, kernels, device)
        parts = loadables(build, [k for k in kernels if k.mangled_name not in verdicts], job)
        verdicts |= measure(build, parts, trials, device, job)
        _remember(_identities(build, trials, device), verdicts)
        report = _with_verdicts(analysis, report, kernels, verdicts)
    return report


def verify_unasked(analysis: Analysis, is_saved: bool) -> Report:
    """A later stage. Unchanged kernels keep their verdicts, and a save has the others measured.

    Without a usable GPU it says nothing.
    """
    report, build, job = analysis.report, analysis.builds[0], analysis.builder.job
    may_launch = is_saved and analysis.settings.verify
    if not may_launch and not _remembered:
        return report
    try:
        device = usable_device(analysis.settings.gpu, build.unit.toolchain.release)
        kernels = _kernels_of(build, report)
        trials = _trials(kernels, report)
        keys = _identities(build, trials, device)
        verdicts = {name: known for name, key in keys.items() if (known := _remembered.get(key))}
        verdicts |= _ruled_out(build, kernels, device)
        if may_launch and (new := [kernel for kernel in kernels if kernel.mangled_name not in verdicts]):
            verdicts |= _measure_politely(build, new, trials, device, job)
    except NoGpu as reason:
        log.debug("nothing is verified: %s", reason)
        return report
    _remember(keys, verdicts)
    return _with_verdicts(analysis, report, kernels, verdicts)


def _measure_politely(
    build: Build, kernels: list[Kernel], trials: Trials, device: Device, job: Job
) -> dict[str, Verification]:
    if is_exclusive(device):
        return _skipped(kernels, device, "the GPU takes one process at a time, so it is used only on request")
    if is_busy(device, WORKER.is_running, job):
        return _skipped(kernels, device, BUSY)
    stacks = _total_stacks(build)
    large = [kernel for kernel in kernels if stacks[kernel.mangled_name] > _LARGEST_UNASKED_STACK_BYTES]
    verdicts = _skipped(large, device, "its stack takes much GPU memory, so it is verified only on request")
    parts = loadables(build, [kernel for kernel in kernels if kernel.mangled_name not in verdicts], job)
    # Assembling may have taken long enough for the user's program to start.
    if is_busy(device, WORKER.is_running, job):
        return _skipped(kernels, device, BUSY)
    return verdicts | measure(build, parts, trials, device, job)


def measure(
    build: Build, parts: Sequence[Loadable], trials: Trials, device: Device, job: Job
) -> dict[str, Verification]:
    verdicts, stacks = {}, _total_stacks(build)
    for part in parts:
        subjects = [_subject(build, part, kernel, trials[kernel.mangled_name]) for kernel in part.kernels]
        try:
            seen = WORKER.call(job, observe, part.real, part.probes, subjects, brief=True)
        except WorkerLost as error:
            seen = [str(error)] * len(subjects)
        for kernel, subject, each in zip(part.kernels, subjects, seen, strict=True):
            name = kernel.mangled_name
            verdicts[name] = (
                Verification("skipped", device.gpu.name, each)
                if isinstance(each, str)
                else _verdict(kernel, stacks[name], subject.trials, each, part.unprobed.get(name), device)
            )
    counts_only = [name for name, each in verdicts.items() if _only_counts_disagree(each)]
    if counts_only and is_busy(device, WORKER.is_running, job):
        verdicts |= dict.fromkeys(counts_only, Verification("skipped", device.gpu.name, BUSY))
    return verdicts


def _subject(build: Build, part: Loadable, kernel: Kernel, trials: tuple[Trial, ...]) -> KernelToObserve:
    name = kernel.mangled_name
    return KernelToObserve(
        name=name,
        probe=None if name in part.unprobed else probe_name(name, build.link is not None),
        parameter_bytes=buffer_bytes(
            parameter_slots(probe_header(build.module.functions[name], kernel.registers))
        ),
        cluster=kernel.bounds.cluster or (1, 1, 1),
        bound=kernel.bounds.max_threads,
        trials=trials,
    )


def _verdict(
    kernel: Kernel,
    stack_bytes: int,
    trials: tuple[Trial, ...],
    seen: Observed,
    unprobed: str | None,
    device: Device,
) -> Verification:
    attributes = (
        ("registers", kernel.registers, seen.registers),
        ("local_bytes", stack_bytes, seen.local_bytes),
        ("static_shared_bytes", kernel.static_shared_bytes, seen.static_shared_bytes),
        ("max_block", reported_max_block(kernel), seen.max_block),
    )
    launches = tuple(
        MeasuredLaunch(trial.block, trial.predicted_blocks, blocks, trial.dynamic_shared_bytes)
        for trial, blocks in zip(trials, seen.blocks, strict=False)
    )
    verdict = Verification("verified", device.gpu.name, None, launches, attributes)
    if found := disagreements(verdict):
        return replace(verdict, status="mismatch", reason="; ".join(found))
    return replace(verdict, status="skipped", reason=unprobed) if unprobed else verdict


def _only_counts_disagree(verdict: Verification) -> bool:
    return verdict.status == "mismatch" and not disagreements(replace(verdict, launches=()))


def other_architecture(kernel: Kernel, device: Device) -> str | None:
    if base_arch(kernel.arch) == device.gpu.arch:
        return None
    return f"it is compiled for {kernel.arch}, and the GPU is {device.gpu.arch}"


def _ruled_out(build: Build, kernels: Iterable[Kernel], device: Device) -> dict[str, Verification]:
    verdicts: dict[str, Verification] = {}
    for kernel in kernels:
        inexact = kernel.caveat if kernel.accuracy != Accuracy.EXACT else None
        if reason := other_architecture(kernel, device) or unloadable(build, kernel) or inexact:
            verdicts |= _skipped([kernel], device, reason)
    return verdicts


def _skipped(kernels: Iterable[Kernel], device: Device, reason: str) -> dict[str, Verification]:
    return {kernel.mangled_name: Verification("skipped", device.gpu.name, reason) for kernel in kernels}


def _kernels_of(build: Build, report: Report) -> list[Kernel]:
    return [kernel for kernel in report.kernels if kernel.arch == build.unit.target.arch]


def _trials(kernels: Iterable[Kernel], report: Report) -> Trials:
    return {kernel.mangled_name: trials_for(kernel, report.launches) for kernel in kernels}


def _total_stacks(build: Build) -> dict[str, int]:
    return {entry.mangled_name: entry.usage.total_stack_bytes for entry in build.entries}


def _identities(build: Build, trials: Trials, device: Device) -> dict[str, object]:
    """By mangled name: all that a verdict depends on."""
    module, linked = build.module, hash(build.link.cubin) if build.link else None
    common = linked, build.plan.finish, build.plan.programs, device.uuid
    return {name: (module.fingerprint(module.functions[name]), each, common) for name, each in trials.items()}


def _remember(keys: Mapping[str, object], verdicts: Mapping[str, Verification]) -> None:
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.clear()
    _remembered.update({keys[name]: each for name, each in verdicts.items() if each.status != "skipped"})


def _with_verdicts(
    analysis: Analysis, report: Report, kernels: Iterable[Kernel], verdicts: Mapping[str, Verification]
) -> Report:
    judged = {
        (k.mangled_name, k.arch): replace(k, verification=verdicts.get(k.mangled_name)) for k in kernels
    }
    return replace(
        report,
        kernels=tuple(judged.get((kernel.mangled_name, kernel.arch), kernel) for kernel in report.kernels),
        diagnostics=(*report.diagnostics, *verify_mismatches(judged.values(), analysis.text_of)),
    )
