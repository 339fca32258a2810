"""A preprocessed text through the front end, with host code set aside where it must be."""

from __future__ import annotations

from collections.abc import Callable

from warpgauge.model import Message
from warpgauge.toolchain.assembler import CompileFailure
from warpgauge.toolchain.compiled import SetAside
from warpgauge.toolchain.front_end import FrontEnd, Preprocessed


def translate(
    front_end: FrontEnd, source: Preprocessed, is_users: Callable[[str], bool]
) -> tuple[str, tuple[Message, ...], SetAside | None]:
    """The output, and the errors that were got round."""
    try:
        return front_end.translate(source), (), None
    except CompileFailure as failed:
        # The parser takes a while to import, and code that compiles never needs it.
        from warpgauge.toolchain.recovery.set_aside import translate_setting_aside

        if recovered := translate_setting_aside(front_end, source, failed.errors, is_users):
            return recovered[0], failed.errors, recovered[1]
        raise
