"""Where in the source a finding about a kernel stands."""

from __future__ import annotations

from warpgauge.model import Kernel, Location
from warpgauge.source.signatures import Signature, signatures
from warpgauge.source.text import Lines


def signature_of(kernel: Kernel, text: str) -> Signature | None:
    """None for a kernel that a macro makes."""
    on_its_line = [signature for signature in signatures(text) if signature.line == kernel.line]
    base_name = kernel.name.partition("<")[0].rpartition("::")[2]
    return next(
        (each for each in on_its_line if each.name == base_name), on_its_line[0] if on_its_line else None
    )


def name_location(kernel: Kernel, text: str) -> Location:
    signature = signature_of(kernel, text)
    return (
        Lines(text).location(kernel.path, signature.name_span)
        if signature
        else Location(kernel.path, kernel.line or 1)
    )
