"""Changes of source text."""

from __future__ import annotations

from collections.abc import Iterable

from warpgauge.model import Edit
from warpgauge.source.text import Span


def applied(text: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def removal(text: str, span: Span) -> Edit:
    """An edit that deletes the span and the blanks after it. The line stays, so later lines do not shift."""
    rest = text[span.end :]
    return Edit(span.start, span.end + len(rest) - len(rest.lstrip(" \t")), "")
