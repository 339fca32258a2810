"""Early figures for the one kernel that was edited, from a compile with the others' bodies emptied.

They are nearly always the final ones, but not always: kernels can share a helper that is not inlined,
or the alignment of dynamic shared memory. So they are provisional.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

from warpgauge.engine.device_code import DeviceCode
from warpgauge.source.signatures import Signature, signatures, without_bodies
from warpgauge.source.text import without_comments

# Under this much PTX in the other kernels, a second compile costs more than it saves.
_PTX_BYTES_WORTH_SKIPPING = 60_000


@dataclass(frozen=True)
class LastCompile:
    text: str
    ptx_bytes: tuple[int, ...]  # for each signature

    @classmethod
    def of(cls, code: DeviceCode) -> LastCompile:
        path = code.unit.focus
        sizes: dict[int, int] = {}
        for entry in code.entries:
            if entry.location.path == path:
                sizes[entry.location.line] = sizes.get(entry.location.line, 0) + entry.ptx_bytes
        text = code.unit.texts[path]
        return cls(text, tuple(sizes.get(signature.line, 0) for signature in signatures(text)))


def only_the_edited_kernel(last: LastCompile, text: str) -> tuple[str, Signature] | None:
    """The text with the other kernels' bodies emptied, and the edited kernel's signature.

    None unless exactly one kernel changed and skipping the others saves time.
    """
    old, new = _pieces(last.text), _pieces(text)
    if len(old) != len(new):
        return None
    changed = [index for index, (before, now) in enumerate(zip(old, new, strict=True)) if before != now]
    if len(changed) != 1 or changed[0] % 2 == 0:
        return None
    kept = signatures(text)[changed[0] // 2]
    own_bytes = last.ptx_bytes[changed[0] // 2]
    if not own_bytes or sum(last.ptx_bytes) - own_bytes < max(_PTX_BYTES_WORTH_SKIPPING, own_bytes):
        return None
    return without_bodies(text, (each for each in signatures(text) if each != kept)), kept


def _pieces(text: str) -> list[list[str]]:
    """The text as lists of words, alternating between the code outside kernels and each kernel."""
    code = without_comments(text)
    cuts = [0, *(cut for each in signatures(text) for cut in (each.span.start, each.body.end)), len(code)]
    return [code[start:end].split() for start, end in pairwise(cuts)]
