"""local-array: an array that a run-time index keeps out of registers."""

from __future__ import annotations

from collections.abc import Callable

from warpgauge.checks.places import code_location
from warpgauge.model import Code, Finding, Kernel, Related, Severity
from warpgauge.model.facts import LocalObject
from warpgauge.source.arrays import indexed_arrays
from warpgauge.source.text import Lines

_MOST_RELATED = 8


def local_array(kernel: Kernel, array: LocalObject, text_of: Callable[[str], str]) -> Finding:
    first, *others = array.indexed_at
    text = text_of(first.path)
    place, subject, related = code_location(first, text), "An array", []
    candidates = indexed_arrays(text, first.line)
    if len({each.name for each in candidates}) == 1:
        place, subject = Lines(text).location(first.path, candidates[0].use), candidates[0].name
        declared = Lines(text).location(first.path, candidates[0].declaration)
        related.append(Related(declared, f"{subject} is declared here"))
    related += [
        Related(code_location(each, text_of(each.path)), "also indexed at run time")
        for each in others[:_MOST_RELATED]
    ]
    if array.passed_to:
        cause = f"its address goes to {array.passed_to}, which is not inlined, and it is indexed at run time"
        mend = "inline that function and index with constants"
    elif array.by_loop_counter:
        cause, mend = "it is indexed in a loop that is not unrolled", "unroll the loop fully (#pragma unroll)"
    else:
        cause, mend = "it is indexed at run time", "index it with constants, or use shared memory"
    message = (
        f"{subject} takes {array.size_bytes:,} bytes of local memory in each thread of {kernel.name}, "
        "because "
        f"{cause}. More registers would not help: {mend}."
    )
    return Finding(
        Code.LOCAL_ARRAY,
        Severity.INFORMATION,
        place,
        message,
        tuple(related),
        kernel.mangled_name,
        kernel.arch,
    )
