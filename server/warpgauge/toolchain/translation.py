"""Runs the front end on preprocessed text, and retries without broken host code if that fails."""

from __future__ import annotations

from collections.abc import Callable

from warpgauge.model import Message
from warpgauge.toolchain.assembler import CompileFailure
from warpgauge.toolchain.compiled import SetAside
from warpgauge.toolchain.front_end import FrontEnd, Preprocessed, Translated
from warpgauge.toolchain.recovery.large_parameters import translate_what_fits


def translate(
    front_end: FrontEnd, source: Preprocessed, is_users: Callable[[str], bool]
) -> tuple[Translated, tuple[Message, ...], SetAside | None]:
    """The output, the errors that were worked around, and what was changed to do so."""
    try:
        return (output := translate_what_fits(front_end, source)), output.errors, None
    except CompileFailure as failed:
        # The parser takes a while to import, and code that compiles never needs it.
        from warpgauge.toolchain.recovery.set_aside import translate_setting_aside

        if recovered := translate_setting_aside(front_end, source, failed.errors, is_users):
            return recovered[0], failed.errors + recovered[0].errors, recovered[1]
        raise
