"""divergent-sync: a barrier, shuffle or vote names threads that never come to it."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.hazards import VERBS, Witness, of_one_cause, witnesses
from warpgauge.checks.launches.verdicts import LaunchVerdicts
from warpgauge.model import Code, Finding, Severity
from warpgauge.model.facts import Hazards
from warpgauge.model.hazards import Absence, AbsentLane, Action, Unmet
from warpgauge.occupancy.architectures import WARP_SIZE

_ABSENCES = {
    Absence.LACKING: ("which the block lacks", "Launch whole warps, or leave that lane out"),
    Absence.ELSEWHERE: ("which never comes to it", "Keep all lanes running, with a neutral value"),
    Absence.UNNAMED: ("which its mask leaves out", "Name that lane, or leave it out of the result"),
}


def run(subject: Subject) -> Iterator[Finding]:
    yield from map(_unmet, witnesses(subject, Unmet))
    # A switch over all powers of two names blocks of less than a warp only to be complete.
    dispatched = {
        (each.kernel.path, each.kernel.line)
        for each in subject.fact(LaunchVerdicts).accepted
        if prod(length or WARP_SIZE for length in each.call.block) >= WARP_SIZE
    }
    absent = [
        each
        for each in witnesses(subject, AbsentLane)
        if prod(each.hazard.block) >= WARP_SIZE or (each.kernel.path, each.kernel.line) not in dispatched
    ]
    for first, *others in of_one_cause(absent, lambda each: [each.hazard.absence]):
        cause, advice = _ABSENCES[first.hazard.absence]
        message = f"{first.who()} shuffles from lane {first.hazard.lane}, {cause}. {advice}."
        related = ((each.hazard.site, "so does this shuffle") for each in others)
        yield first.finding(CHECK, message, ["That value is undefined, and it reaches the results."], related)


def _unmet(witness: Witness[Unmet]) -> Finding:
    site, other, missing = witness.hazard.site, witness.hazard.other, witness.hazard.missing
    undefined = "That is undefined: the kernel may hang, or go on too early."
    if not other:
        threads = prod(witness.hazard.block)
        fault = f"This barrier waits for {missing[-1] + 1} threads, but the block has {threads}."
        return witness.finding(CHECK, f"{fault} Give it the number that come.", [undefined])
    first, last = witness.thread(missing[0]), witness.thread(missing[-1])
    if len(missing) == 1:
        who = f"Thread {first} never comes"
    elif missing[-1] - missing[0] < len(missing):
        who = f"Threads {first} to {last} never come"
    else:
        who = f"Thread {first} and {len(missing) - 1} more never come"
    advice = "Move it to where all threads run it"
    if site.action != Action.BARRIER:
        advice = "Name only the lanes that run it in its mask"
    where = f" in block {witness.block()}" * any(witness.hazard.block_index)
    goes = "goes on to" if other.action in VERBS else "waits on"
    waits = (
        f"Thread {witness.thread(site.thread)} waits here, while thread {first} {goes} {witness.line(other)}."
    )
    message = f"{who} to this {site.action}{where}. {advice}."
    return witness.finding(
        CHECK, message, [waits, undefined], [(other, f"thread {first} comes here instead")]
    )


CHECK = Check(
    Code.DIVERGENT_SYNC,
    Severity.WARNING,
    "A barrier, shuffle or vote names threads that never come to it",
    run,
    needs=(Hazards, LaunchVerdicts),
    phase=Phase.SIMULATED,
)
