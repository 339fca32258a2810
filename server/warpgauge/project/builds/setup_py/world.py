"""What all runs of one script share: the files, the installed PyTorch, and the steps that are left."""

from __future__ import annotations

import ast
import fnmatch
import os
import re
import warnings
from collections.abc import Iterator
from functools import cache, cached_property

from warpgauge.project.builds.setup_py.installed import Installed, find_installed
from warpgauge.project.builds.setup_py.language.values import TooMuch
from warpgauge.project.builds.surroundings import Surroundings

_LARGEST_SCRIPT = 400_000
_CHARACTERS_PARSED_PER_STEP = 10
_STEPS_PER_FILE_TEST = 3
_DEEPEST_FOLDER = 24
_CUDA = re.compile(r"cuda|nvcc|\.cu\b|cpp_extension", re.IGNORECASE)


class World:
    def __init__(self, script: str, surroundings: Surroundings, steps: int) -> None:
        self.script, self.surroundings, self.machine = script, surroundings, surroundings.machine
        self.steps_left = steps
        self.skips_optional_imports = False  # set when there are too many paths to follow each
        self.mentions_cuda = False  # any Python text so far
        self.text = cache(surroundings.text)
        self.names_in = cache(surroundings.names_in)
        self.is_file, self.is_folder = cache(surroundings.is_file), cache(self._is_folder)
        self.tree, self.yields = cache(self._tree), cache(_yields)
        self.glob, self.canonical = cache(self._glob), cache(os.path.realpath)

    @cached_property
    def installed(self) -> Installed:
        return find_installed(self)

    def has_package(self, name: str) -> bool:
        """Whether it is installed beside PyTorch. If not, it may still be found elsewhere."""
        torch = self.installed.torch_folder
        return torch is not None and any(
            self.exists(f"{os.path.dirname(torch)}/{name}{end}") for end in ("", ".py")
        )

    def exists(self, path: str) -> bool:
        return self.is_file(path) or self.is_folder(path)

    def _spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise TooMuch

    def _is_folder(self, path: str) -> bool:
        self._spend(_STEPS_PER_FILE_TEST)
        return self.surroundings.is_folder(path)

    def _tree(self, text: str) -> ast.Module | None:
        self.mentions_cuda |= bool(_CUDA.search(text))
        if len(text) > _LARGEST_SCRIPT:
            raise TooMuch
        self._spend(len(text) // _CHARACTERS_PARSED_PER_STEP)
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(text.removeprefix("\ufeff"))
        except (SyntaxError, ValueError, MemoryError, RecursionError):
            return None

    def _glob(
        self, folder: str, pattern: str, recursive: bool = False, hidden: bool = False
    ) -> tuple[str, ...]:
        """As `glob.glob` spells them, when it is called in that folder."""
        start = "/" if pattern.startswith("/") else ""
        return tuple(
            filter(None, self._matches(folder, start, pattern.lstrip("/").split("/"), recursive, hidden))
        )

    def _matches(
        self, folder: str, done: str, parts: list[str], recursive: bool, hidden: bool
    ) -> Iterator[str]:
        self._spend(1)
        here = os.path.join(folder, done)
        if not parts:
            yield done
            return
        part, rest = parts[0], parts[1:]
        if not re.search(r"[*?[]", part):
            if self.exists(os.path.join(here, part)):
                yield from self._matches(folder, os.path.join(done, part), rest, recursive, hidden)
            return
        names = [name for name in self.names_in(here) if hidden or part[0] == "." or name[0] != "."]
        self._spend(len(names) // 4)
        if part == "**" and recursive:
            if done.count("/") > _DEEPEST_FOLDER:
                raise TooMuch
            yield from self._matches(folder, os.path.join(done, ""), rest, recursive, hidden)
            for name in names:
                if self.is_folder(os.path.join(here, name)):
                    yield from self._matches(folder, os.path.join(done, name), parts, recursive, hidden)
                elif not rest:
                    yield os.path.join(done, name)
            return
        for name in fnmatch.filter(names, part):
            if not rest or self.is_folder(os.path.join(here, name)):
                yield from self._matches(folder, os.path.join(done, name), rest, recursive, hidden)


def _yields(function: ast.FunctionDef) -> bool:
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return False
