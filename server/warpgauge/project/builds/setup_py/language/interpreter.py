"""Runs a script, and the modules of the project that it imports."""

from __future__ import annotations

import ast
import os
import sys
from pathlib import PurePosixPath
from typing import Any

from warpgauge.project.builds.commands import Unknown
from warpgauge.project.builds.setup_py.language.run import Outcome
from warpgauge.project.builds.setup_py.language.statements import Statements
from warpgauge.project.builds.setup_py.language.values import External, Instance, Opaque, Raised, Scope
from warpgauge.project.builds.setup_py.library import table

_ALWAYS_THERE = frozenset({*sys.stdlib_module_names, "torch", "setuptools", "packaging", "distutils"})

# These do not go with a CUDA build of PyTorch.
_OTHER_ACCELERATORS = ("torch_mlu", "torch_npu", "torch_musa", "parrots", "intel_extension_for_pytorch")


class Interpreter(Statements):
    def run_script(self) -> Outcome:
        self._modules: dict[str, Instance] = {}
        try:
            self._load(self.world.script, "__main__")
        except Raised as raised:
            if not self.outcome.commands:
                self.outcome.obstacle = Unknown(raised.place.location, f"stops at {raised.place.quoted}")
        if not self.outcome.is_set_up and not self.outcome.obstacle:
            self.outcome.obstacle = Unknown(
                self.place.location, "builds with something other than setuptools"
            )
        return self.outcome

    def run_text(self, text: str, scope: Scope) -> None:
        tree = self.world.tree(text)
        if tree is None:
            self.doubt("runs code that cannot be parsed, in {}")
            return
        outer = self.node
        self.block(tree.body, scope)
        self.node = outer

    def _load(self, path: str, name: str) -> Instance:
        if path not in self._modules:
            module = self._modules[path] = Instance({"__file__": path, "__name__": name, "__doc__": ""})
            text = self.world.text(path)
            if text is None or self.world.tree(text) is None:
                self.doubt("imports a module that cannot be parsed, in {}")
                module.is_partial = True
                return module
            outer, self.path = self.path, path
            try:
                self.run_text(text, Scope(path, module.names))
            finally:
                self.path = outer
        return self._modules[path]

    def _in_folder(self, folder: str, name: str) -> Instance | None:
        path = os.path.join(folder, name)
        for file in (f"{path}/__init__.py", f"{path}.py"):
            if self.world.is_file(file):
                return self._load(file, name)
        if self.world.is_folder(path):
            return self._modules.setdefault(path, Instance({"__file__": f"{path}/__init__.py"}))
        return None

    def _top_module(self, name: str) -> Any:
        if name not in _ALWAYS_THERE:
            for folder in self.search_path:
                is_known = isinstance(folder, str | PurePosixPath)
                if is_known and (found := self._in_folder(os.path.join(self.folder, folder), name)):
                    return found
            if name in _OTHER_ACCELERATORS:
                raise self.error(ModuleNotFoundError)
            if not self.world.has_package(name):
                self.may_raise()
        return self.external(name, is_module=True)

    def _submodule(self, module: Any, name: str, is_module: bool = True) -> Any:
        if isinstance(module, External):
            dotted = f"{module.name}.{name}"
            found = self.external(dotted, is_module)
            if type(found) is External and not is_module and not table.has_stand_ins(dotted):
                self.may_raise()
            return found
        if not isinstance(module, Instance):
            return self.attribute(module, name)
        if name not in module.names:
            folder, file = os.path.split(module.names.get("__file__", ""))
            found = self._in_folder(folder, name) if file == "__init__.py" else None
            module.names[name] = found or self.unknown_call()
        return module.names[name]

    def _Import(self, node: ast.Import, scope: Scope) -> None:
        for alias in node.names:
            first, *rest = alias.name.split(".")
            top = module = self._top_module(first)
            for name in rest:
                module = self._submodule(module, name)
            scope.assign(alias.asname or first, module if alias.asname else top)

    def _ImportFrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        parts = node.module.split(".") if node.module else []
        if node.level:
            package = os.path.normpath(os.path.join(scope.path, *[os.pardir] * node.level))
            module = self._in_folder(*os.path.split(package)) or Opaque(self.place)
        else:
            module = self._top_module(parts.pop(0))
        for name in parts:
            module = self._submodule(module, name)
        for alias in node.names:
            if alias.name != "*":
                scope.assign(alias.asname or alias.name, self._submodule(module, alias.name, is_module=False))
            elif isinstance(module, External):
                scope.names |= {name: self.attribute(module, name) for name in table.names_in(module.name)}
            elif isinstance(module, Instance):
                public = [name for name in module.names if isinstance(name, str) and not name.startswith("_")]
                listed = self.each_of(module.names.get("__all__", public))
                scope.names |= {
                    name: self._submodule(module, name) for name in listed if isinstance(name, str)
                }
