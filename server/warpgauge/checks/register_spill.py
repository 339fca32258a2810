"""register-spill: values that did not fit in registers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from warpgauge.checks.places import name_location
from warpgauge.model import Code, Finding, Kernel, Severity


def register_spills(kernels: Iterable[Kernel], text_of: Callable[[str], str]) -> Iterator[Finding]:
    for kernel in sorted(kernels, key=lambda kernel: -(kernel.spill_store_bytes or 0)):
        if kernel.spill_store_bytes:
            message = f"{kernel.name} spills {kernel.spill_store_bytes} bytes on {kernel.arch}"
            place = name_location(kernel, text_of(kernel.path))
            yield Finding(
                Code.REGISTER_SPILL, Severity.WARNING, place, message, (), kernel.mangled_name, kernel.arch
            )
