"""Gets kernels through the compiler when host code is broken or lacks its headers.

It edits the preprocessed text, one round for each run of the compiler. First each undefined name is replaced
with a placeholder that accepts any use, which keeps launches and so their template instances. What still
fails is removed. Device code is never changed: the user must see an error there.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from warpgauge.model import Location, Message
from warpgauge.toolchain.assembler import CompileFailure
from warpgauge.toolchain.compiled import SetAside
from warpgauge.toolchain.front_end import FrontEnd, Preprocessed, Translated
from warpgauge.toolchain.recovery.host_repairs import STAND_INS, HostRepairs
from warpgauge.toolchain.recovery.large_parameters import translate_what_fits

_MOST_ROUNDS = 8


def translate_setting_aside(
    front_end: FrontEnd, source: Preprocessed, errors: tuple[Message, ...], is_users: Callable[[str], bool]
) -> tuple[Translated, SetAside] | None:
    """The output for `source`, which failed with `errors`; None where host code is not all that is wrong."""
    removed: list[Location] = []
    changed_names: set[bytes] = set()
    libraries: set[str] = set()
    for _ in range(_MOST_ROUNDS):
        # A library's own header fails when a header that it needs is missing, as PyTorch's do.
        libraries.update(error.location.path for error in errors if error.location and not error.through)
        code = HostRepairs(source, lambda path: is_users(path) or path in libraries)
        edits = code.repairs(errors, removed)
        if not edits:
            return None
        changed_names |= code.names_declared_around(edits)
        source = code.edited(edits)
        try:
            output = translate_what_fits(front_end, _with_prelude(source))
        except CompileFailure as failed:
            errors = failed.errors
            continue
        return output, SetAside(tuple(dict.fromkeys(removed)), code.device_code_uses(changed_names))
    return None


def _with_prelude(source: Preprocessed) -> Preprocessed:
    """Declare the placeholders; after the headers if possible, so that a waiting compiler stays usable."""
    if b"__warpgauge_" in source.head:
        return replace(source, head=f"{STAND_INS}\n".encode() + source.head)
    return replace(source, rest=f"\n{STAND_INS}\n".encode() + source.rest)
