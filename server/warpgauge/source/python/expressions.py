"""Works out Python's expressions, as far as they are known without a run."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any

from warpgauge.source.python import texts
from warpgauge.source.python.formatting import formatted, lacking, with_percent
from warpgauge.source.python.parameters import written_defaults
from warpgauge.source.python.state import State, common
from warpgauge.source.python.values import (
    MOST_ITEMS,
    External,
    Function,
    Scope,
    Unknown,
    before_gap,
    has_gap,
    is_listed,
    spread,
    unknown_in,
    unpacked,
)
from warpgauge.source.text import Span

_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.BitOr: operator.or_},
    **{ast.BitAnd: operator.and_, ast.BitXor: operator.xor, ast.Eq: operator.eq, ast.NotEq: operator.ne},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b},
    **{ast.Is: operator.eq, ast.IsNot: operator.ne},
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
}
_MOST_BITS = 256
# What Python's own operations raise on values that do not suit them. The result is then unknown.
UNSUITED = (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError, OSError)
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def truth(value: Any) -> bool | Unknown:
    if isinstance(value, Unknown | External):
        return unknown_in(value) or True
    if isinstance(value, list) and value and all(isinstance(each, Unknown) for each in value):
        return Unknown(value[0].names)
    return bool(value)


class Expressions(State):
    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        raise NotImplementedError

    def value(self, node: ast.expr, scope: Scope) -> Any:
        self.spend()
        try:
            found = getattr(self, f"_{type(node).__name__}")(node, scope)
        except UNSUITED:
            found = Unknown(())
        is_open = isinstance(found, Unknown | External | None)
        if is_open and self.files[self.path].assumptions:
            found = self.supplied(ast.unparse(node), found, node.lineno, scope)
        if isinstance(found, Unknown) and not found.names:
            return Unknown(
                (" ".join(self.files[scope.path].span(node).of(self.files[scope.path].text).split()),)
            )
        return found

    def _Constant(self, node: ast.Constant, scope: Scope) -> Any:
        if not isinstance(node.value, str | bytes):
            return node.value
        text = node.value if isinstance(node.value, str) else node.value.decode()
        return self._placed(node, [text], scope)[0]

    def _JoinedStr(self, node: ast.JoinedStr, scope: Scope) -> Any:
        parts = [str(each.value) if isinstance(each, ast.Constant) else None for each in node.values]
        file, filled = self.files[scope.path], []
        for each, part in zip(node.values, self._placed(node, parts, scope), strict=True):
            if isinstance(each, ast.FormattedValue) and isinstance(text := self._field(each, scope), str):
                self.fields[part.of(file.text)] = text
                filled.append(texts.in_place_of(text, file.base + part.start))
            else:
                filled.append(part if isinstance(part, str) else text)
        return lacking(*filled) or texts.joined(filled)

    def _field(self, node: ast.FormattedValue, scope: Scope) -> Any:
        if (value := self.value(node.value, scope)) is None:
            value = self.unset(ast.unparse(node.value))
        form = self.value(node.format_spec, scope) if node.format_spec else ""
        return lacking(value, form) or formatted(
            value, chr(node.conversion) if node.conversion > 0 else None, form
        )

    def _placed(self, node: ast.expr, parts: list[str | None], scope: Scope) -> list[Any]:
        """Each text with its origins, and the span of each field. The tree has no columns inside a string."""
        file = self.files[scope.path]
        span, placed = file.span(node), list[Any]()
        pieces, start = list(texts.pieces(file.text, span, file.base)), 0
        for part in parts:
            own = pieces[start : (start := start + (1 if part is None else len(part)))]
            characters = [each for each in own if isinstance(each, tuple)]
            if part is None:
                placed.append(own[0] if own and isinstance(own[0], Span) else Span(span.start, span.start))
            elif "".join(character for character, _ in characters) == part:
                placed.append(texts.written(part, [origin for _, origin in characters]))
            else:
                placed.append(texts.written(part, [file.base + span.start] * len(part)))
        return placed

    def _Name(self, node: ast.Name, scope: Scope) -> Any:
        if node.id in self.forced:
            return self.forced[node.id]
        return holder.names[node.id] if (holder := scope.holder(node.id)) else External(node.id)

    def items(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        found: list[Any] = []
        for each in nodes:
            value = self.value(each.value if isinstance(each, ast.Starred) else each, scope)
            found += unpacked(value) if isinstance(each, ast.Starred) else [value]
        return found

    def _List(self, node: ast.List, scope: Scope) -> Any:
        return self.items(node.elts, scope)

    def _Set(self, node: ast.Set, scope: Scope) -> Any:
        return list(dict.fromkeys(self.items(node.elts, scope)))

    def _Tuple(self, node: ast.Tuple, scope: Scope) -> Any:
        return tuple(self.items(node.elts, scope))

    def _Dict(self, node: ast.Dict, scope: Scope) -> Any:
        found: dict[Any, Any] = {}
        for key, each in zip(node.keys, node.values, strict=True):
            value = self.value(each, scope)
            found |= {self.value(key, scope): value} if key else spread(value)
        return found

    def _BinOp(self, node: ast.BinOp, scope: Scope) -> Any:
        return self.binary(node.op, self.value(node.left, scope), self.value(node.right, scope))

    def binary(self, sign: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(sign, ast.Mod) and isinstance(left, str):
            self.spend(len(left) // 1000)
            return with_percent(self, left, right)
        if isinstance(sign, ast.Add) and (
            kinds := [type(v) for v in (left, right) if isinstance(v, list | tuple)]
        ):
            return _bounded(kinds[0]([*unpacked(left), *unpacked(right)]))
        if unknown := unknown_in((left, right)):
            is_text = any(isinstance(each, str) or getattr(each, "is_text", False) for each in (left, right))
            return Unknown(unknown.names, is_text)
        if isinstance(sign, ast.Add) and isinstance(left, str):
            self.spend((len(left) + len(right)) // 1000)
            return texts.joined([left, right])
        if isinstance(sign, ast.Mult) and not all(isinstance(each, int | float) for each in (left, right)):
            repeated, times = (right, left) if isinstance(left, int) else (left, right)
            copies = [repeated] * len(_bounded(range(times)))
            return texts.joined(copies) if isinstance(repeated, str) else _bounded(repeated * times)
        sizes = [each.bit_length() for each in (left, right) if isinstance(each, int)]
        if max([0, *sizes, right if isinstance(sign, ast.Pow | ast.LShift) else 0]) > _MOST_BITS:
            raise OverflowError
        return _OPERATORS[type(sign)](left, right)

    def _UnaryOp(self, node: ast.UnaryOp, scope: Scope) -> Any:
        value = self.value(node.operand, scope)
        value = truth(value) if isinstance(node.op, ast.Not) else value
        return unknown_in(value) or _OPERATORS[type(node.op)](value)

    def _Compare(self, node: ast.Compare, scope: Scope) -> Any:
        values = self.items([node.left, *node.comparators], scope)
        is_identity = isinstance(node.ops[0], ast.Is | ast.IsNot) and values[1] is None
        is_lookup = isinstance(node.ops[0], ast.In | ast.NotIn) and isinstance(values[1], dict)
        needed = (values[0], list(values[1])) if is_lookup else values
        if (unknown := unknown_in(needed)) and (not is_identity or isinstance(values[0], Unknown | External)):
            return Unknown(unknown.names)
        pairs = zip(node.ops, values, values[1:], strict=False)
        return all(_OPERATORS[type(sign)](left, right) for sign, left, right in pairs)

    def _BoolOp(self, node: ast.BoolOp, scope: Scope) -> Any:
        unknown = None
        for each in node.values:
            if isinstance(holds := truth(value := self.value(each, scope)), Unknown):
                unknown = unknown or holds
            elif holds == isinstance(node.op, ast.Or):
                break
        return unknown or value

    def _IfExp(self, node: ast.IfExp, scope: Scope) -> Any:
        if isinstance(holds := truth(self.value(node.test, scope)), Unknown):
            return common(self.items([node.body, node.orelse], scope), holds)
        return self.value(node.body if holds else node.orelse, scope)

    def _Subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        container, key = self.items([node.value, node.slice], scope)
        if isinstance(container, Unknown | External):
            return Unknown(())
        if unknown := unknown_in(key):
            return unknown
        if isinstance(container, str):
            return texts.part_of(container, key if isinstance(key, slice) else slice(key, key + 1 or None))
        if isinstance(container, dict):
            return container[key] if key in container else unknown_in(list(container)) or Unknown(())
        if isinstance(container, list | tuple) and len(known := before_gap(container)) < len(container):
            is_known = isinstance(key, int) and 0 <= key < len(known)
            return known[key] if is_known else Unknown(container[len(known)].names)
        return container[key]

    def _Slice(self, node: ast.Slice, scope: Scope) -> Any:
        ends = [each and self.value(each, scope) for each in (node.lower, node.upper, node.step)]
        return unknown_in(ends) or slice(*ends)

    def _NamedExpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        self.assign(node.target, value := self.value(node.value, scope), scope)
        return value

    def _Lambda(self, node: ast.Lambda, scope: Scope) -> Any:
        return Function(node, scope, self.defaults(node.args, scope))

    def defaults(self, signature: ast.arguments, scope: Scope) -> dict[str, Any]:
        """Python works them out once, where the function is defined."""
        return {name: self.value(each, scope) for name, each in written_defaults(signature).items()}

    def _ListComp(self, node: Comprehension, scope: Scope) -> Any:
        inner = Scope(scope.path, parent=scope)
        made = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        found = [lost or self.items(made, inner) for lost in self._turns(node.generators, inner)]
        if unknown := next((each for each in found if isinstance(each, Unknown)), None):
            return unknown
        if isinstance(node, ast.DictComp):
            return dict(found)  # type: ignore[arg-type]
        items = [each[0] for each in found]  # type: ignore[index]
        return list(dict.fromkeys(items)) if isinstance(node, ast.SetComp) else items

    _SetComp = _GeneratorExp = _DictComp = _ListComp

    def _turns(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Unknown | None]:
        if not loops:
            yield None
            return
        items = self.value(loops[0].iter, scope)
        if not is_listed(items) or has_gap(items) or self.is_hurried:
            yield unknown_in(items) or Unknown(())
            return
        for item in list(items):
            self.assign(loops[0].target, item, scope)
            tests = [truth(each) for each in self.items(loops[0].ifs, scope)]
            if unknown := unknown_in(tests):
                yield unknown
            elif all(tests):
                yield from self._turns(loops[1:], scope)


def _bounded(items: Any) -> Any:
    if len(items) > MOST_ITEMS:
        raise OverflowError
    return items
