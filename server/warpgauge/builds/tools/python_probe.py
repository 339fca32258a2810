"""Runs a Python build script, whose compiles the stand-ins record: python_probe.py SCRIPT [ARGUMENT...]

With `build_ext` the script is a setup.py, and otherwise one that calls PyTorch's `load()`. This runs in the
project's Python, which may be old and lacks warpgauge. Each attempt is a fork.
"""

from __future__ import annotations

import ast
import glob
import importlib
import importlib.util
import os
import re
import runpy
import signal
import sys
import traceback
import types
from typing import Any

_stand_ins: Any = importlib.import_module("python_stand_ins")
_quick_torch: Any = importlib.import_module("python_quick_torch")
_note = _stand_ins.note
_ROOT, _RECORDS = os.environ["WARPGAUGE_ROOT"], os.environ["WARPGAUGE_RECORDS"]
_MOST_ATTEMPTS = 24
_FOR_FURTHER_LOADS_S = 3
_LOAD_CALL = re.compile(r"(?:(?<![\w.])|cpp_extension\.|ext\.)load\s*\(")


def _optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return None


def _import_torch(*, whole: bool) -> None:
    if whole:
        torch = importlib.import_module("torch")
        built_for = (getattr(torch._C, "_cuda_getArchFlags", str)() or "").split()
        vars(torch.cuda).update(_stand_ins.gpu_answers(built_for))
    else:
        torch = _quick_torch.install(_stand_ins.gpu_answers([]))
    # PyTorch refuses an nvcc of another major version, and its CPU build any. Neither changes a flag.
    release = os.environ["WARPGAUGE_CUDA"].split(".")[:2]
    if (torch.version.cuda or "").split(".")[0] != release[0]:
        torch.version.cuda = ".".join(release)
    importlib.import_module("torch.utils.cpp_extension")


def _note_switches() -> None:
    """A variable that the project asks for and does not get may be what turns CUDA on."""
    read = type(os.environ).__getitem__

    def noting(environment: Any, name: str) -> Any:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in (
            "os",
            "collections.abc",
            "_collections_abc",
        ):
            frame = frame.f_back
        if frame.f_code.co_filename.startswith(_ROOT):
            _note("variable", name)
        return read(environment, name)

    type(os.environ).__getitem__ = noting  # type: ignore[method-assign]


def _recorded() -> str:
    texts = []
    for path in glob.glob(os.path.join(_RECORDS, "call-*")):
        with open(path, errors="replace") as record:
            texts.append(record.read())
    return "".join(texts)


def _stop_after_loads(extensions: Any, text: str) -> None:
    """The rest of such a script is mostly a benchmark."""
    load, wanted = extensions.load, set(re.findall(r"[\w.+-]+\.cu\b", text))

    def loading(*arguments: Any, **keywords: Any) -> Any:
        signal.alarm(0)
        load(*arguments, **keywords)
        recorded = _recorded()
        if wanted and all(name in recorded for name in wanted):
            os._exit(0)
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.alarm(_FOR_FURTHER_LOADS_S)
        return _stand_ins.Anything()

    extensions.load = loading
    extensions.load_inline = extensions._import_module_from_library = lambda *_, **__: _stand_ins.Anything()
    if versions := vars(extensions).get("JIT_EXTENSION_VERSIONER"):
        # It reads every source, and saving one would then count as a change of the build.
        bump = versions.bump_version_if_changed
        versions.bump_version_if_changed = lambda name, _, *more, **keywords: bump(
            name, [], *more, **keywords
        )


def _run_loader(script: str, text: str) -> None:
    package, top = [os.path.splitext(os.path.basename(script))[0]], os.path.dirname(script)
    while top != _ROOT and os.path.exists(os.path.join(top, "__init__.py")):
        top, name = os.path.split(top)
        package.insert(0, name)
    sys.path += [top, _ROOT]
    if re.search(r"(?m)^\s*from \.", text):
        names = vars(importlib.import_module(".".join(part for part in package if part != "__init__")))
    else:
        names = runpy.run_path(script, run_name="__main__")
    for node in [] if _recorded() else ast.parse(text).body:
        if isinstance(node, ast.FunctionDef) and _LOAD_CALL.search(ast.get_source_segment(text, node) or ""):
            if {each.arg for each in (*node.args.args, *node.args.kwonlyargs)} - {
                "verbose",
                "force",
                "force_build",
            }:
                _note("doubt", f"load() is in {node.name}(), whose callers may give it other arguments")
            names[node.name]()


def _attempt(script: str, is_setup: bool, way: str) -> None:
    """`way` can ask for a `quick` PyTorch, for `no tensors`, or for a start in the `root`."""
    if way == "quick":
        _import_torch(whole=False)
    with open(script, encoding="utf-8-sig", errors="replace") as file:
        text = file.read()
    _note_switches()
    for switch in re.findall(r"""["'](--[\w-]+)["'] in sys\.argv""", text):
        _note("switch", switch)
    if "root" in way:
        os.chdir(_ROOT)
    if is_setup:
        runpy.run_path(script, run_name="__main__")
        return
    _stop_after_loads(importlib.import_module("torch.utils.cpp_extension"), text)
    if "no tensors" in way:
        _stand_ins.replace_tensors()
    _run_loader(script, text)


def _forked(script: str, is_setup: bool, way: str, missing: list[str]) -> tuple[int, str]:
    """The exit status, and the name of a module whose absence stopped it."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            _stand_ins.supply(missing)
            _attempt(script, is_setup, way)
            status = 0
        except SystemExit as stop:
            status = int(bool(stop.code))
            print(stop.code or "", file=sys.stderr)
        except BaseException as error:
            traceback.print_exc()
            cause = error if isinstance(error, ModuleNotFoundError) else error.__context__
            if isinstance(cause, ModuleNotFoundError):
                os.write(writing, (cause.name or "").encode())
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    os.close(writing)
    status = os.waitpid(child, 0)[1]
    os.set_blocking(reading, False)
    with open(reading, "rb", buffering=0) as pipe:
        return status, (pipe.read() or b"").decode()


def _supply_pkg_resources() -> None:
    # Newer setuptools lack it, and scripts mostly want it only to compare versions.
    if (
        _optional("setuptools")
        and (version := _optional("packaging.version"))
        and not _optional("pkg_resources")
    ):
        module = sys.modules["pkg_resources"] = types.ModuleType("pkg_resources")
        vars(module).update(parse_version=version.parse, packaging=sys.modules["packaging"])


def main(script: str, *arguments: str) -> int:
    is_setup = arguments[:1] == ("build_ext",)
    _supply_pkg_resources()
    sys.argv, sys.path[0] = [script, *arguments], os.path.dirname(script)
    has_torch = importlib.util.find_spec("torch") is not None
    missing = [] if is_setup or has_torch else ["torch"]
    ways = ["quick"] * has_torch + ([""] if is_setup else ["", "no tensors", "root, no tensors"])
    for _ in range(_MOST_ATTEMPTS):
        if has_torch and ways[0] != "quick" and "torch" not in sys.modules:
            _import_torch(whole=True)
        status, module = _forked(script, is_setup, ways[0], missing)
        needs_more = os.WIFEXITED(status) and os.WEXITSTATUS(status) == _quick_torch.NEEDS_MORE
        if not status or (not is_setup and not needs_more and _recorded()):
            return 0
        if module and module not in missing and not module.startswith("torch."):
            missing.append(module)
        elif len(ways := ways[1:]) == 0:
            break
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
