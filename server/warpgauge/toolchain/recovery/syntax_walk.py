"""Walks a syntax tree of any depth in linear time.

tree-sitter finds a node's parent and siblings by descending from the root again, and a chain of `else if` is
as deep as it is long. So nothing here recurses, and each step remembers how it was reached.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tree_sitter import Node


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    node: Node
    parent: Step | None = None
    field: str | None = None  # its role in the parent
    lead_start: int = 0  # the end of the sibling before it, or else of the one before its parent
    is_first: bool = True

    @property
    def type(self) -> str:
        return self.node.type

    def children(self) -> Iterator[Step]:
        cursor, is_first = self.node.walk(), True
        lead_start = 0 if self.is_first else self.lead_start
        has_next = cursor.goto_first_child()
        while has_next and (node := cursor.node):
            yield Step(node, self, cursor.field_name, lead_start, is_first)
            lead_start, is_first, has_next = node.end_byte, False, cursor.goto_next_sibling()


def descend(root: Step, children_of: Callable[[Step], list[Step]]) -> Iterator[Step]:
    """The steps in the order of the text, each before the children that `children_of` chooses."""
    waiting = [root]
    while waiting:
        yield (step := waiting.pop())
        waiting += reversed(children_of(step))
