"""out-of-bounds: an access lies outside its shared or local array."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.hazards import VERBS, Witness, of_one_cause, witnesses
from warpgauge.model import Code, Finding, Severity
from warpgauge.model.facts import Hazards
from warpgauge.model.hazards import Overrun, Storage
from warpgauge.source.arrays import candidates


def run(subject: Subject) -> Iterator[Finding]:
    for first, *others in of_one_cause(
        witnesses(subject, Overrun), lambda each: [each.array(each.hazard.cell)]
    ):
        related = (
            (each.hazard.site, f"this {each.hazard.site.action} is out of bounds too") for each in others
        )
        yield first.finding(CHECK, *_words(first), related)


def _words(witness: Witness[Overrun]) -> tuple[str, list[str]]:
    site, cell = witness.hazard.site, witness.hazard.cell
    array, offset, size = witness.array(cell), cell.offset or 0, cell.array_bytes
    element, act = witness.element(cell), f"{witness.who()} {VERBS[site.action]}"
    details = [f"That is a {cell.width}-byte access at byte {offset:,}."]
    if cell.storage == Storage.LOCAL:
        declared = (
            {each.declared.variable for each in candidates(site.places, witness.text_of)}
            if site.places
            else ()
        )
        if [each.literal_bytes for each in declared] == [size] and size:
            element = f"element {offset // cell.element:,} of {array}"
        else:
            array = "the thread's local arrays"
            element, details = (
                f"byte {offset:,} of {array}",
                [f"The line indexes {witness.array(cell)}.", *details],
            )
    if offset < 0 or size is None:
        side = "before its start" if offset < 0 else "more than any GPU has"
        return f"{act} {element}, which is {side}. Correct the index, or guard the access.", details
    has = f"{size:,} bytes"
    if not element.startswith("byte") and (count := _elements(witness)):
        has = f"{count:,} elements"
    owner = (
        "they have" if array.startswith("the thread's") else "it has" if array in element else f"{array} has"
    )
    return f"{act} {element}, but {owner} only {has}. Make the array larger, or correct the index.", details


def _elements(witness: Witness[Overrun]) -> int | None:
    """Of an array with one index, which is that of the element at its end."""
    cell = witness.hazard.cell
    if cell.storage == Storage.LOCAL:
        return (cell.array_bytes or 0) // cell.element
    index = witness.element(cell, cell.array_bytes).strip("`]").partition("[")[2]
    return int(index) if index.isdigit() else None


CHECK = Check(
    Code.OUT_OF_BOUNDS,
    Severity.WARNING,
    "An access lies outside its shared or local array",
    run,
    needs=(Hazards,),
    phase=Phase.SIMULATED,
)
