"""Evaluates expressions, and assigns to targets."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from warpgauge.model import Location
from warpgauge.project.builds.setup_py.language import methods, operators
from warpgauge.project.builds.setup_py.language.objects import Objects
from warpgauge.project.builds.setup_py.language.run import spread_in
from warpgauge.project.builds.setup_py.language.values import (
    Bound,
    Builtin,
    Function,
    NotModelled,
    Opaque,
    Scope,
    Spread,
    Stream,
    Super,
    written_at,
)
from warpgauge.source.python.parameters import written_defaults

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(Objects):
    scope: Scope  # of the latest call, for `globals()` and its like

    def value(self, node: ast.expr, scope: Scope) -> Any:
        self.spend()
        outer, self.node = self.node, node
        handler = getattr(self, f"_{type(node).__name__}", None)
        if handler is None:
            self.doubt("uses {}, which is not understood")
        found = handler(node, scope) if handler else Opaque(self.place)
        self.node = outer
        if type(found) is str:
            self.make_room(len(found))
            return written_at(found, Location(self.path, node.lineno))
        return found

    def _Constant(self, node: ast.Constant, scope: Scope) -> Any:
        return node.value

    def _Name(self, node: ast.Name, scope: Scope) -> Any:
        holder = scope.holder(node.id)
        return holder.names[node.id] if holder else self.external(node.id)

    def _Attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        return self.attribute(self.value(node.value, scope), node.attr)

    def _List(self, node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> list[Any]:
        return self._values(node.elts, scope)

    def _values(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        found = []
        for each in nodes:
            if isinstance(each, ast.Starred):
                found += self.each_of(self.value(each.value, scope))
            else:
                found.append(self.value(each, scope))
        return found

    def each_of(self, value: Any) -> list[Any]:
        try:
            return self.items(value)
        except NotModelled:
            return [Spread(self.unknown_call().place)]

    def _Tuple(self, node: ast.Tuple, scope: Scope) -> Any:
        return tuple(self._List(node, scope))

    def _Set(self, node: ast.Set, scope: Scope) -> Any:
        items = self._List(node, scope)
        return self.guarded(lambda: set(methods.hashable(self, items)))

    def _Dict(self, node: ast.Dict, scope: Scope) -> Any:
        pairs: list[Any] = []
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                pairs.append((self.value(key, scope), self.value(value, scope)))
            else:
                more = self.value(value, scope)
                pairs += more.items() if isinstance(more, dict) else self.each_of(more)
        return self.guarded(lambda: methods.update(self, {}, pairs), pairs)

    def _JoinedStr(self, node: ast.JoinedStr, scope: Scope) -> Any:
        return operators.joined(self, [self.value(each, scope) for each in node.values])

    def _FormattedValue(self, node: ast.FormattedValue, scope: Scope) -> Any:
        value = self.value(node.value, scope)
        spec = self.value(node.format_spec, scope) if node.format_spec else ""
        conversion = chr(node.conversion) if node.conversion > 0 else None
        return self.guarded(lambda: operators.formatted(self, value, conversion, spec))

    def _BinOp(self, node: ast.BinOp, scope: Scope) -> Any:
        left, right = self.value(node.left, scope), self.value(node.right, scope)
        return self.guarded(lambda: operators.binary(self, node.op, left, right), left, right)

    def _UnaryOp(self, node: ast.UnaryOp, scope: Scope) -> Any:
        value = self.value(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return not self.truth(value)
        if isinstance(value, int | float) and not isinstance(node.op, ast.Invert):
            return -value if isinstance(node.op, ast.USub) else +value
        return ~value if isinstance(value, int) else Opaque(self.place)

    def _BoolOp(self, node: ast.BoolOp, scope: Scope) -> Any:
        for each in node.values[:-1]:
            value = self.value(each, scope)
            if self.truth(value) == isinstance(node.op, ast.Or):
                return value
        return self.value(node.values[-1], scope)

    def _Compare(self, node: ast.Compare, scope: Scope) -> Any:
        left, result = self.value(node.left, scope), True
        for sign, each in zip(node.ops, node.comparators, strict=True):
            if not self.truth(result):
                return False
            right = self.value(each, scope)
            result = self.guarded(lambda: operators.compared(self, sign, left, right))  # noqa: B023
            left = right
        return result

    def _IfExp(self, node: ast.IfExp, scope: Scope) -> Any:
        return self.value(node.body if self.truth(self.value(node.test, scope)) else node.orelse, scope)

    def _NamedExpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        value = self.value(node.value, scope)
        while "<comprehension>" in scope.names and scope.parent:
            scope = scope.parent
        scope.assign(node.target.id, value)
        return value

    def _Slice(self, node: ast.Slice, scope: Scope) -> Any:
        return slice(*(each and self.value(each, scope) for each in (node.lower, node.upper, node.step)))

    def _Subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        container, key = self.value(node.value, scope), self.value(node.slice, scope)
        return self.guarded(lambda: operators.subscript(self, container, key), container)

    def _Lambda(self, node: ast.Lambda | ast.FunctionDef, scope: Scope) -> Function:
        defaults = {name: self.value(each, scope) for name, each in written_defaults(node.args).items()}
        return Function(node, scope.parent if scope.is_class_body and scope.parent else scope, defaults)

    def _Yield(self, node: ast.Yield | ast.YieldFrom, scope: Scope) -> None:
        value = node.value and self.value(node.value, scope)
        if scope.yielded is not None:
            scope.yielded += self.each_of(value) if isinstance(node, ast.YieldFrom) else [value]

    _YieldFrom = _Yield

    def _Call(self, node: ast.Call, scope: Scope) -> Any:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and scope.method_of:
            return Super(*(self._values(node.args, scope) or scope.method_of))
        callee, values = self.value(node.func, scope), self._values(node.args, scope)
        named: dict[Any, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            if keyword.arg:
                named[keyword.arg] = value
            else:
                named |= value if isinstance(value, dict) else {Spread(self.place): value}
        if spread := spread_in([*values, *named]):
            named = {name: value for name, value in named.items() if isinstance(name, str)}
            if callee is self.external("setuptools.setup"):
                self.doubt("takes arguments from {}", spread.place)
            elif callee is not self.external("print"):
                self.unknown_call(callee, *values, *named.values())
                return Opaque(spread.place)
        self.scope = scope
        found = self.call(callee, *values, **named)
        if isinstance(callee, Bound | Builtin) and type(found) is list:
            here = Location(self.path, node.lineno)
            found[:] = [written_at(each, here) if type(each) is str else each for each in found]
        return found

    def _ListComp(self, node: Comprehension, scope: Scope) -> list[Any]:
        inner = Scope(scope.path, {"<comprehension>": True}, scope)
        found: list[Any] = []

        def element() -> Any:
            if isinstance(node, ast.DictComp):
                return self.value(node.key, inner), self.value(node.value, inner)
            return self.value(node.elt, inner)

        self._comprehend(node.generators, inner, element, found, None)
        return found

    def _comprehend(
        self,
        loops: list[ast.comprehension],
        scope: Scope,
        element: Callable[[], Any],
        found: list[Any],
        spread: Spread | None,
    ) -> None:
        if not loops:
            made = element()
            if spread:
                self.spoil(made)
                made = Spread(spread.place, made.prefix if type(made) is Opaque else "")
            found.append(made)
            return
        for item in self.each_of(self.value(loops[0].iter, scope)):
            own = item if type(item) is Spread else spread
            self.assign(loops[0].target, Opaque(item.place) if type(item) is Spread else item, scope)
            tests = (self.value(each, scope) for each in loops[0].ifs)
            if all((own and isinstance(test, Opaque)) or self.truth(test) for test in tests):
                self._comprehend(loops[1:], scope, element, found, own)

    def _GeneratorExp(self, node: ast.GeneratorExp, scope: Scope) -> Any:
        return Stream(self._ListComp(node, scope))

    def _SetComp(self, node: ast.SetComp, scope: Scope) -> Any:
        items = self._ListComp(node, scope)
        return self.guarded(lambda: set(methods.hashable(self, items)))

    def _DictComp(self, node: ast.DictComp, scope: Scope) -> Any:
        pairs = self._ListComp(node, scope)
        return self.guarded(lambda: methods.update(self, {}, pairs), pairs)

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.assign(target.id, value)
        elif isinstance(target, ast.Attribute):
            owner, self.node = self.value(target.value, scope), target
            self.set_attribute(owner, target.attr, value)
        elif isinstance(target, ast.Subscript):
            container, key = self.value(target.value, scope), self.value(target.slice, scope)
            self.guarded(lambda: self._store(container, key, value), container, value)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, self.each_of(value), scope)

    def _store(self, container: Any, key: Any, value: Any) -> None:
        if isinstance(container, dict):
            methods.store(self, container, key, value)
        elif isinstance(container, list) and not spread_in(container):
            container[key] = self.items(value) if isinstance(key, slice) else value
        else:
            raise NotModelled

    def _unpack(self, targets: list[ast.expr], items: list[Any], scope: Scope) -> None:
        star = next((index for index, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
        if spread := spread_in(items):
            self.unknown_call(*items)
            items = [Opaque(spread.place) for _ in targets]
        elif star is not None and len(items) >= len(targets) - 1:
            end = len(items) - (len(targets) - star - 1)
            items = [*items[:star], items[star:end], *items[end:]]
        if len(items) != len(targets):
            raise self.error(ValueError)
        for target, item in zip(targets, items, strict=True):
            self.assign(target.value if isinstance(target, ast.Starred) else target, item, scope)
