"""local-array: an array that a run-time index keeps out of registers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.checks.check import Check, Subject
from warpgauge.model import Code, Finding, Kernel, Related, Severity
from warpgauge.model.facts import Index, LocalArray, LocalArrays

_MOST_RELATED, _MOST_NAMED = 8, 8
_BYTES_IN_ALL_REGISTERS = 255 * 4
_USE_CONSTANTS = "Index it with constants, or use shared memory."
_CAUSES = {
    Index.FIXED_LOOP: ("it is indexed in a loop that is not unrolled", "Add #pragma unroll."),
    Index.OPEN_LOOP: ("its loop's count is known only at run time", _USE_CONSTANTS),
    Index.DATA: ("it is indexed at run time", _USE_CONSTANTS),
}


def run(subject: Subject) -> Iterator[Finding]:
    """One finding for each array of the source, however many kernels and instances have it."""
    arrays = subject.fact(LocalArrays).arrays
    pairs = [(kernel, each) for kernel in subject.kernels for each in arrays.get(kernel.mangled_name, ())]
    users: dict[object, list[tuple[Kernel, LocalArray]]] = {}
    for kernel, array in sorted(pairs, key=lambda pair: -pair[1].size_bytes):
        users.setdefault(array.declared_at or array.indexed_at[0], []).append((kernel, array))
    return map(_finding, users.values())


def _finding(users: Sequence[tuple[Kernel, LocalArray]]) -> Finding:
    kernel, array = users[0]
    place, *others = array.indexed_at
    related = [Related(array.declared_at, f"{array.name} is declared here")] if array.declared_at else []
    related += [Related(each, "also indexed at run time") for each in others[:_MOST_RELATED]]
    cause, fix = _CAUSES[array.index]
    details = [f"That is in each thread of `{kernel.label}`. More registers would not help."]
    if array.passed_to:
        fix = "Inline the function that gets it, and index with constants."
        cause = "it is indexed at run time"
        details.append(f"Its address goes to `{array.passed_to}`, which is not inlined.")
    if array.size_bytes > _BYTES_IN_ALL_REGISTERS:
        fix = "Make it smaller, or use shared memory."
        details.append("It is larger than all of a thread's registers.")
    name = f"`{array.name}`" if array.name else "An array"
    message = f"{name} takes {_amount(array)} of local memory, as {cause}. {fix}"
    return CHECK.finding(place, message, kernel, related, [*details, _other_users(users)])


def _amount(array: LocalArray) -> str:
    return f"{'' if array.is_size_exact else 'up to '}{array.size_bytes:,} bytes"


def _other_users(users: Sequence[tuple[Kernel, LocalArray]]) -> str:
    """Names every other kernel. Only a template's further instances may be left as a count."""
    largest: dict[str, tuple[Kernel, LocalArray]] = {}
    for kernel, array in users:
        largest.setdefault(kernel.mangled_name, (kernel, array))
    names, definitions, unnamed = list[str](), set[object](), 0
    for kernel, array in largest.values():
        if len(names) > _MOST_NAMED and (kernel.path, kernel.line) in definitions:
            unnamed += 1
            continue
        definitions.add((kernel.path, kernel.line))
        is_overloaded = sum(each.name == kernel.name for each, _ in largest.values()) > 1
        name = kernel.signature if is_overloaded else kernel.label
        names.append(name if array.size_bytes == users[0][1].size_bytes else f"{name} ({_amount(array)})")
    rest = f", and {unnamed} more of their instances" if unnamed else ""
    return f"It is also in local memory in {', '.join(names[1:])}{rest}." if names[1:] else ""


CHECK = Check(
    Code.LOCAL_ARRAY,
    Severity.INFORMATION,
    "An array that is indexed at run time lives in local memory",
    run,
    needs=(LocalArrays,),
    one_per_place=False,
)
