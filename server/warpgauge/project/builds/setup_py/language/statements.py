"""Runs statements."""

from __future__ import annotations

import ast
import re
from types import GeneratorType
from typing import Any

from warpgauge.project.builds.setup_py.language import operators
from warpgauge.project.builds.setup_py.language.expressions import Expressions
from warpgauge.project.builds.setup_py.language.run import spread_in
from warpgauge.project.builds.setup_py.language.values import (
    Class,
    External,
    Function,
    Instance,
    NotModelled,
    Opaque,
    Raised,
    Scope,
    Spread,
    Stream,
)

Jump = tuple[type, Any] | None  # the statement that leaves a block, and its value
_BINDINGS = ("staticmethod", "classmethod", "property")
_REPORTS = re.compile(r"print|warn|(?:warnings|log|logger|logging|sys\.std(?:out|err))\.\w+")


class Statements(Expressions):
    _handled: Raised | None = None

    def block(self, body: list[ast.stmt], scope: Scope) -> Jump:
        for node in body:
            self.spend()
            self.node = node
            handler = getattr(self, f"_{type(node).__name__}", None)
            if handler is None:
                self.doubt("uses {}, which is not understood")
            elif jump := handler(node, scope):
                return jump  # type: ignore[no-any-return]
        return None

    def run_body(self, function: Function, scope: Scope) -> Any:
        if isinstance(function.node, ast.Lambda):
            return self.value(function.node.body, scope)
        if self.world.yields(function.node):
            scope.yielded = Stream()
        jump = self.block(function.node.body, scope)
        return scope.yielded if scope.yielded is not None else jump and jump[1]

    def _Expr(self, node: ast.Expr, scope: Scope) -> None:
        self.value(node.value, scope)

    def _Pass(self, node: ast.Pass, scope: Scope) -> None:
        pass

    def _Break(self, node: ast.Break | ast.Continue, scope: Scope) -> Jump:
        return type(node), None

    _Continue = _Break

    def _Return(self, node: ast.Return, scope: Scope) -> Jump:
        return ast.Return, node.value and self.value(node.value, scope)

    def _Assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self.value(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)

    def _AnnAssign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value, scope), scope)

    def _AugAssign(self, node: ast.AugAssign, scope: Scope) -> None:
        old, change = self.value(node.target, scope), self.value(node.value, scope)
        if isinstance(old, list) and isinstance(node.op, ast.Add):
            old += self.each_of(change)
            return
        new = self.guarded(lambda: operators.binary(self, node.op, old, change), old, change)
        if isinstance(old, list | set | dict) and isinstance(new, list | set | dict):
            old.clear()
            (old.extend if isinstance(old, list) else old.update)(new)
        else:
            self.assign(node.target, new, scope)

    def _Delete(self, node: ast.Delete, scope: Scope) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name):
                scope.names.pop(target.id, None)
            elif isinstance(target, ast.Subscript):
                container, key = self.value(target.value, scope), self.value(target.slice, scope)
                self.guarded(lambda: self._remove(container, key), container)  # noqa: B023
            else:
                self.assign(target, Opaque(self.place), scope)

    def _remove(self, container: Any, key: Any) -> None:
        if not isinstance(container, list | dict) or spread_in(container) or self.unknown_in(key):
            raise NotModelled
        del container[key]

    def _Global(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
        for name in node.names:
            outer = scope.parent.holder(name) if scope.parent and isinstance(node, ast.Nonlocal) else None
            scope.shared[name] = outer or scope.module

    _Nonlocal = _Global

    def _If(self, node: ast.If, scope: Scope) -> Jump:
        test = self.value(node.test, scope)
        if isinstance(test, Opaque) and all(map(_only_reports, (*node.body, *node.orelse))):
            return None
        fails = isinstance(node.body[-1], ast.Raise)
        return self.block(node.body if self.truth(test, likely=not fails) else node.orelse, scope)

    def _For(self, node: ast.For, scope: Scope) -> Jump:
        source = self.value(node.iter, scope)
        # A loop sees what its body does to the list.
        for item in source if type(source) in (list, GeneratorType) else self.each_of(source):
            is_spread = type(item) is Spread
            if is_spread and not self.fork(True, item.place):
                continue
            self.assign(node.target, Opaque(item.place) if is_spread else item, scope)
            jump = self.block(node.body, scope)
            if is_spread:
                self._forget_counters(node, scope, item)
            if jump and jump[0] is not ast.Continue:
                return jump if jump[0] is ast.Return else None
        return self.block(node.orelse, scope)

    def _forget_counters(self, loop: ast.For, scope: Scope, spread: Spread) -> None:
        """The body ran once, but really runs any number of times."""
        for node in ast.walk(loop):
            self.spend()
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                holder = scope.holder(node.id)
                if holder and isinstance(holder.names[node.id], int | float | str):
                    holder.names[node.id] = Opaque(spread.place)

    def _While(self, node: ast.While, scope: Scope) -> Jump:
        while self.truth(self.value(node.test, scope), likely=False):
            jump = self.block(node.body, scope)
            if jump and jump[0] is not ast.Continue:
                return jump if jump[0] is ast.Return else None
        return self.block(node.orelse, scope)

    def _Assert(self, node: ast.Assert, scope: Scope) -> None:
        test = self.value(node.test, scope)
        if (self.open_tries or not isinstance(test, Opaque)) and not self.truth(test):
            raise self.error(AssertionError)

    def _Raise(self, node: ast.Raise, scope: Scope) -> None:
        if not node.exc:
            raise self._handled or self.error(RuntimeError)
        kind = self.value(node.exc, scope)
        if isinstance(kind, Instance):
            kind = kind.of or kind.names.get("<kind>")
        raise Raised(kind if isinstance(kind, type | Class) else None, self.place)

    def _Try(self, node: ast.Try, scope: Scope) -> Jump:
        try:
            jump = self._try_and_handle(node, scope)
        except Raised:
            if last := self.block(node.finalbody, scope):
                return last
            raise
        return self.block(node.finalbody, scope) or jump

    def _try_and_handle(self, node: ast.Try, scope: Scope) -> Jump:
        is_open = any(not isinstance(each.body[-1], ast.Raise) for each in node.handlers)
        outer = self.open_tries, self.path
        self.open_tries += is_open
        try:
            jump = self.block(node.body, scope)
        except Raised as raised:
            self.open_tries, self.path = outer
            for handler in node.handlers:
                if not handler.type or self._catches(self.value(handler.type, scope), raised, handler, node):
                    if handler.name:
                        scope.assign(handler.name, Opaque(raised.place))
                    self._handled = raised
                    return self.block(handler.body, scope)
            raise
        self.open_tries, self.path = outer
        return jump or self.block(node.orelse, scope)

    def _catches(self, caught: Any, raised: Raised, handler: ast.ExceptHandler, node: ast.Try) -> bool:
        kinds = caught if isinstance(caught, tuple) else (caught,)
        if raised.kind is None:
            is_only_way = handler is node.handlers[-1] and not self.open_tries
            return is_only_way or Exception in kinds or self.fork(True, raised.place)
        lineage = raised.kind.lineage() if isinstance(raised.kind, Class) else [raised.kind]
        lineage += [base for each in lineage if isinstance(each, type) for base in each.__mro__]
        if any(kind is each for kind in kinds for each in lineage):
            return True
        return any(isinstance(each, Opaque) for each in (*kinds, *lineage)) and self.fork(False, raised.place)

    def _With(self, node: ast.With, scope: Scope) -> Jump:
        entered, suppressed = [], []
        for item in node.items:
            value = self.value(item.context_expr, scope)
            if isinstance(value, Instance) and value.of:
                entered.append(value)
                value = self.call(self.attribute(value, "__enter__"))
            elif isinstance(value, Instance):
                suppressed += value.names.get("<suppressed>", ())
            if item.optional_vars:
                self.assign(item.optional_vars, value, scope)
        if suppressed:
            handler = ast.ExceptHandler(ast.Name("<suppressed>", lineno=node.lineno), None, [ast.Pass()])
            scope.names["<suppressed>"] = tuple(suppressed)
            jump = self._try_and_handle(ast.Try(node.body, [handler], [], []), scope)
        else:
            jump = self.block(node.body, scope)
        for manager in reversed(entered):
            self.call(self.attribute(manager, "__exit__"), None, None, None)
        return jump

    def _FunctionDef(self, node: ast.FunctionDef, scope: Scope) -> None:
        scope.assign(node.name, self._decorated(self._Lambda(node, scope), node.decorator_list, scope))

    def _decorated(self, made: Any, decorators: list[ast.expr], scope: Scope) -> Any:
        for each in reversed(decorators):
            decorator = self.value(each, scope)
            if isinstance(decorator, External) and decorator.name in _BINDINGS and isinstance(made, Function):
                made.binding = decorator.name
            else:
                made = self.call(decorator, made)
        return made

    def _ClassDef(self, node: ast.ClassDef, scope: Scope) -> None:
        bases = [self.value(each, scope) for each in node.bases]
        bases = [each for each in bases if not (isinstance(each, External) and each.name == "object")]
        bases = [each if isinstance(each, Class | type | Opaque) else Opaque(self.place) for each in bases]
        self.spend(sum(len(each.lineage()) ** 3 for each in bases if isinstance(each, Class)))
        made = Class(node.name, [*bases, *(Opaque(self.place) for _ in node.keywords)], place=self.place)
        self.block(node.body, Scope(scope.path, made.names, scope, is_class_body=True))
        for member in made.names.values():
            if isinstance(member, Function):
                member.owner = made
        self.node = node
        scope.assign(node.name, self._decorated(made, node.decorator_list, scope))


def _only_reports(node: ast.stmt) -> bool:
    """Whether a branch can be left out, which saves a fork."""
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return isinstance(node, ast.Pass)
    actions = sum(isinstance(each, ast.Call | ast.NamedExpr) for each in ast.walk(node))
    return actions == 1 and bool(_REPORTS.fullmatch(ast.unparse(node.value.func)))
