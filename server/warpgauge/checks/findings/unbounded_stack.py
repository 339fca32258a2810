"""unbounded-stack: recursion or an indirect call that may need more stack than a thread is given."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.places import name_location
from warpgauge.model import CallStack, Code, Finding, Kernel, Severity, StackLevel
from warpgauge.model.facts import StackLimit

_MOST_NAMED = 4


def run(subject: Subject) -> Iterator[Finding]:
    limit = subject.fact(StackLimit)
    for kernel in subject.kernels:
        if kernel.call_stack and kernel.may_overflow_stack and not _is_enough(limit, kernel.call_stack):
            place = name_location(kernel, subject.text_of(kernel.path))
            message, *details = _words(kernel, kernel.call_stack, limit)
            yield CHECK.finding(place, message, kernel, details=details)


def _is_enough(limit: StackLimit, stack: CallStack) -> bool:
    """A raised limit is trusted, unless constants show that it is too low."""
    need = stack.most_bytes or max(
        (each.frame_bytes for each in stack.levels if each.is_recursive), default=0
    )
    return limit.is_raised and (limit.most_bytes is None or need <= limit.most_bytes)


def _cause(level: StackLevel) -> str:
    name = f"{level.name}, called virtually or through a pointer," if level.is_indirect else level.name
    if not level.is_recursive:
        return f"{name} takes {level.frame_bytes:,} bytes"
    verb = "can recurse" if level.is_indirect else "recurses"
    return f"{name} {verb} with {level.frame_bytes:,} bytes for each level"


def _words(kernel: Kernel, stack: CallStack, limit: StackLimit) -> list[str]:
    causes = [_cause(each) for each in stack.levels[:_MOST_NAMED]]
    if stack.has_unknown_callee:
        causes.insert(0, "it makes a virtual or indirect call whose target is in another file")
    depth = f"Its deepest chain of calls can take {stack.most_bytes:,} bytes." if stack.most_bytes else ""
    given = (
        f"The program raises a thread's stack to only {limit.most_bytes:,} bytes"
        if limit.most_bytes
        else f"A thread has {CallStack.DEFAULT_BYTES:,} bytes by default"
    )
    how = "recurses" if any(each.is_recursive for each in stack.levels) else "calls through a pointer"
    return [
        f"`{kernel.label}` {how}, and may overflow its stack. "
        f"Call cudaDeviceSetLimit(cudaLimitStackSize, {stack.most_bytes or 'bytes'}) first.",
        f"The compiler cannot bound the stack: {'; '.join(causes)}.",
        depth,
        f"{given}, and an overflow gives cudaErrorIllegalAddress or wrong results.",
    ]


CHECK = Check(
    Code.UNBOUNDED_STACK,
    Severity.WARNING,
    "Recursion or an indirect call may overflow the default stack",
    run,
    needs=(StackLimit,),
)
