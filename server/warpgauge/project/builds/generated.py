"""Notices headers that a build writes. Their content is known only once it has run."""

from __future__ import annotations

import re
from functools import lru_cache

from warpgauge.base.files import text_or_nothing
from warpgauge.base.inputs import FileSeen
from warpgauge.model import Location
from warpgauge.project.builds.commands import Unknown
from warpgauge.project.builds.surroundings import Surroundings
from warpgauge.source.text import Lines

_HEADER = r"""(?:[^\s"'<>:]*/)?([\w.+-]+\.(?:h|hh|hpp|cuh|inc|inl))"""
_WRITES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"""\b(?i:configure_file)\s*\(\s*\S+\s+"?{_HEADER}["\s)]""",
        rf"""\b(?:WRITE|APPEND|OUTPUT)\s+"?{_HEADER}["\s)]""",
        rf"""^{_HEADER}[ \t]*:(?!=).*(?:\\\n.*)*(?:\n\t|;)""",  # a rule with a recipe
        rf"""\s>>?[ \t]*"?{_HEADER}(?![\w.])""",
        rf"""["']{_HEADER}["']\)?(?:,\s*["']w|\)?\.write_text)""",
    )
]


def generated_headers(surroundings: Surroundings) -> list[Unknown]:
    """From the text of every script that was read, whether or not the default build reaches the line."""
    scripts = sorted(each for each in surroundings.seen if isinstance(each, FileSeen) and each.stamp)
    return [unknown for script in scripts for unknown in _written_by(script)]


@lru_cache(maxsize=1024)
def _written_by(script: FileSeen) -> list[Unknown]:
    text = text_or_nothing(script.path)
    lines = Lines(text)
    found = (
        (lines.line_of(match.start(1)), match[1]) for pattern in _WRITES for match in pattern.finditer(text)
    )
    return [
        Unknown(Location(script.path, line), f"generates {name}", header=name)
        for line, name in found
        if not lines[line].lstrip().startswith("#")
    ]
