"""The syntax tree of some code."""

from __future__ import annotations

from collections.abc import Iterator

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from warpgauge.source.scopes import function_at
from warpgauge.source.text import Lines, Span, blanked, code_only


def parsed(code: str) -> Node:
    """Each character is one byte, so a node's offsets are those of the code."""
    return Parser(Language(tree_sitter_cuda.language())).parse(code.encode("ascii", "replace")).root_node


def body_around(text: str, line: int) -> Node | None:
    """That of the function which holds a line, if its braces pair up. Its offsets are those of the text."""
    code, span = code_only(text), Lines(text).span(line)
    function = function_at(code, span.start + max(len(span.of(code).rstrip()) - 1, 0))
    if not function:
        return None
    root = parsed(blanked(code[: function.body.start]) + function.body.of(code))
    return next((each for each in root.children if span_of(each) == function.body), None)


def descendants(node: Node) -> Iterator[Node]:
    yield node
    for child in node.named_children:
        yield from descendants(child)


def ancestors(node: Node) -> Iterator[Node]:
    """The nearest first."""
    while node.parent:
        node = node.parent
        yield node


def span_of(node: Node) -> Span:
    return Span(node.start_byte, node.end_byte)


def lines_of(node: Node, lines: Lines) -> range:
    return range(lines.line_of(node.start_byte), lines.line_of(node.end_byte - 1) + 1)
