"""Runs a script, and the modules of the project that it imports."""

from __future__ import annotations

import ast
import os
import sys
from pathlib import PurePosixPath
from typing import Any

from warpgauge.project.builds.commands import Unknown
from warpgauge.project.builds.setup_py.language.run import SETTING_CALLS, Outcome
from warpgauge.project.builds.setup_py.language.statements import Jump, Statements
from warpgauge.project.builds.setup_py.language.values import External, Instance, Opaque, Raised, Scope
from warpgauge.project.builds.setup_py.library import table

_ALWAYS_THERE = frozenset({*sys.stdlib_module_names, "torch", "setuptools", "packaging", "distutils"})

# These do not go with a CUDA build of PyTorch.
_OTHER_ACCELERATORS = ("torch_mlu", "torch_npu", "torch_musa", "parrots", "intel_extension_for_pytorch")

_NOT_SKIPPED = (ast.Return, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom, ast.FunctionDef, ast.ClassDef)
_WIDE_REACH = {*SETTING_CALLS, *"argv path COMMON_NVCC_FLAGS exec eval globals locals setattr open".split()}


def _imported(node: ast.Import | ast.ImportFrom) -> list[str]:
    """The top modules. The empty name stands for a relative import, or one of all names."""
    if isinstance(node, ast.Import):
        return [alias.name.partition(".")[0] for alias in node.names]
    return ["" if node.level or node.names[0].name == "*" else (node.module or "").partition(".")[0]]


class Interpreter(Statements):
    def run_script(self) -> Outcome:
        self._modules: dict[str, Instance] = {}
        try:
            self._load(self.world.script, "__main__")
        except Raised as raised:
            self.outcome.has_failed = True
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

    def _Try(self, node: ast.Try, scope: Scope) -> Jump:
        """With too many paths, what `try: import other` touches becomes unknown. That needs no fork."""
        if not self.world.skips_optional_imports or not self._is_optional_import(node):
            return super()._Try(node, scope)
        parts = list(ast.walk(node))
        self.spend(len(parts))
        read = [each.id for each in parts if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)]
        self.unknown_call(*(holder.names[name] for name in read if (holder := scope.holder(name))))
        for each in parts:
            if isinstance(each, ast.alias):
                scope.assign(each.asname or each.name.partition(".")[0], Opaque(self.place))
            elif isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
                self.spoil(scope.names.get(each.id))
                scope.assign(each.id, Opaque(self.place))
        return None

    def _is_optional_import(self, node: ast.Try) -> bool:
        for each in ast.walk(node):
            name = getattr(each, "attr", None) or getattr(each, "id", None)
            if isinstance(each, _NOT_SKIPPED) or name in _WIDE_REACH:
                return False
            if isinstance(each, ast.Attribute) and not isinstance(each.ctx, ast.Load):
                return False
            if isinstance(each, ast.Import | ast.ImportFrom) and not all(
                map(self._is_foreign, _imported(each))
            ):
                return False
        return isinstance(node.body[0], ast.Import | ast.ImportFrom)

    def _is_foreign(self, module: str) -> bool:
        folders = [each for each in self.search_path if isinstance(each, str | PurePosixPath)]
        paths = (os.path.join(self.folder, folder, module + end) for folder in folders for end in ("", ".py"))
        return module not in _ALWAYS_THERE and not any(map(self.world.exists, paths))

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
