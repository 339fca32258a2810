"""Stand-ins for built-ins and the standard library. What is not listed here is never called."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any

from warpgauge.source.python import texts
from warpgauge.source.python.formatting import lacking, string_method, with_dollars
from warpgauge.source.python.state import State
from warpgauge.source.python.values import Instance, Scope, Unknown, unknown_in

MOST_ITEMS = 4096
_WHOLE_TYPES = "int32 int64 uint32 uint64 intc int_ intp".split()
# They take plain data, touch nothing, and give a result that is not much larger than their arguments.
_PURE: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (abs, all, any, bool, divmod, float, hex, int, len, max, min, round)},
    **{"repr": repr, "range": range, "sorted": sorted, "sum": sum},
    **{f"{module}.{name}": int for module in ("numpy", "cupy") for name in _WHOLE_TYPES},
    **{f"math.{name}": getattr(math, name) for name in ("ceil", "floor", "sqrt", "log2")},
    **{
        f"os.path.{name}": getattr(os.path, name)
        for name in ("join", "dirname", "basename", "normpath", "split")
    },
    **dict.fromkeys(("os.path.abspath", "os.path.realpath"), os.path.normpath),
    **dict.fromkeys(("pathlib.Path", "pathlib.PurePath"), PurePosixPath),
    **{"textwrap.dedent": texts.dedented, "os.fspath": str},
    "str": lambda value="": value if isinstance(value, str) else str(value),
}
# These only move items, which may be unknown.
_ARRANGING: dict[str, Callable[..., Any]] = {
    **{"list": list, "tuple": tuple, "dict": dict},
    "enumerate": lambda *values: list(enumerate(*values)),
    "zip": lambda *values, **_: list(zip(*values, strict=False)),
    "reversed": lambda value: list(reversed(value)),
}
_CHANGING = frozenset("append extend insert remove pop clear update setdefault sort reverse".split())


def function(state: State, name: str, values: Sequence[Any], named: dict[Any, Any], scope: Scope) -> Any:
    if any(isinstance(each, range) and len(each) > MOST_ITEMS for each in values):
        raise OverflowError
    if name in _PURE:
        return unknown_in((values, named)) or _PURE[name](*values, **named)
    if name in _ARRANGING:
        whole = next((each for each in values if isinstance(each, Unknown)), None)
        return whole or _ARRANGING[name](*values, **named)
    if name in ("open", "io.open"):
        return Instance({"path": (*values, named.get("file"))[0]}, kind="file")
    if name == "string.Template":
        return Instance({"template": values[0]}, kind="template")
    if name in ("locals", "vars", "globals") and not values:
        return dict((scope.module if name == "globals" else scope).names)
    return Unknown(())


def method(
    state: State, owner: Any, name: str, values: Sequence[Any], named: dict[Any, Any], scope: Scope
) -> Any:
    if isinstance(owner, str):
        return string_method(state, owner, name, values, named)
    if isinstance(owner, PurePosixPath):
        return _of_path(state, owner, name, values, scope)
    if isinstance(owner, Instance) and owner.kind == "file" and name in ("read", "readlines"):
        text = text_of_file(state, owner.names["path"], scope)
        is_whole = name == "read" or isinstance(text, Unknown)
        return text if is_whole else string_method(state, text, "splitlines", [True], {})
    if isinstance(owner, Instance) and owner.kind == "template" and name.endswith("substitute"):
        given = values[0] if values else {}
        given = given if isinstance(given, Unknown) else given | named
        template = owner.names["template"]
        return lacking(template) or with_dollars(state, template, given, name.startswith("safe"))
    if isinstance(owner, list | dict):
        return _of_container(state, owner, name, values, named)
    return Unknown(())


def _of_container(state: State, owner: Any, name: str, values: Sequence[Any], named: dict[Any, Any]) -> Any:
    if name in _CHANGING:
        state.changing(owner)
        if name in ("extend", "update") and values and isinstance(values[0], Unknown):
            values = [[values[0]] if name == "extend" else {values[0]: values[0]}]
        return getattr(owner, name)(*values, **named)
    if name in ("keys", "values", "items"):
        return list(getattr(owner, name)())
    if name == "get":
        return unknown_in(values[0]) or owner.get(values[0], unknown_in(list(owner)) or (*values, None)[1])
    return owner.copy() if name == "copy" else Unknown(())


def _of_path(state: State, path: PurePosixPath, name: str, values: Sequence[Any], scope: Scope) -> Any:
    if name in ("read_text", "read_bytes"):
        return text_of_file(state, path, scope)
    if name == "open":
        return Instance({"path": path}, kind="file")
    if name in ("resolve", "absolute"):
        return PurePosixPath(os.path.normpath(path))
    if name in ("joinpath", "with_name", "with_suffix", "as_posix"):
        return unknown_in(values) or getattr(path, name)(*values)
    return Unknown(())


def text_of_file(state: State, path: Any, scope: Scope) -> Any:
    """A relative path starts wherever the program is run: beside the script, or at the project's root."""
    if unknown := lacking(path):
        return unknown
    for folder in (os.path.dirname(state.path), os.path.dirname(scope.path), state.root):
        if file := state.file(os.path.realpath(os.path.join(folder, path))):
            return texts.written(file.text, range(file.base, file.base + len(file.text)))
    return Unknown((f"the file {path}",), is_text=True)
