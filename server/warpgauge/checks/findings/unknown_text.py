"""unknown-text: a kernel's text, in a Python file, that only a run can make."""

from __future__ import annotations

from warpgauge.checks.check import Check
from warpgauge.model import Code, Finding, Severity
from warpgauge.model.embedded import UnknownText

_MOST_NAMED, _LONGEST_NAME = 6, 50


def unknown_text(text: UnknownText) -> Finding:
    names = [each[:_LONGEST_NAME] + "…" * bool(each[_LONGEST_NAME:]) for each in text.names[:_MOST_NAMED]]
    if text.reason:
        return CHECK.finding(text.call, f"No figures: {text.reason}.")
    lack = "No figures: the kernel's text depends"
    if text.is_of_instances:
        lack = "Instances are missing: the name expressions depend"
    fault = f"{lack} on {', '.join(names) or 'a value'}, which only a run can tell."
    if not names or any(each.endswith("…") for each in names):
        return CHECK.finding(text.call, fault)
    return CHECK.finding(
        text.call, f"{fault} Add # warpgauge: assume({', '.join(f'{n} = …' for n in names)})"
    )


# There is nothing to compile, so these are made as the Python is read.
CHECK = Check(Code.UNKNOWN_TEXT, Severity.INFORMATION, "Only a run can make a kernel's text", lambda _: ())
