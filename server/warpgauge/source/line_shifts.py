"""Where the lines of an older text stand in a newer one."""

from __future__ import annotations

from difflib import SequenceMatcher
from functools import lru_cache

from warpgauge.source.signatures import signatures

_MOST_LINES_COMPARED = 400


@lru_cache(maxsize=8)
def moved_lines(old: str, new: str) -> dict[int, int]:
    """Old line number to new. An edited line is left out, unless it names a kernel that still exists."""
    before, after = old.split("\n"), new.split("\n")
    shortest = min(len(before), len(after))
    head = next((n for n in range(shortest) if before[n] != after[n]), shortest)
    tail = next((n for n in range(shortest - head) if before[-1 - n] != after[-1 - n]), shortest - head)
    moves = {line: line for line in range(1, head + 1)}
    moves |= {len(before) - n: len(after) - n for n in range(tail)}
    middles = before[head : len(before) - tail], after[head : len(after) - tail]
    if max(map(len, middles)) <= _MOST_LINES_COMPARED:
        for start, new_start, count in SequenceMatcher(None, *middles).get_matching_blocks():
            moves |= {head + start + n + 1: head + new_start + n + 1 for n in range(count)}
    taken = set(moves.values())
    unmatched = [signature for signature in signatures(new) if signature.line not in taken]
    for signature in signatures(old):
        same = next((each for each in unmatched if each.name == signature.name), None)
        if same and signature.line not in moves:
            moves[signature.line] = same.line
            unmatched.remove(same)
    return moves
