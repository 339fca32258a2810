"""Puts a barrier between two accesses, in a place that every thread comes to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from tree_sitter import Node

from warpgauge.model import Edit
from warpgauge.source.syntax import ancestors, body_around, descendants, lines_of, span_of
from warpgauge.source.text import Lines, code_only

IN_A_LIBRARY = 0  # stands for the line of an access that is in none of the user's files
_LOOPS = ("for_statement", "while_statement", "do_statement", "for_range_loop")
_CHOICES = ("if_statement", "switch_statement", *_LOOPS)
_OF_A_THREAD = r"threadIdx|get_(?:local|global)_id|\w+_rank|atomic\w+|(?i:\w*(?:lane|warp_?id)\w*|tid)"
_ASSIGNMENT = re.compile(
    r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:[-+*/%&|^]|<<|>>)?=(?!=)((?:[^;,(){}]|\((?:[^()]|\([^()]*\))*\))*)"
)


def barrier_between(
    text: str, first: Sequence[int], second: Sequence[int], call: str, is_for_the_block: bool
) -> Edit | None:
    """Each access is its line and then the calls that lead to it. `second` runs later, if only by a turn."""
    statement, comes_before = next(filter(None, _anchors(text, first, second)), (None, False))
    if not statement or (is_for_the_block and _may_part_threads(statement, code_only(text))):
        return None
    return _inserted(text, statement, comes_before, call)


def _anchors(text: str, first: Sequence[int], second: Sequence[int]) -> Iterator[tuple[Node, bool] | None]:
    levels = list(zip(reversed(first), reversed(second), strict=False))
    alike = list(takewhile(lambda level: level[0] == level[1], levels[:-1]))
    if levels and (parting := levels[len(alike)])[0] != parting[1]:
        yield _anchor(text, *parting)
    # A function that is called in a loop may race with its own next call.
    yield from (_anchor(text, *each) for each in reversed(alike))
    # nvcc gives two calls of a library's function one line, if they have code in common.
    if alike and first[0] == IN_A_LIBRARY and (body := body_around(text, line := alike[-1][0])):
        statements = (
            each for each in descendants(body) if each.parent and each.parent.type == "compound_statement"
        )
        yield next(((each, True) for each in statements if lines_of(each, Lines(text))[0] == line), None)


def _anchor(text: str, first: int, second: int) -> tuple[Node, bool] | None:
    """The statement beside which the barrier goes, and whether it goes before it."""
    lines, body = Lines(text), body_around(text, first)
    blocks = [
        each
        for each in (descendants(body) if body else ())
        if each.type == "compound_statement" and {first, second} <= set(lines_of(each, lines))
    ]
    for block in reversed(blocks):
        one, other = ([e for e in block.named_children if n in lines_of(e, lines)] for n in (first, second))
        if not one or not other:
            continue
        if one[-1].end_byte <= other[0].start_byte:
            return other[0], True
        if block.parent and block.parent.type in _LOOPS:
            return one[-1], False
    return None


def _may_part_threads(statement: Node, code: str) -> bool:
    block, *around = ancestors(statement)
    if any(span_of(each).of(code).startswith("__syncthreads") for each in block.named_children):
        return False
    body, names = span_of(around[-1]).of(code), {_OF_A_THREAD}
    for _ in range(8):
        varying = re.compile(rf"\b(?:{'|'.join(names)})\b")
        names |= {name for name, value in _ASSIGNMENT.findall(body) if varying.search(value)}
    heads = (
        span_of(part).of(code)
        for choice in around
        if choice.type in _CHOICES
        for part in choice.named_children
        if not part.type.endswith(("_statement", "else_clause"))
    )
    return any(map(varying.search, heads))


def _inserted(text: str, statement: Node, comes_before: bool, call: str) -> Edit:
    lines, code = Lines(text), code_only(text)
    own = lines_of(statement, lines)
    start, end = lines.span(own[0]).start, lines.span(own[-1]).start + len(lines[own[-1]])
    indent = text[start : statement.start_byte]
    if comes_before and not indent.strip():
        # A comment or a pragma above the statement belongs to it.
        line = own[0]
        while lines[line - 1].lstrip().startswith(("//", "#pragma")):
            line -= 1
        at = lines.span(line).start
        return Edit(at, at, f"{indent}{call};\n")
    if comes_before:
        return Edit(statement.start_byte, statement.start_byte, f"{call}; ")
    if indent.strip() or code[statement.end_byte : end].strip() or "/*" in text[statement.end_byte : end]:
        return Edit(statement.end_byte, statement.end_byte, f" {call};")
    return Edit(end, end, f"\n{indent}{call};")
