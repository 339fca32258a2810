"""Edits of a launch."""

from __future__ import annotations

import re

from warpgauge.model import Edit
from warpgauge.source.launches import CHEVRONS, LaunchSite
from warpgauge.source.text import Lines, closing, code_only

_CAST = re.compile(r"\A\(\s*(?:const\s+)?void\s*\*\s*\)\s*")


def launched_name(text: str, site: LaunchSite) -> str:
    return _CAST.sub("", " ".join(site.kernel.of(text).split()))


def statement_before(text: str, site: LaunchSite, statement: str) -> tuple[Edit, ...]:
    """Makes `statement` run just before the launch, and only when it does. No edits where that is unclear."""
    code, lines = code_only(text), Lines(text)
    before = code[: site.span.start].rstrip()
    end = re.compile(r"\s*;").match(code, site.end)
    if before.endswith((")", "else", "do", ":")) and end and not _is_an_expression(before, site):
        # The body of an if, a loop or a case, which needs braces to hold a second statement.
        return Edit(site.span.start, site.span.start, f"{{ {statement} "), Edit(end.end(), end.end(), " }")
    opening = max(map(before.rfind, ";{}")) + 1
    start = site.span.start - len(code[opening : site.span.start].lstrip())
    if re.match(r"(?:if|else|for|while|do|case|default)\b", code[start:]) or _is_in_parentheses(code, start):
        return ()
    indent = text[lines.span(lines.line_of(start)).start : start]
    return (Edit(start, start, f"{statement} " if indent.strip() else f"{statement}\n{indent}"),)


def _is_an_expression(before: str, site: LaunchSite) -> bool:
    """Whether the launch is inside an expression, such as `(void) cudaLaunchKernel(...)` or a `?:`."""
    statement = before[max(map(before.rfind, ";{}")) + 1 :]
    return site.form != CHEVRONS and (bool(re.search(r"\(\s*void\s*\)\Z", before)) or "?" in statement)


def _is_in_parentheses(code: str, start: int) -> bool:
    """Whether `start` is inside parentheses, as after the last semicolon of a `for (;;)`."""
    token = re.compile(r"[();{]").search(code, start)
    while token and token[0] == "(":
        token = re.compile(r"[();{]").search(code, (closing(code, token.start()) or len(code)) + 1)
    return bool(token and token[0] == ")")
