"""Finds the kernel instances that a command means by a name or a line."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence

from warpgauge.checks.places import signature_of
from warpgauge.features.kernel_patterns import KernelPattern, tight
from warpgauge.model import Kernel, WarpgaugeError
from warpgauge.source.text import Lines


class AmbiguousName(WarpgaugeError):
    """A name that fits several kernels. Each choice is a name that fits only one, and that one's place."""

    def __init__(self, name: str, choices: Mapping[str, str]) -> None:
        self.choices = choices
        lines = "".join(f"\n  {shlex.quote(each)}  {about}" for each, about in choices.items())
        problem = "the file has" if name == "*" else f"{name} fits"
        super().__init__(f"{problem} {len(choices)} kernels; give --kernel a line or a signature:{lines}")


def no_such_kernel(name: str, others: str) -> WarpgaugeError:
    if name == "*":
        return WarpgaugeError("the file has no kernel with figures")
    return WarpgaugeError(f"there is no kernel {name}; the file has {others or 'none'}")


def instances_named(kernels: Sequence[Kernel], name: str) -> list[Kernel]:
    """The instances of the one kernel that `name` means, as a `KernelPattern`."""
    found = list(filter(KernelPattern(name).matches, kernels))
    if not found:
        raise no_such_kernel(name, listed(kernels))
    # A function is meant before a template of its name and parameters, as in C++.
    found = [each for each in found if "(" in name and tight(each.signature) == tight(name)] or found
    definitions = {_definition(kernel): kernel for kernel in reversed(found)}
    if len(definitions) > 1:
        in_order = sorted(definitions.values(), key=lambda each: (each.path, each.line or 0))
        raise AmbiguousName(name, dict(_choice(each, kernels) for each in in_order))
    return found


def _definition(kernel: Kernel) -> object:
    """A macro may put several kernels on one line."""
    has_instances = "<" in kernel.name or kernel.triton
    return kernel.path, kernel.line, kernel.name.partition("<")[0] if has_instances else kernel.signature


def _choice(kernel: Kernel, kernels: Sequence[Kernel]) -> tuple[str, str]:
    by_line = f"{kernel.name.partition('<')[0]}:{kernel.line}"
    is_enough = len(set(map(_definition, filter(KernelPattern(by_line).matches, kernels)))) == 1
    place = f"{os.path.basename(kernel.path)}:{kernel.line}"
    return (by_line, f"{kernel.signature}  in {place}") if is_enough else (kernel.signature, f"in {place}")


def instances_at(kernels: Sequence[Kernel], path: str, text: str, line: int) -> list[Kernel]:
    lines = Lines(text)

    def takes_in_line(kernel: Kernel) -> bool:
        if not (signature := signature_of(kernel, text)):
            return kernel.line == line
        return lines.line_of(signature.span.start) <= line <= lines.line_of(signature.body.end - 1)

    if found := [kernel for kernel in kernels if kernel.path == path and takes_in_line(kernel)]:
        return found
    raise WarpgaugeError("put the cursor in a kernel; a template needs an instance")


def listed(kernels: Sequence[Kernel]) -> str:
    return "; ".join(kernel.signature[:120] for kernel in kernels[:8]) + ("; …" if kernels[8:] else "")
