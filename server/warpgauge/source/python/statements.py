"""Walks Python's statements. Where a test is not known, both sides are walked."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, auto
from typing import Any

from warpgauge.source.python import libraries, standard
from warpgauge.source.python.expressions import UNSUITED, Expressions, truth
from warpgauge.source.python.values import (
    EnumMember,
    External,
    Function,
    Instance,
    KernelOf,
    Method,
    Names,
    ProjectModule,
    Scope,
    Unknown,
    has_gap,
    is_listed,
    unknown_in,
)

_MOST_TURNS = 512
_GUARD = re.compile(
    r"(?i)max_?(?:threads|block|shared|dynamic)|attribute|capabilit|properties|num_regs|raises|suppress"
)


class Leaves(Enum):
    FUNCTION = auto()
    LOOP = auto()
    TURN = auto()


class Statements(Expressions):
    returned: list[Any]  # by the function that is being walked
    doubts: list[Unknown]  # the unknown tests on which it, or its loop, may have been left
    defined: list[Function]
    classes: list[Instance]

    def _module(self, path: str) -> Scope:
        raise NotImplementedError

    def block(self, body: list[ast.stmt], scope: Scope) -> Leaves | None:
        guards = self.guards
        try:
            for node in body:
                self.spend()
                walk = getattr(self, f"_{type(node).__name__}", None)
                with suppress(*UNSUITED):
                    if walk and (leaves := walk(node, scope)):
                        return Leaves(leaves)
        finally:
            self.guards = guards
        return None

    def _Expr(self, node: ast.Expr, scope: Scope) -> None:
        if not isinstance(node.value, ast.Constant):
            is_choice = isinstance(node.value, ast.BoolOp | ast.IfExp)
            with self._guarded(is_choice and self._is_guard(node.value, scope)):
                self.value(node.value, scope)

    def _Assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self.value(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)
            if isinstance(value, Unknown | External | Method) and self._is_guard(node.value, scope):
                self.of_the_device.update(re.findall(r"\w+(?![\w.])", ast.unparse(target)))

    def _AnnAssign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value, scope), scope)

    def _AugAssign(self, node: ast.AugAssign, scope: Scope) -> None:
        old, new = self.value(node.target, scope), Unknown(())
        with suppress(*UNSUITED):
            new = self.binary(node.op, old, self.value(node.value, scope))
        if isinstance(old, list) and isinstance(new, list):
            self.store(old, slice(None), new)
        elif isinstance(old, dict) and isinstance(new, dict):
            standard.method(self, old, "update", [new], {}, scope)
        else:
            self.assign(node.target, new, scope)

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(value, Unknown) and not value.is_text and isinstance(target, ast.Name | ast.Attribute):
            value = Unknown((ast.unparse(target),))
        if isinstance(target, ast.Name):
            outer = scope.holder(target.id) or scope.module if target.id in scope.outer_names else scope
            self.store(outer.names, target.id, value)
        elif isinstance(target, ast.Attribute):
            if isinstance(owner := self.value(target.value, scope), Instance):
                standard.set_attribute(self, owner, target.attr, value)
            elif isinstance(owner, ProjectModule):
                self.store(self._module(owner.path).names, target.attr, value)
            elif isinstance(owner, KernelOf) and target.attr == "max_dynamic_shared_size_bytes":
                libraries.opt_in(owner, value)
        elif isinstance(target, ast.Subscript):
            container, key = self.items([target.value, target.slice], scope)
            if isinstance(container, dict) or (isinstance(container, list) and not unknown_in(key)):
                self.store(container, key, value)
            elif isinstance(container, list):
                standard.forget(self, container, unknown_in(key) or Unknown(()))
        elif isinstance(target, ast.Tuple | ast.List):
            fits = isinstance(value, list | tuple) and len(value) == len(target.elts) and not has_gap(value)
            for at, each in enumerate(target.elts):
                is_one = fits and not isinstance(each, ast.Starred)
                self.assign(
                    each.value if isinstance(each, ast.Starred) else each,
                    value[at] if is_one else Unknown(()),
                    scope,
                )

    def _Delete(self, node: ast.Delete, scope: Scope) -> None:
        for target in (each for each in node.targets if isinstance(each, ast.Subscript)):
            container, key = self.items([target.value, target.slice], scope)
            if isinstance(container, list | dict):
                standard.method(self, container, "pop", [key], {}, scope)

    def _Global(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
        scope.outer_names.update(node.names if scope.parent else ())

    _Nonlocal = _Global

    def _Return(self, node: ast.Return, scope: Scope) -> Leaves:
        self.returned.append(node.value and self.value(node.value, scope))
        return Leaves.FUNCTION

    def _Raise(self, node: ast.Raise, scope: Scope) -> Leaves:
        return Leaves.FUNCTION

    def _Break(self, node: ast.Break, scope: Scope) -> Leaves:
        return Leaves.LOOP

    def _Continue(self, node: ast.Continue, scope: Scope) -> Leaves:
        return Leaves.TURN

    def _Assert(self, node: ast.Assert, scope: Scope) -> None:
        self.guards += self._is_guard(node.test, scope)

    def _is_guard(self, node: ast.expr, scope: Scope) -> bool:
        file = self.files[scope.path]
        text = file.span(node).of(file.text)
        return bool(_GUARD.search(text)) or not self.of_the_device.isdisjoint(re.findall(r"\w+", text))

    def _If(self, node: ast.If, scope: Scope) -> Leaves | None:
        if not isinstance(test := truth(self.value(node.test, scope)), Unknown):
            return self.block(node.body if test else node.orelse, scope)
        exits: list[Leaves | None] = []

        def side(body: list[ast.stmt]) -> bool:
            exits.append(self.block(body, scope))
            return exits[-1] != Leaves.FUNCTION

        is_guard = self._is_guard(node.test, scope)
        with self._guarded(is_guard):
            self.either(test, lambda: side(node.body), lambda: side(node.orelse))
        if exits[0] != exits[1]:
            self.doubts += [test] * any(
                not isinstance(each[-1], ast.Raise)
                for each, left in zip((node.body, node.orelse), exits, strict=True)
                if left
            )
        self.guards += is_guard  # also if both sides go on, since one may call sys.exit or pytest.skip
        return exits[0] if exits[0] == exits[1] else None

    def _Match(self, node: ast.Match, scope: Scope) -> None:
        test = unknown_in(self.value(node.subject, scope)) or Unknown((ast.unparse(node.subject),))
        self.perhaps(test, *(each.body for each in node.cases), scope=scope)

    def perhaps(self, test: Unknown, *bodies: list[ast.stmt], scope: Scope) -> None:
        sides = (lambda body=body: self.block(body, scope) != Leaves.FUNCTION for body in bodies)
        self.either(test, *sides, lambda: True)

    def _For(self, node: ast.For, scope: Scope) -> Leaves | None:
        items, doubts = self.value(node.iter, scope), len(self.doubts)
        if is_listed(items) and len(items) <= _MOST_TURNS and not has_gap(items):
            for item in list(items):
                if self.is_hurried or self.doubts[doubts:]:
                    break
                self.assign(node.target, item, scope)
                if (leaves := self.block(node.body, scope)) in (Leaves.LOOP, Leaves.FUNCTION):
                    return leaves if leaves == Leaves.FUNCTION else None
            else:
                if not self.doubts[doubts:]:
                    return self.block(node.orelse, scope)
        self.assign(node.target, Unknown(()), scope)
        self._any_number_of_times(node, unknown_in(self.doubts[doubts:] or items), scope)
        return None

    def _While(self, node: ast.While, scope: Scope) -> None:
        self._any_number_of_times(node, unknown_in(self.value(node.test, scope)), scope)

    def _any_number_of_times(self, loop: ast.For | ast.While, cause: Unknown | None, scope: Scope) -> None:
        names = cause.names if cause else ()
        for each in ast.walk(loop):
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store) and each.id in scope.names:
                is_text = isinstance(scope.names[each.id], str) and bool(names)
                self.assign(each, Unknown(names, is_text), scope)
        self.perhaps(Unknown(names), loop.body, scope=scope)

    def _Try(self, node: ast.Try, scope: Scope) -> Leaves | None:
        """A handler counts only if the body surely raises, or tries an import that may be missing."""
        returns, exits = len(self.returned), list[Leaves | None]()

        def body() -> bool:
            with self._guarded(any(not isinstance(each.body[-1], ast.Raise) for each in node.handlers)):
                leaves = self.block(node.body, scope)
            if leaves == Leaves.FUNCTION and len(self.returned) == returns and node.handlers:
                exits.append(self.block(node.handlers[0].body, scope))
            else:
                exits.append(leaves or self.block(node.orelse, scope))
            return True

        def handler() -> bool:
            return not self.block(node.handlers[0].body, scope)

        if node.handlers and any(map(_is_optional_import, node.body)):
            self.either(Unknown(()), body, handler)
        else:
            body()
        return self.block(node.finalbody, scope) or exits[0]

    def _With(self, node: ast.With, scope: Scope) -> Leaves | None:
        for item in node.items:
            value = self.value(item.context_expr, scope)
            if item.optional_vars:
                self.assign(item.optional_vars, value, scope)
        with self._guarded(any(self._is_guard(each.context_expr, scope) for each in node.items)):
            return self.block(node.body, scope)

    _AsyncFor, _AsyncWith, _TryStar = _For, _With, _Try

    @contextmanager
    def _guarded(self, is_guard: bool) -> Iterator[None]:
        self.guards += is_guard
        yield
        self.guards -= is_guard

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
        decorators = tuple(
            ast.unparse(each).partition("(")[0].rpartition(".")[2] for each in node.decorator_list
        )
        if any(isinstance(n, ast.Return) and n.value and self._is_guard(n.value, scope) for n in node.body):
            self.of_the_device.add(node.name)
        made = Function(node, scope, self.defaults(node.args, scope), decorators)
        self.store(scope.names, node.name, made)
        self.defined.append(made)

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef, scope: Scope) -> None:
        bases = self.items(node.bases, scope)
        self.block(node.body, inner := Scope(scope.path, parent=scope))
        if bases == [External("enum.Enum")]:
            inner.names |= _enum_members(node.name, inner.names)
        made = Instance(inner.names, tuple(each for each in bases if isinstance(each, Instance)), "class")
        for member in inner.names.values():
            if isinstance(member, Function) and member.scope is inner:
                member.scope, member.owner = scope, made
        self.store(scope.names, node.name, made)
        self.classes.append(made)


def _enum_members(owner: str, names: dict[str, Any]) -> Mapping[str, EnumMember | Instance]:
    """A value that is given twice makes one member with two names."""
    members: dict[str, EnumMember] = {}
    for name, value in names.items():
        if name[0] != "_" and not isinstance(value, Function):
            same = (each for each in members.values() if each.value == value and not unknown_in(value))
            members[name] = next(same, EnumMember(owner, name, value))
    if names.keys().isdisjoint({"__str__", "__format__"}):
        return members
    # How these print is not followed, so they are objects, whose text is not known.
    return {name: Instance(Names(name=each.name, value=each.value)) for name, each in members.items()}


def _is_optional_import(node: ast.stmt) -> bool:
    """Of a package that a program with kernels may lack. What is imported from it is not known anyway."""
    return isinstance(node, ast.Import) and node.names[0].name.partition(".")[0] not in libraries.PACKAGES
