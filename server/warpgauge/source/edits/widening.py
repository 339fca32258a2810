"""Computes an index in 64 bits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from tree_sitter import Node

from warpgauge.model import Edit
from warpgauge.source.syntax import ancestors, body_around, descendants, lines_of, span_of
from warpgauge.source.text import Lines, code_only

_NARROW = re.compile(r"(?:un)?signed(?:\s+int)?|u?int|(?:std::)?u?int32_t")
_WIDE_OR_A_POINTER = re.compile(r"\*|size_t|long|int64_t|ptrdiff_t")
_SUMS = ("binary_expression", "parenthesized_expression")


def widened(text: str, product_line: int, access_line: int, wide: str) -> list[Edit]:
    """Casts a line's products to `wide`, and gives that type to the variables on their way to an access."""
    code, lines, body = code_only(text), Lines(text), body_around(text, product_line)
    nodes = list(descendants(body)) if body else []
    products = [each for each in nodes if _is_product(each) and product_line in lines_of(each, lines)]
    products = [each for each in products if not any(map(_is_product, ancestors(each)))]
    # With one, it is the product of integers that the compiler has seen.
    if len(products) > 1:
        products = [each for each in products if _is_in_an_index(each, code)]
    edits, carriers = [Edit(each.start_byte, each.start_byte, f"({wide})") for each in products], set[str]()
    for declaration in _leading_to(access_line, nodes, code, lines):
        kind, span = declaration.child_by_field_name("type"), span_of(declaration)
        has_product = any(span.holds(each.start_byte) for each in products)
        if kind and _is_narrow(declaration, code) and (has_product or carriers & _words(span.of(code))):
            carriers |= _declared(span.of(code))
            edits.append(Edit(kind.start_byte, kind.end_byte, wide))
    return edits


def _leading_to(line: int, nodes: Sequence[Node], code: str, lines: Lines) -> list[Node]:
    """The declarations that a line's addresses are computed from. Others may wrap on purpose."""
    indices = [e for e in nodes if e.type == "subscript_expression" and line in lines_of(e, lines)]
    wanted = _words(" ".join(span_of(each).of(code) for each in indices) or lines.span(line).of(code))
    found = []
    for each in reversed([e for e in nodes if e.type == "declaration" and lines_of(e, lines)[0] <= line]):
        if wanted & _declared(written := span_of(each).of(code)):
            wanted |= _words(written)
            found.append(each)
    return found[::-1]


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))


def _declared(declaration: str) -> set[str]:
    return set(re.findall(r"(\w+)\s*=(?!=)", declaration))


def _is_product(node: Node) -> bool:
    operator = node.child_by_field_name("operator") if node.type == "binary_expression" else None
    return bool(operator and operator.type in ("*", "<<"))


def _is_narrow(declaration: Node, code: str) -> bool:
    kind = declaration.child_by_field_name("type")
    is_plain = not any(
        each.type.startswith(("pointer_decl", "reference_decl", "array_decl"))
        for each in descendants(declaration)
    )
    return bool(kind and _NARROW.fullmatch(span_of(kind).of(code))) and is_plain


def _is_in_an_index(product: Node, code: str) -> bool:
    """It is a term of a subscript or of an offset. A cast would cut off the fraction of any other product."""
    whole = [product, *takewhile(lambda each: each.type in _SUMS, ancestors(product))][-1]
    holder = whole.parent
    if not holder or re.search(r"\d\.|\.\d", span_of(product).of(code)):
        return False
    if holder.type != "init_declarator" or not holder.parent:
        return holder.type.startswith("subscript_")
    return _is_narrow(holder.parent, code) or bool(
        _WIDE_OR_A_POINTER.search(span_of(holder.parent).of(code).partition("=")[0])
    )
