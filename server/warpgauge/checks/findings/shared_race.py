"""shared-race: two threads have one cell of shared memory, one writes it, and nothing orders them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from warpgauge.checks.check import Check, Phase, Subject, TextOf
from warpgauge.checks.hazards import VERBS, Witness, of_one_cause, witnesses
from warpgauge.checks.places import with_siblings
from warpgauge.model import Code, Edit, Finding, Kernel, Proposal, ProposalKind, Report, Severity
from warpgauge.model.facts import Hazards
from warpgauge.model.hazards import Action, Race, Site
from warpgauge.source.edits.barriers import IN_A_LIBRARY, barrier_between
from warpgauge.source.text import Lines
from warpgauge.source.units import is_opencl

_FOR_THE_BLOCK, _FOR_A_WARP, _IN_OPENCL = "__syncthreads()", "__syncwarp()", "barrier(CLK_LOCAL_MEM_FENCE)"
_MAY = {Action.READ: "read", Action.WRITE: "write", Action.UPDATE: "update", Action.COPY: "copy into"}


@dataclass(frozen=True)
class _Races(Finding):
    """A finding with what its fix needs."""

    races: tuple[Race, ...] = ()
    barrier: str = ""


def run(subject: Subject) -> Iterator[Finding]:
    def lines_of(witness: Witness[Race]) -> list[object]:
        return [witness.place(witness.hazard.site), witness.place(witness.hazard.other)]

    for group in of_one_cause(witnesses(subject, Race), lines_of):
        is_within_warps = all(each.hazard.is_within_warps and not each.hazard.shapes for each in group)
        barrier = _FOR_A_WARP if is_within_warps else _FOR_THE_BLOCK
        barrier = _IN_OPENCL if is_opencl(group[0].kernel.path) else barrier
        # A race between warps is the more telling, as is one that needs no luck in the data.
        witness = min(group, key=lambda each: (each.hazard.is_within_warps, not each.hazard.is_certain))
        message, details = _words(witness, f"`{barrier}`")
        finding = witness.finding(CHECK, message, details, _related(witness, group))
        yield _Races(**vars(finding), races=tuple(each.hazard for each in group), barrier=barrier)


def _related(witness: Witness[Race], group: Sequence[Witness[Race]]) -> Iterator[tuple[Site, str]]:
    other = witness.hazard.other
    yield other, f"thread {witness.thread(other.thread)} {VERBS[other.action]} it here"
    for each in group:
        for site in (each.hazard.site, each.hazard.other):
            yield site, f"this {site.action} of {each.array(each.hazard.cell)} races too"


def _words(witness: Witness[Race], barrier: str) -> tuple[str, list[str]]:
    race = witness.hazard
    write, other, cell = race.site, race.other, witness.element(race.cell)
    writer, second, line = witness.thread(write.thread), witness.thread(other.thread), witness.line(other)
    details = [] if race.is_certain else ["It happens only with data that send both threads this way."]
    if any(race.block_index):
        details.append(f"That is in block {witness.block()}.")
    if race.is_in_flight:
        whose = "it" if writer == second else f"thread {second}"
        use = f"{whose} {VERBS[other.action]} it on {line}"
        fault = f"Thread {writer} may still be copying into {cell} when {use}."
        return f"{fault} Wait for the copy first.", [
            "A copy runs until its own thread waits for it.",
            *details,
        ]
    if race.is_within_warps:
        details.append("The threads are in one warp, but its lanes need not run in step.")
    is_one_statement = write.places == other.places and not race.is_in_a_library
    if is_one_statement and other.action == write.action == Action.WRITE:
        fault = f"Threads {writer} and {second} write different values to {cell}."
        return f"{fault} Give each thread its own element, or let one write.", details
    is_one_statement &= other.action == Action.READ and not race.write_is_first
    if is_one_statement and race.has_many_writers:
        return (
            f"Threads {writer} and {second} both change {cell}. Use an atomic, or let one thread do it.",
            details,
        )
    still = "still " * (not race.write_is_first and other.action == Action.READ)
    use = f"thread {second} may {still}{_MAY[other.action]} it on {line}"
    fault = f"Thread {writer} {VERBS[write.action]} {cell} while {use}."
    if is_one_statement:
        return f"{fault} Read first, and write after a {barrier}.", details
    if write.action == Action.COPY and race.write_is_first:
        return f"{fault} Put {barrier} after the wait for the copy.", details
    if line == "this line" or not still:
        return f"{fault} Put {barrier} between the two.", details
    # The read may be in a function that the write's own calls.
    call = replace(other, places=other.places[max(len(other.places) - len(write.places), 0) :])
    return f"{fault} Put {barrier} after {witness.line(call)}.", details


def _fixes(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    if not isinstance(finding, _Races):
        return
    path = finding.location.path
    text, edits = text_of(path), list[Edit]()
    pairs = [_lines_in_order(each, path) for each in finding.races if not each.is_in_flight]
    # A barrier before the earliest second access also serves all pairs that reach across it.
    for first, second in sorted(pairs, key=lambda pair: (pair[0][::-1] >= pair[1][::-1], pair[1][::-1])):
        if not (
            edit := barrier_between(text, first, second, finding.barrier, finding.barrier != _FOR_A_WARP)
        ):
            return
        between = range(first[0] + 1, second[0] + 1) if first[1:] == second[1:] else ()
        if not any(each == edit or Lines(text).line_of(each.start) in between for each in edits):
            edits.append(edit)
    if edits:
        title = f"Insert {finding.barrier}" + f" in {len(edits)} places" * (len(edits) > 1)
        yield Proposal(ProposalKind.FIX, title, path, tuple(edits), with_siblings(kernel, report.kernels))


def _lines_in_order(race: Race, path: str) -> list[list[int]]:
    sites = (race.site, race.other) if race.write_is_first else (race.other, race.site)
    inner = [IN_A_LIBRARY] * race.is_in_a_library
    return [[*inner, *(each.line for each in site.places if each.path == path)] for site in sites]


CHECK = Check(
    Code.SHARED_RACE,
    Severity.WARNING,
    "A thread writes a cell of shared memory while another may use it",
    run,
    needs=(Hazards,),
    fixes=_fixes,
    phase=Phase.SIMULATED,
)
