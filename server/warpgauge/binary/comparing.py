"""Compares two listings, ignoring renamed registers and labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from warpgauge.model import CodeLine
from warpgauge.model.machine_code import Hunk

_RENAMED = re.compile(
    r"(?<![\w.])(U?[RPB]|SB|%[a-z]+|\$L__BB|\$L__tmp|\.L_x_|callseq )[\d_]+\b|\.reuse|\b_ZN?\w+"
)
_CONTEXT = 2
_LONGEST_EXACT = 1500  # past this, common instructions are no anchors, which keeps the time near linear


def hunks(before: Sequence[CodeLine], now: Sequence[CodeLine]) -> list[Hunk]:
    before, now = ([line for line in each if line.text != "NOP"] for each in (before, now))
    old, new = ([_RENAMED.sub(r"\1", line.text) for line in each] for each in (before, now))
    if old == new:
        return []
    found = []
    for group in SequenceMatcher(None, old, new, autojunk=len(new) > _LONGEST_EXACT).get_grouped_opcodes(
        _CONTEXT
    ):
        lines: list[tuple[str, CodeLine]] = []
        for tag, a, a_end, b, b_end in group:
            lines += [("-", each) for each in before[a:a_end] if tag != "equal"]
            lines += [(" " if tag == "equal" else "+", each) for each in now[b:b_end]]
        found.append(Hunk(tuple(lines)))
    return found
