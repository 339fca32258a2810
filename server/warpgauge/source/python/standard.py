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
from warpgauge.source.python.values import (
    MOST_ITEMS,
    Gap,
    Instance,
    Scope,
    Unknown,
    has_gap,
    spread,
    unknown_in,
    unpacked,
)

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
    "str": lambda value="": Unknown(()) if value is None else value if isinstance(value, str) else str(value),
}
# These only move items, which may be unknown.
_ARRANGING: dict[str, Callable[..., Any]] = {
    **{"list": list, "tuple": tuple, "dict": dict},
    "enumerate": lambda *values: list(enumerate(*values)),
    "zip": lambda *values, **_: list(zip(*values, strict=False)),
    "reversed": lambda value: list(reversed(value)),
}
_CHANGING = frozenset(
    "append extend insert remove pop popitem clear update setdefault sort reverse add discard".split()
)


def function(state: State, name: str, values: Sequence[Any], named: dict[Any, Any], scope: Scope) -> Any:
    if any(isinstance(each, range) and len(each) > MOST_ITEMS for each in values):
        raise OverflowError
    if name == "setattr" and isinstance(owner := values[0], Instance):
        set_attribute(state, owner, values[1], values[2])
    if name in _PURE:
        return unknown_in((values, named)) or _PURE[name](*values, **named)
    if name in _ARRANGING:
        whole = next((each for each in values if isinstance(each, Unknown)), None)
        if name in ("enumerate", "zip") and any(
            has_gap(each) for each in values if not isinstance(each, int | Unknown)
        ):
            whole = unknown_in(values)
        return whole or _ARRANGING[name](*values, **named)
    if name in ("open", "io.open"):
        return Instance({"path": (*values, named.get("file"))[0]}, kind="file")
    if name == "string.Template":
        return Instance({"template": values[0]}, kind="template")
    if name in ("locals", "vars", "globals") and not values:
        return dict((scope.module if name == "globals" else scope).names)
    return Unknown(())


def set_attribute(state: State, owner: Instance, name: Any, value: Any) -> None:
    """Under a name that is not known, it may replace any plain value."""
    inherited = {k: v for each in reversed(list(owner.lineage())) for k, v in each.names.items()}
    for each in [name] if isinstance(name, str) else [k for k, v in inherited.items() if not unknown_in(v)]:
        if each in inherited:  # what the other side of an unknown test keeps
            owner.names.setdefault(each, inherited[each])
        state.store(owner.names, each, value if each is name else Unknown((each,)))


def method(
    state: State, owner: Any, name: str, values: Sequence[Any], named: dict[Any, Any], scope: Scope
) -> Any:
    if isinstance(owner, str):
        return string_method(state, owner, name, values, named)
    if isinstance(owner, PurePosixPath):
        return _of_path(state, owner, name, values, scope)
    if isinstance(owner, Instance) and owner.kind == "file" and name in ("read", "readlines"):
        text = text_of_file(state, Unknown(()) if values else owner.names["path"], scope)
        is_whole = name == "read" or isinstance(text, Unknown)
        return text if is_whole else string_method(state, text, "splitlines", [True], {})
    if isinstance(owner, Instance) and owner.kind == "file" and name in ("readline", "seek"):
        owner.names["path"] = Unknown(())  # what is left of it is not followed
    if isinstance(owner, Instance) and owner.kind == "attributes" and name == "update":
        for key, value in (spread(values[0] if values else {}) | named).items():
            set_attribute(state, owner.names["of"], key, value)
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
        if name == "extend":
            values = [unpacked(values[0])]
        elif name == "update" and values and not isinstance(values[0], list | tuple):
            values = [spread(values[0]) if isinstance(owner, dict) else values[0]]
        try:
            if len(owner) <= MOST_ITEMS and (
                name in ("append", "extend") or not _is_loose(owner, name, values)
            ):
                return getattr(owner, name)(*values, **named)
        except (AttributeError, LookupError, TypeError, ValueError):
            pass
        forget(state, owner, unknown_in(values) or Unknown(()))
    if name in ("keys", "values", "items"):
        return [
            Gap(k.names) if isinstance(k, Unknown) else each
            for k, each in zip(owner, getattr(owner, name)(), strict=True)
        ]
    if name == "get":
        return unknown_in(values[0]) or owner.get(values[0], unknown_in(list(owner)) or (*values, None)[1])
    return owner.copy() if name == "copy" else Unknown(())


def _is_loose(owner: Any, name: str, values: Sequence[Any]) -> bool:
    """Whether it is not known which items of a list the method changes."""
    return isinstance(owner, list) and (has_gap(owner) or (name == "remove" and bool(unknown_in(values))))


def forget(state: State, container: Any, cause: Unknown) -> None:
    """After a change that cannot be followed."""
    state.changing(container)
    container.clear()
    container.update({cause: cause}) if isinstance(container, dict) else container.append(Gap(cause.names))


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
