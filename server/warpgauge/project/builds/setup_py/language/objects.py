"""Attributes and calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from warpgauge.project.builds.setup_py.language.methods import call_method
from warpgauge.project.builds.setup_py.language.operators import MISSING
from warpgauge.project.builds.setup_py.language.run import BUILD_MACHINERY, Run, looked_up, spread_in
from warpgauge.project.builds.setup_py.language.values import (
    Bound,
    Builtin,
    Class,
    External,
    Function,
    Instance,
    NotModelled,
    Opaque,
    Raised,
    Scope,
    Super,
    TooMuch,
)
from warpgauge.project.builds.setup_py.library import paths, table
from warpgauge.project.builds.setup_py.library.versions import Release

_DEEPEST_CALL = 30
# Replacing one of these only silences a check.
_CHECKS = re.compile(r".*\.(?:_?check_\w+|\w*_VERSIONS|\w*WARN\w*|compiler_so|compiler_cxx|linker_\w+)")


class Objects(Run):
    _depth = 0

    def run_body(self, function: Function, scope: Scope) -> Any:
        raise NotImplementedError

    def guarded(self, operation: Callable[[], Any], *reached: Any) -> Any:
        """Does one of Python's own operations. An error that may be the stand-in's gives an unknown."""
        try:
            return operation()
        except (NotModelled, TypeError, AttributeError, re.error):
            return self.unknown_call(*reached)
        except (LookupError, ValueError, ArithmeticError, OSError, StopIteration) as error:
            raise self.error(type(error)) from None

    def external(self, name: str, is_module: bool = False) -> Any:
        if name not in self.externals:
            found = table.stand_in(self, name)
            if found is MISSING:
                return External(self.place, name=name, is_module=is_module or table.has_stand_ins(name))
            self.externals[name] = found
        return self.externals[name]

    def attribute(self, value: Any, name: str) -> Any:
        if isinstance(value, External):
            return self.external(f"{value.name}.{name}")
        if isinstance(value, Opaque):
            return Opaque(value.place)
        if isinstance(value, Instance | Class | Super):
            return self._member(value, name)
        if isinstance(value, PurePosixPath):
            return paths.attribute(self, value, name)
        if isinstance(value, Release) or name in getattr(type(value), "_fields", ()):
            return getattr(value, name) if name in value._fields else Opaque(self.place)
        if isinstance(value, Builtin) and value.kind:
            return self.external(f"{value.kind.__name__}.{name}")
        if not isinstance(value, Builtin | Function | Bound) and not hasattr(type(value), name):
            raise self.error(AttributeError)
        return Bound(Builtin(lambda run, own, /, *v, **n: call_method(run, own, name, *v, **n), True), value)

    def _member(self, value: Instance | Class | Super, name: str) -> Any:
        receiver = value.receiver if isinstance(value, Super) else value
        if isinstance(value, Instance) and name in value.names:
            return looked_up(value.names, name, None)
        own_class = receiver.of if isinstance(receiver, Instance) else receiver
        lineage = own_class.lineage() if isinstance(own_class, Class) else []
        if isinstance(value, Super):
            lineage = lineage[lineage.index(value.after) + 1 :] if value.after in lineage else [None]
        for each in lineage:
            if not isinstance(each, Class):
                return Bound(Opaque(self.place), receiver) if isinstance(value, Super) else Opaque(self.place)
            if name in each.names:
                found = each.names[name]
                if not isinstance(found, Function | Builtin):
                    return looked_up(each.names, name, None)
                binding = found.binding if isinstance(found, Function) else ""
                if binding == "property":
                    return self.call(found, receiver)
                if binding == "classmethod" or name == "with_options":
                    return Bound(found, own_class)
                return Bound(found, receiver) if receiver is not own_class and not binding else found
        if name == "__init__":
            return self.external("print")
        is_partial = isinstance(receiver, Instance) and (receiver.is_partial or spread_in(receiver.names))
        if name == "__dict__":
            return receiver.names
        if is_partial or name.startswith("__") or any(not each.place for each in lineage):
            return Opaque(self.place)
        raise self.error(AttributeError)

    def set_attribute(self, target: Any, name: str, value: Any) -> None:
        if isinstance(target, Instance) or (isinstance(target, Class) and target.place):
            target.names[name] = value
        elif isinstance(target, External):
            dotted = f"{target.name}.{name}"
            self.externals[dotted] = value
            if dotted == "sys.argv" and isinstance(value, list):
                self.arguments = value  # type: ignore[assignment]
            elif dotted == "sys.path" and isinstance(value, list):
                self.search_path = value
            is_modelled = (
                name == "COMMON_NVCC_FLAGS" or dotted == "<compiler>.compile" or _CHECKS.fullmatch(dotted)
            )
            if target.name == "<compiler>" and name.startswith("_") and isinstance(value, bool):
                return  # the script's own note
            if dotted.startswith((*BUILD_MACHINERY, "torch.cuda", "os.environ")) and not is_modelled:
                self.doubt("replaces {}")
        elif isinstance(target, Class):
            self.doubt("replaces {}")
        else:
            self.spoil(value)

    def call(self, callee: Any, /, *values: Any, **named: Any) -> Any:
        self.spend()
        if isinstance(callee, Bound):
            return self.call(callee.function, callee.receiver, *values, **named)
        if isinstance(callee, Builtin):
            if not callee.takes_unknowns and (unknown := self.unknown_in((values, named))):
                self.unknown_call(*(each for each in (*values, *named.values()) if type(each) is Function))
                return unknown
            return self.guarded(lambda: callee.function(self, *values, **named), *values, *named.values())
        if isinstance(callee, Function):
            return self._call_function(callee, values, named)
        if isinstance(callee, Class):
            made = Instance({}, callee)
            if any(not isinstance(each, Class) for each in callee.lineage()):
                self.spoil(*values, *named.values())
            self.call(self.attribute(made, "__init__"), *values, **named)
            return made
        if isinstance(callee, type):  # only exceptions are Python's own classes
            return Instance({"<kind>": callee}, is_partial=True)
        if isinstance(callee, External):
            if table.is_constant(callee.name) and not values and not named:
                return self.answers.setdefault(callee.name, self.unknown_call())
            if table.is_harmless(callee.name):
                return self.unknown_call()
            if callee.name.startswith(("<compiler>", "torch.utils.cpp_extension.COMMON")):
                self.doubt("changes the compiler with {}")
        return self.unknown_call(callee, *values, *named.values())

    def _call_function(self, function: Function, values: tuple[Any, ...], named: dict[str, Any]) -> Any:
        scope = Scope(function.scope.path, self._bound_arguments(function, values, named), function.scope)
        if function.owner and values:
            scope.method_of = function.owner, values[0]
        if self._depth >= _DEEPEST_CALL:
            raise TooMuch
        caller = self.path, self.node
        self._depth += 1
        self.path = scope.path
        try:
            return self.run_body(function, scope)
        finally:
            self._depth -= 1
            self.path, self.node = caller

    def _bound_arguments(
        self, function: Function, values: tuple[Any, ...], named: dict[str, Any]
    ) -> dict[str, Any]:
        signature: ast.arguments = function.node.args
        positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        parameters = [*positional, *(each.arg for each in signature.kwonlyargs)]
        given = dict(zip(positional, values, strict=False))
        others = {name: value for name, value in named.items() if name not in parameters}
        bound = function.defaults | given | {name: named[name] for name in named if name not in others}
        if signature.vararg:
            bound[signature.vararg.arg] = values[len(positional) :]
        if signature.kwarg:
            bound[signature.kwarg.arg] = others
        has_surplus = (len(values) > len(positional) and not signature.vararg) or (
            others and not signature.kwarg
        )
        if has_surplus or given.keys() & named.keys() or any(name not in bound for name in parameters):
            raise Raised(TypeError, self.place)
        return bound
