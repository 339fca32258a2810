"""A kernel's stack in words, where recursion or calls through pointers add to its own frame."""

from __future__ import annotations

from collections.abc import Sequence

from warpgauge.model import CallStack, Kernel
from warpgauge.views.text import shortened, size

_MOST_LEVELS = 4


def stack_size(kernel: Kernel) -> str:
    if kernel.stack_unbounded:
        return "unbounded"
    most = _most_bytes(kernel)
    return f"≤{size(most)}" if most > kernel.stack_bytes else size(kernel.stack_bytes)


def _most_bytes(kernel: Kernel) -> int:
    return max(kernel.call_stack.most_bytes or 0, kernel.reserved_stack_bytes) if kernel.call_stack else 0


def stack_hint(kernels: Sequence[Kernel]) -> list[str]:
    """Nothing where the frames of the kernels say it all."""
    stacks = [each.call_stack for each in kernels if each.call_stack and each.stack_unbounded]
    if not stacks:
        largest = max(kernels, key=_most_bytes)
        return [f"stack {stack_size(largest)}"] if _most_bytes(largest) > largest.stack_bytes else []
    level = max((n.frame_bytes for each in stacks for n in each.levels if n.is_recursive), default=0)
    return ["stack unbounded" + (f", {level} B/level" if level else "")]


def stack_levels(stack: CallStack) -> str:
    levels = stack.levels
    parts = [
        f"{shortened(each.name, 40)} {size(each.frame_bytes)}"
        + " for each level" * each.is_recursive
        + " (indirect)" * each.is_indirect
        for each in levels[:_MOST_LEVELS]
    ]
    parts += [f"{len(levels) - _MOST_LEVELS} more"] if levels[_MOST_LEVELS:] else []
    parts += ["an indirect call into another file"] if stack.has_unknown_callee else []
    parts += [f"at most {size(stack.most_bytes)} in all"] if stack.most_bytes is not None else []
    return " · ".join(parts)
