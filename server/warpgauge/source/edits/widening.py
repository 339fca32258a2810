"""Computes an index in 64 bits."""

from __future__ import annotations

import re

from tree_sitter import Node

from warpgauge.model import Edit
from warpgauge.source.syntax import ancestors, body_around, descendants, lines_of, span_of
from warpgauge.source.text import Lines, code_only

_NARROW = re.compile(r"(?:un)?signed(?:\s+int)?|u?int|(?:std::)?u?int32_t")
_HAS_A_FRACTION = re.compile(r"\d\.|\.\d")


def widened(text: str, product_line: int, access_line: int, wide: str) -> list[Edit]:
    """Casts the products of a line to `wide`, and gives that type to the variables that carry them on."""
    code, lines, body = code_only(text), Lines(text), body_around(text, product_line)
    nodes = list(descendants(body)) if body else []
    products = [each for each in nodes if _is_product(each) and product_line in lines_of(each, lines)]
    products = [each for each in products if not any(map(_is_product, ancestors(each)))]
    if len(products) > 1:
        products = [each for each in products if _is_in_an_index(each, code)]
    products = [each for each in products if not _HAS_A_FRACTION.search(span_of(each).of(code))]
    edits, carriers = [Edit(each.start_byte, each.start_byte, f"({wide})") for each in products], set[str]()
    for declaration in (each for each in nodes if each.type == "declaration" and products):
        kind, span = declaration.child_by_field_name("type"), span_of(declaration)
        if not kind or not _is_narrow(declaration, code) or lines.line_of(span.start) > access_line:
            continue
        if any(span.holds(each.start_byte) for each in products) or carriers & set(
            re.findall(r"\w+", span.of(code))
        ):
            carriers.update(re.findall(r"(\w+)\s*=(?!=)", span.of(code)))
            edits.append(Edit(kind.start_byte, kind.end_byte, wide))
    return edits


def _is_product(node: Node) -> bool:
    operator = node.child_by_field_name("operator") if node.type == "binary_expression" else None
    return bool(operator and operator.type in ("*", "<<"))


def _is_narrow(declaration: Node, code: str) -> bool:
    kind = declaration.child_by_field_name("type")
    is_pointer = any(
        each.type.startswith(("pointer_decl", "reference_decl", "array_decl"))
        for each in descendants(declaration)
    )
    return bool(kind and _NARROW.fullmatch(span_of(kind).of(code))) and not is_pointer


def _is_in_an_index(product: Node, code: str) -> bool:
    """A cast would cut off the fraction of any other product."""
    for each in ancestors(product):
        if each.type.startswith("subscript_"):
            return True
        if each.type == "declaration":
            return _is_narrow(each, code) or bool(
                re.search(r"\*|size_t|long|int64_t", span_of(each).of(code).partition("=")[0])
            )
    return False
