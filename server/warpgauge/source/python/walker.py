"""Follows a Python program's calls, attributes and imports."""

from __future__ import annotations

import ast
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import PurePosixPath
from typing import Any

from warpgauge.source.python import libraries, standard
from warpgauge.source.python.state import Read, common
from warpgauge.source.python.statements import Statements
from warpgauge.source.python.texts import Written
from warpgauge.source.python.values import (
    Compiled,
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
    before_gap,
    has_gap,
    spread,
    unknown_in,
)

_DEEPEST_CALL, _MOST_IMPORTED = 10, 40
_PLACEHOLDERS = (int, float, tuple, Written)


@lru_cache(maxsize=32)
def tree_of(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


class Walker(Statements):
    def __init__(self, path: str, root: str, read: Read, forced: Mapping[str, Any]) -> None:
        super().__init__(path, root, read, forced)
        self.returned, self.doubts, self.defined, self.classes = [], [], [], []
        self._modules: dict[str, Scope] = {}
        self._calling: list[ast.AST] = []
        self._walked: set[ast.AST] = set()
        self._objects: dict[Instance, Instance] = {}  # one of each class

    def walk(self) -> None:
        """The file from top to bottom, then each of its functions that nothing called."""
        self._module(self.path)
        for function in self.defined:
            is_python = "jit" not in function.decorators
            if function.scope.path == self.path and function.node not in self._walked and is_python:
                receivers = self._objects_of(function.owner) if function.owner else [None]
                for receiver in receivers if function.node not in self._walked else ():
                    self.either(
                        Unknown(()), partial(self._call_from_outside, function, receiver), lambda: True
                    )

    def _objects_of(self, owner: Instance) -> list[Instance]:
        """A base class that is never made itself may have placeholders, which its subclasses replace."""
        heirs = [each for each in self.classes if each is not owner and owner in each.lineage()]
        classes = heirs if heirs and owner not in self._objects else [owner]
        return [self._objects.get(each) or self._made(each, [], {}) for each in classes]

    def _call_from_outside(self, function: Function, receiver: Instance | None) -> bool:
        self._doubt_settings(function, receiver)
        self.guards += (is_expected_to_fail := "xfail" in function.decorators)
        self._follow(function, _receivers(function, receiver), {})
        self.guards -= is_expected_to_fail
        return True

    def _doubt_settings(self, function: Function, receiver: Instance | None) -> None:
        """A function further down may be called first, and replace a placeholder such as 0."""
        others = (each for each in self.defined if each is not function and each.node not in self._walked)
        family, module = list(receiver.lineage()) if receiver else [], function.scope.module
        for other in (each for each in others if each.scope.module is module):
            for name in _settings_of(other.node):
                if name[0] != "." and type(module.names.get(name)) in _PLACEHOLDERS:
                    self.store(module.names, name, Unknown((name,)))
                elif receiver and name[0] == "." and other.owner in family:
                    held = next((each.names[name[1:]] for each in family if name[1:] in each.names), None)
                    if type(held) in _PLACEHOLDERS:
                        standard.set_attribute(self, receiver, name[1:], Unknown((f"self{name}",)))

    def _module(self, path: str) -> Scope:
        if path not in self._modules:
            name = "__main__" if path == self.path else os.path.basename(path)
            scope = self._modules[path] = Scope(path, Names(__file__=path, __name__=name))
            outer, self.journals = self.journals, []
            self.imports += path != self.path
            try:
                if len(self._modules) <= _MOST_IMPORTED and (file := self.file(path)):
                    self.block(tree_of(file.text).body, scope)
            except SyntaxError:
                if path == self.path:
                    raise
            finally:
                self.imports, self.journals = self.imports - (path != self.path), outer
        return self._modules[path]

    def _in_folder(self, folder: str, dotted: str) -> ProjectModule | None:
        stem = os.path.join(folder, *dotted.split("."))
        found = (each for each in (f"{stem}.py", f"{stem}/__init__.py") if self.read(each) is not None)
        return next(map(ProjectModule, found), None)

    def _imported(self, dotted: str, scope: Scope, level: int = 0) -> ProjectModule | External:
        folder = os.path.normpath(os.path.join(scope.path, *[os.pardir] * max(level, 1)))
        if level:
            return (dotted and self._in_folder(folder, dotted)) or ProjectModule(f"{folder}/__init__.py")
        parents, package = PurePosixPath(scope.path).parents, dotted.partition(".")[0]
        above = [str(each) for each in parents if each.is_relative_to(self.root)]
        beside_own_package = [str(each.parent) for each in parents if each.name == package]
        if package not in libraries.PACKAGES:
            for each in (*above, f"{self.root}/src", *beside_own_package):
                if found := self._in_folder(each, dotted):
                    return found
        return External(dotted)

    def _Import(self, node: ast.Import, scope: Scope) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.store(scope.names, alias.asname or name, self._imported(name, scope))

    def _ImportFrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        module = self._imported(node.module or "", scope, node.level)
        for alias in node.names:
            if alias.name != "*":
                inner = self._imported(f"{node.module}.{alias.name}", scope)
                is_in_project = isinstance(module, External) and isinstance(inner, ProjectModule)
                value = inner if is_in_project else self._member(module, alias.name)
                self.assign(ast.Name(alias.asname or alias.name), value, scope)
            elif isinstance(module, ProjectModule):
                self.changing(scope.names)
                scope.names |= {k: v for k, v in self._module(module.path).names.items() if k[0] != "_"}

    def _Attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        return self._member(self.value(node.value, scope), node.attr)

    def _member(self, owner: Any, name: str) -> Any:
        if isinstance(owner, External):
            return External(f"{owner.name}.{name}")
        if isinstance(owner, ProjectModule):
            inner = (
                self._in_folder(os.path.dirname(owner.path), name)
                if owner.path.endswith("__init__.py")
                else None
            )
            return self._module(owner.path).names.get(name, inner or Unknown(()))
        if isinstance(owner, PurePosixPath) and name in ("parent", "parents", "name", "stem"):
            return tuple(owner.parents) if name == "parents" else getattr(owner, name)
        if isinstance(owner, EnumMember) and name in ("name", "value"):
            return getattr(owner, name)
        if isinstance(owner, Instance) and name == "__dict__":
            return Instance({"of": owner}, kind="attributes")
        if isinstance(owner, Instance) and owner.kind in ("object", "class", "super"):
            return self._own_member(owner, name)
        if isinstance(owner, Unknown):
            return owner if owner.is_text else Unknown(())
        return Method(owner, name)

    def _own_member(self, owner: Instance, name: str) -> Any:
        holder = next((each for each in owner.lineage() if name in each.names), None)
        found = holder.names[name] if holder else Unknown(())
        if not isinstance(found, Function) or not found.owner:
            return found
        receiver = owner.names["<object>"] if owner.kind == "super" else owner
        if any(each.endswith("property") for each in found.decorators):
            return self._follow(found, [receiver], {})
        is_bound = receiver.kind == "object" or "classmethod" in found.decorators
        return Method(receiver, name, found) if is_bound else found

    def _Call(self, node: ast.Call, scope: Scope) -> Any:
        callee, values, named = self.value(node.func, scope), self.items(node.args, scope), dict[Any, Any]()
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            named |= {keyword.arg: value} if keyword.arg else spread(value)
        found = self._call(callee, libraries.Call(self, node, scope, values, named))
        is_partly_known = isinstance(callee, Unknown) and callee.is_text
        return callee if is_partly_known else found

    def _call(self, callee: Any, call: libraries.Call) -> Any:
        values, named, scope = call.values, call.named, call.scope
        if isinstance(callee, Function):
            return self._follow(callee, values, named)
        if isinstance(callee, Instance) and callee.kind == "class":
            return self._made(callee, values, named)
        if isinstance(callee, KernelOf):
            return libraries.kernel_method(callee, "__call__", call)
        if callee == External("super") and (holder := scope.holder("<super>")):
            return holder.names["<super>"]
        if callee == External("map") and isinstance(values[1], list | tuple | range):
            self.spend(len(values[1]))
            return [self._call(values[0], replace(call, values=[each])) for each in values[1]]
        if isinstance(callee, External):
            return libraries.function(callee, call) or standard.function(
                self, callee.name, values, named, scope
            )
        if not isinstance(callee, Method):
            return Unknown(())
        if callee.function:
            return self._follow(
                callee.function, [*_receivers(callee.function, callee.receiver), *values], named
            )
        if isinstance(callee.receiver, KernelOf):
            return libraries.kernel_method(callee.receiver, callee.name, call)
        if isinstance(callee.receiver, Compiled) or getattr(callee.receiver, "kind", "") == "Program":
            return libraries.module_method(callee.receiver, callee.name, call)
        return standard.method(self, callee.receiver, callee.name, values, named, scope)

    def _made(self, of: Instance, values: Sequence[Any], named: dict[Any, Any]) -> Instance:
        made = self._objects[of] = Instance(bases=(of,))
        if isinstance(start := self._own_member(made, "__init__"), Method) and start.function:
            self._follow(start.function, [made, *values], named)
        else:  # such as a dataclass, whose fields may be given in any order
            for name, value in [*[(None, None)] * bool(values), *named.items()]:
                standard.set_attribute(self, made, name, value)
            if isinstance(rest := self._own_member(made, "__post_init__"), Method) and rest.function:
                self._follow(rest.function, [made], {})
        return made

    def _follow(self, function: Function, values: Sequence[Any], named: dict[Any, Any]) -> Any:
        node = function.node
        is_needless = self.is_hurried and (node in self._walked or function.scope.path != self.path)
        if node in self._calling or len(self._calling) > _DEEPEST_CALL or is_needless:
            for each in (*values, *named.values()):
                if isinstance(each, list):  # such as lines of code, which it may add to
                    standard.forget(self, each, Unknown(()))
            return Unknown(())
        self._walked.add(node)
        scope = self._with_arguments(function, values, named)
        outer, self.returned, self.doubts = (self.returned, self.doubts), [], []
        self._calling.append(node)
        try:
            if isinstance(node, ast.Lambda):
                return self.value(node.body, scope)
            self.returned += [] if self.block(node.body, scope) else [None]
            if _is_generator(node):
                return Unknown(())
            return common(self.returned or [Unknown(())], unknown_in(self.doubts) or Unknown(()))
        finally:
            self._calling.pop()
            self.returned, self.doubts = outer

    def _with_arguments(self, function: Function, values: Sequence[Any], named: dict[Any, Any]) -> Scope:
        signature, scope = function.node.args, Scope(function.scope.path, parent=function.scope)
        positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        keywords = [each.arg for each in signature.kwonlyargs]
        given = dict(zip(positional, before_gap(values), strict=False)) | named
        if not (unknown_in(list(named)) or has_gap(values)):
            given = function.defaults | given
        for name in (*positional, *keywords):
            value = given.get(name, Unknown(()))
            scope.names[name] = value if value != Unknown(()) else Unknown((name,))
        if signature.vararg:
            scope.names[signature.vararg.arg] = tuple(values[min(len(positional), len(before_gap(values))) :])
        if signature.kwarg:
            scope.names[signature.kwarg.arg] = {k: v for k, v in named.items() if k not in scope.names}
        if function.owner and values:
            scope.names["<super>"] = Instance({"<object>": values[0]}, function.owner.bases, "super")
        return scope


@lru_cache(maxsize=1024)
def _is_generator(function: ast.AST) -> bool:
    return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(function))


@lru_cache(maxsize=1024)
def _settings_of(function: ast.AST) -> frozenset[str]:
    """The attributes that it sets, each with its dot, and the globals."""
    nodes = list(ast.walk(function))
    attributes = (
        f".{n.attr}" for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
    )
    return frozenset(attributes).union(*(each.names for each in nodes if isinstance(each, ast.Global)))


def _receivers(function: Function, receiver: Any) -> list[Any]:
    return [receiver] if receiver and "staticmethod" not in function.decorators else []
