"""Code that a script loads by text, name or path. It is walked like the script's own."""

from __future__ import annotations

from typing import Any

from warpgauge.project.builds.setup_py.language.run import Run
from warpgauge.project.builds.setup_py.language.values import (
    Builtin,
    External,
    Instance,
    NotModelled,
    Opaque,
    Scope,
    lenient,
)
from warpgauge.project.builds.setup_py.library.paths import absolute


def _scope(run: Run) -> Scope:
    return run.scope  # type: ignore[attr-defined, no-any-return]


def _follow_code(run: Run, text: Any, names: Any = None, local_names: Any = None) -> None:
    scope = _scope(run)
    if not isinstance(text, str):
        if names is None or names is scope.module.names:
            run.doubt("runs code from {}")
        run.spoil(names, local_names)
        return
    if isinstance(names, dict):
        scope = Scope(scope.path, names)
    run.run_text(text, Scope(scope.path, local_names, scope) if isinstance(local_names, dict) else scope)


def _evaluate(run: Run, text: Any, *_: Any) -> Any:
    if not isinstance(text, str):
        run.doubt("runs code from {}")
        return Opaque(run.place)
    scope = Scope(run.path, {}, _scope(run))
    run.run_text(f"_ = ({text.strip()}\n)", scope)
    return scope.names.get("_", Opaque(run.place))


def _import_by_name(run: Run, name: Any) -> Any:
    if not isinstance(name, str) or not name.replace(".", "_").isidentifier():
        raise NotModelled
    scope = Scope(run.path)
    run.run_text(f"import {name} as module", scope)
    return scope.names.get("module", External(run.place))


def _run_file(run: Run, path: Any, names: dict[Any, Any]) -> dict[Any, Any]:
    text = run.world.text(place := absolute(run, path))
    if text is None:
        raise NotModelled
    names["__file__"] = place
    outer, run.path = run.path, place
    try:
        run.run_text(text, Scope(place, names))
    finally:
        run.path = outer
    return names


def _specification(run: Run, name: str, location: Any) -> Instance:
    loader = Instance({"exec_module": lenient(lambda run, module: _run_file(run, location, module.names))})
    return Instance({"name": name, "loader": loader}, is_partial=True)


TABLE: dict[str, Any] = {
    **{"exec": lenient(_follow_code), "eval": lenient(_evaluate), "ast.literal_eval": Builtin(_evaluate)},
    "compile": lenient(lambda run, text, *_, **__: text),
    "globals": Builtin(lambda run: _scope(run).module.names),
    "locals": Builtin(lambda run: _scope(run).names),
    "importlib.import_module": Builtin(_import_by_name),
    "__import__": Builtin(lambda run, name: _import_by_name(run, name.partition(".")[0])),
    "runpy.run_path": Builtin(lambda run, path: _run_file(run, path, {"__name__": "<run_path>"})),
    "importlib.util.spec_from_file_location": Builtin(_specification),
    "importlib.util.module_from_spec": lenient(lambda run, spec: Instance({"__name__": spec.names["name"]})),
}
