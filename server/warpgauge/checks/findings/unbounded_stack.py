"""unbounded-stack: recursion or an indirect call that may need more stack than a thread is given."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.places import name_location
from warpgauge.model import CallStack, Code, Finding, Kernel, Severity, StackLevel
from warpgauge.model.facts import StackLimit

_MOST_NAMED = 4


def run(subject: Subject) -> Iterator[Finding]:
    for kernel in () if subject.fact(StackLimit).is_raised else subject.kernels:
        if kernel.call_stack and kernel.may_overflow_stack:
            place = name_location(kernel, subject.text_of(kernel.path))
            yield CHECK.finding(place, _message(kernel, kernel.call_stack), kernel)


def _cause(level: StackLevel) -> str:
    name = f"{level.name}, called virtually or through a pointer," if level.is_indirect else level.name
    if not level.is_recursive:
        return f"{name} takes {level.frame_bytes:,} bytes"
    verb = "can recurse" if level.is_indirect else "recurses"
    return f"{name} {verb} with {level.frame_bytes:,} bytes for each level"


def _message(kernel: Kernel, stack: CallStack) -> str:
    causes = [_cause(each) for each in stack.levels[:_MOST_NAMED]]
    if stack.has_unknown_callee:
        causes.insert(0, "it makes a virtual or indirect call whose target is in another file")
    depth = f" Its deepest chain of calls can take {stack.most_bytes:,} bytes." if stack.most_bytes else ""
    return (
        f"The compiler cannot bound the stack of {kernel.name}: {'; '.join(causes)}.{depth} A thread has "
        f"{CallStack.DEFAULT_BYTES:,} bytes by default, and an overflow gives cudaErrorIllegalAddress or "
        f"wrong results. Call cudaDeviceSetLimit(cudaLimitStackSize, {stack.most_bytes or 'bytes'}) first."
    )


CHECK = Check(
    Code.UNBOUNDED_STACK,
    Severity.WARNING,
    "Recursion or an indirect call may overflow the default stack",
    run,
    needs=(StackLimit,),
)
