"""local-array: an array that a run-time index keeps out of registers."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Subject, TextOf
from warpgauge.checks.local_objects import is_argument_copy, objects_by_size
from warpgauge.checks.places import code_location
from warpgauge.model import Code, Finding, Kernel, Related, Severity
from warpgauge.model.facts import LocalObject, LocalUse
from warpgauge.source.arrays import indexed_arrays
from warpgauge.source.text import Lines

_MOST_RELATED = 8


def run(subject: Subject) -> Iterator[Finding]:
    for kernel, each in objects_by_size(subject):
        if each.indexed_at and not is_argument_copy(kernel, each, subject.text_of):
            yield _finding(kernel, each, subject.text_of)


def _finding(kernel: Kernel, array: LocalObject, text_of: TextOf) -> Finding:
    first, *others = array.indexed_at
    text = text_of(first.path)
    place, name, related = code_location(first, text), "An array", []
    candidates = indexed_arrays(text, first.line)
    if len({each.name for each in candidates}) == 1:
        place, name = Lines(text).location(first.path, candidates[0].use), candidates[0].name
        declared = Lines(text).location(first.path, candidates[0].declaration)
        related.append(Related(declared, f"{name} is declared here"))
    related += [
        Related(code_location(each, text_of(each.path)), "also indexed at run time")
        for each in others[:_MOST_RELATED]
    ]
    if array.passed_to:
        cause = f"its address goes to {array.passed_to}, which is not inlined, and it is indexed at run time"
        fix = "inline that function and index with constants"
    elif array.by_loop_counter:
        cause, fix = "it is indexed in a loop that is not unrolled", "unroll the loop fully (#pragma unroll)"
    else:
        cause, fix = "it is indexed at run time", "index it with constants, or use shared memory"
    message = (
        f"{name} takes {array.size_bytes:,} bytes of local memory in each thread of {kernel.name}, "
        f"because {cause}. More registers would not help: {fix}."
    )
    return CHECK.finding(place, message, kernel, related)


CHECK = Check(
    Code.LOCAL_ARRAY,
    Severity.INFORMATION,
    "An array that is indexed at run time lives in local memory",
    run,
    needs=(LocalUse,),
)
