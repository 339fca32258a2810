"""regression: a kernel that is worse than it was."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.checks.caps import releases
from warpgauge.checks.check import Check, Phase, Subject, TextOf
from warpgauge.checks.places import name_location
from warpgauge.model import Code, EarlierVersion, Finding, Kernel, Severity

_WHEN = {
    EarlierVersion.LAST_COMMIT: "in the last commit",
    EarlierVersion.AS_OPENED: "when the file was opened",
}


def run(subject: Subject) -> Iterator[Finding]:
    """New spills since the version that the editor compares with.

    The worst comes first, since only the first finding in a place is shown.
    """
    if not (earlier := subject.report.compared_with):
        return
    for kernel in sorted(subject.kernels, key=lambda kernel: -(kernel.spill_store_bytes or 0)):
        if kernel.before and kernel.spill_store_bytes and kernel.before.spill_store_bytes == 0:
            message = (
                f"New spill: `{kernel.label}` spills {kernel.spill_store_bytes} bytes on {kernel.arch}, and "
                f"had none {_WHEN[earlier]}. Look at what changed."
            )
            registers = f"It had {kernel.before.registers} registers, and now has {kernel.registers}."
            yield regression(kernel, [message, registers], subject.text_of)


def regression(kernel: Kernel, words: Sequence[str], text_of: TextOf) -> Finding:
    """`words` are the message and its details. A gate uses this too, since it compares all files at once."""
    return CHECK.finding(name_location(kernel, text_of(kernel.path)), words[0], kernel, details=words[1:])


CHECK = Check(
    Code.REGRESSION,
    Severity.WARNING,
    "A kernel has more spills or local memory, or lower occupancy, than before",
    run,
    fixes=releases,
    phase=Phase.REPORTED,
    replaces=Code.REGISTER_SPILL,
)
