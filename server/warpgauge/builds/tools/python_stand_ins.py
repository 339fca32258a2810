"""What takes the place of a missing module, of PyTorch and of the GPU. Imported only by `python_probe.py`."""

from __future__ import annotations

import importlib.machinery
import json
import os
import re
import shlex
import subprocess
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

_RECORDS = os.environ.get("WARPGAUGE_RECORDS", "")
# What PyTorch 2.13 gives every nvcc command.
_TORCH_FLAGS = """-D__CUDA_NO_HALF_OPERATORS__ -D__CUDA_NO_HALF_CONVERSIONS__
    -D__CUDA_NO_BFLOAT16_CONVERSIONS__ -D__CUDA_NO_HALF2_OPERATORS__ --expt-relaxed-constexpr
    --compiler-options -fPIC -DTORCH_API_INCLUDE_EXTENSION_H""".split()


def note(kind: str, subject: str = "") -> None:
    with open(os.path.join(_RECORDS, "python"), "a") as notes:
        notes.write(json.dumps([kind, subject]) + "\n")


class Anything:
    """Takes any use. As text it is a token, and a decision that rests on it is noted as a doubt."""

    def __init__(self, *_: Any, module: str = "", **__: Any) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return Anything(module=self._module)

    def __call__(self, *arguments: Any, **_: Any) -> Any:
        is_decorating = len(arguments) == 1 and isinstance(arguments[0], (types.FunctionType, type))
        return arguments[0] if is_decorating else self

    def __mro_entries__(self, _: object) -> tuple[type]:
        return (object,)

    def __str__(self) -> str:
        return f"/{os.environ['WARPGAUGE_TOKEN']}{self._module}"

    def _doubt(self, *_: Any) -> bool:
        if self._module == "torch":
            note("decision")
            return "WARPGAUGE_OTHER_WAY" not in os.environ
        if self._module:
            note("doubt", f"the build decides by {self._described()}")
        return True

    def _described(self) -> str:
        return (
            "tensors on a GPU" if self._module == "tensors" else f"the missing Python module {self._module}"
        )

    def __iter__(self) -> Iterator[Any]:
        return iter([self][: self._doubt()])

    def _itself(self, *_: Any) -> Any:
        return self

    __fspath__ = __repr__ = __str__
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __contains__ = _doubt
    __hash__ = object.__hash__
    __getitem__ = __enter__ = __add__ = __mul__ = __matmul__ = __sub__ = __or__ = __ror__ = _itself
    __exit__ = __setitem__ = lambda *_: None


class _Version(str):
    """PyTorch's compares as a version, with a string or a tuple."""

    def _order(self, other: Any) -> int:
        mine, theirs = ([*map(int, re.findall(r"\d+", str(each))), 0, 0][:3] for each in (self, other))
        return (mine > theirs) - (mine < theirs)

    def __lt__(self, other: Any) -> bool:
        return self._order(other) < 0

    def __le__(self, other: Any) -> bool:
        return self._order(other) <= 0

    def __gt__(self, other: Any) -> bool:
        return self._order(other) > 0

    def __ge__(self, other: Any) -> bool:
        return self._order(other) >= 0


def _module(name: str, fallback: Callable[[str], Any], **values: Any) -> types.ModuleType:
    def get(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__version__":
            raise AttributeError(attribute)
        return fallback(attribute)

    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(values, __path__=[], __getattr__=get)
    return module


class _Finder:
    def __init__(self, names: list[str]) -> None:
        self._names = names

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        is_missing = any((name + ".").startswith(each + ".") for each in self._names)
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if is_missing else None  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        top = spec.name.partition(".")[0]
        note("missing", top)
        return _module(spec.name, lambda _: Anything(module=top))

    def exec_module(self, _: types.ModuleType) -> None:
        """It has all that it needs."""


def supply(missing: list[str]) -> None:
    """Only modules whose absence stopped an attempt get a stand-in, so an optional import still fails."""
    sys.meta_path.append(_Finder(missing))
    if "torch" in missing:
        _supply_torch()


def gpu_answers(built_for: list[str]) -> dict[str, Callable[..., Any]]:
    major, minor = map(int, os.environ["WARPGAUGE_GPU"].split("."))
    device = types.SimpleNamespace(major=major, minor=minor, name=os.environ["WARPGAUGE_GPU_NAME"])
    about_the_device = {
        "get_device_capability": (major, minor),
        "get_device_properties": device,
        "get_device_name": device.name,
    }
    answers = {"_is_compiled": True, "is_available": True, "device_count": 1, "current_device": 0}

    def answering(name: str, answer: Any) -> Callable[..., Any]:
        def call(*_: Any, **__: Any) -> Any:
            if name in about_the_device:
                open(os.path.join(_RECORDS, "gpu"), "w").close()
            return answer

        return call

    everything = {**answers, **about_the_device, "get_arch_list": built_for or [f"sm_{major}{minor}"]}
    return {name: answering(name, answer) for name, answer in everything.items()}


def replace_tensors() -> None:
    """For a script that puts tensors on the GPU before it calls `load()`."""
    torch = sys.modules["torch"]
    kept = {name: getattr(torch, name) for name in ("utils", "version", "__version__")}
    cuda = _module(
        "torch.cuda", lambda _: Anything(module="tensors"), **gpu_answers(torch.cuda.get_arch_list())
    )
    vars(_module("torch", lambda _: Anything(module="tensors"), cuda=cuda, **kept))["__path__"] = (
        torch.__path__
    )


def _supply_torch() -> None:
    import setuptools
    from setuptools.command.build_ext import build_ext

    class BuildExtension(build_ext):  # type: ignore[misc]
        @classmethod
        def with_options(cls, **_: Any) -> type:
            return cls

        def build_extension(self, extension: Any) -> None:
            given = extension.extra_compile_args
            defined = [*extension.define_macros, *self.compiler.macros]
            macros = [f"-U{each[0]}" if len(each) == 1 else _definition(*each) for each in defined]
            before = [*macros, *(f"-U{name}" for name in extension.undef_macros)]
            flags = given.get("nvcc", []) if isinstance(given, dict) else given
            _compile(
                extension.name,
                extension.sources,
                [*extension.include_dirs, *self.include_dirs],
                before,
                flags,
            )

        def copy_extensions_to_source(self) -> None:
            """There are none."""

    def load(
        name: str, sources: Any, extra_cflags: Any = None, extra_cuda_cflags: Any = None, **more: Any
    ) -> None:
        # PyTorch puts these into a line for the shell.
        flags = shlex.split(" ".join(extra_cuda_cflags or []))
        _compile(
            name,
            [sources] if isinstance(sources, str) else sources,
            more.get("extra_include_paths") or [],
            [],
            flags,
        )

    def unknown(_: str) -> Any:
        return Anything(module="torch")

    note("no torch")
    extensions = _module(
        "torch.utils.cpp_extension",
        unknown,
        BuildExtension=BuildExtension,
        load=load,
        CUDA_HOME=os.environ["CUDA_HOME"],
        COMMON_NVCC_FLAGS=_TORCH_FLAGS,
        **dict.fromkeys(("CUDAExtension", "CppExtension"), setuptools.Extension),
        **dict.fromkeys(("include_paths", "library_paths"), lambda *_, **__: []),
        **dict.fromkeys(("ROCM_HOME", "HIP_HOME", "IS_HIP_EXTENSION", "IS_WINDOWS")),
    )
    version = _module(
        "torch.version", unknown, cuda=".".join(os.environ["WARPGAUGE_CUDA"].split(".")[:2]), hip=None
    )
    _module(
        "torch",
        unknown,
        __version__=_Version("2.13.0"),
        version=version,
        cuda=_module("torch.cuda", unknown, **gpu_answers([])),
        utils=_module("torch.utils", unknown, cpp_extension=extensions),
        _C=types.SimpleNamespace(_GLIBCXX_USE_CXX11_ABI=True),
    )


def _definition(name: str, value: Any) -> str:
    return f"-D{name}" if value is None else f"-D{name}={value}"


def _compile(name: str, sources: list[Any], folders: list[Any], macros: list[str], flags: list[str]) -> None:
    words = [*(f"-I{os.path.abspath(folder)}" for folder in folders), *macros, *_TORCH_FLAGS, *flags]
    words.append(f"-DTORCH_EXTENSION_NAME={name.rpartition('.')[2]}")
    if not any("arch" in flag for flag in flags):
        listed = os.environ.get("TORCH_CUDA_ARCH_LIST", "").replace("native", "")
        if re.search(r"[A-Z][a-z]", listed):
            note("doubt", "only PyTorch, which is not installed, knows the names in TORCH_CUDA_ARCH_LIST")
        chosen = listed or "{}.{}+PTX".format(*sys.modules["torch.cuda"].get_device_capability())
        for major, minor, with_ptx in re.findall(r"(\d+)\.(\d[af]?)(\+PTX)?", chosen):
            kinds = ("compute", "sm") if with_ptx else ("sm",)
            words += [f"-gencode=arch=compute_{major}{minor},code={kind}_{major}{minor}" for kind in kinds]
    words += [] if any(flag.startswith("-std=") for flag in flags) else ["-std=c++20"]
    words += (
        ["-ccbin", os.environ["CC"]] if "CC" in os.environ and not any("-ccbin" in f for f in flags) else []
    )
    for source in map(os.path.abspath, sources):
        if source.endswith((".cu", ".cuh")):
            os.stat(source)
            output = os.path.join(os.environ["TMPDIR"], "object.o")
            subprocess.run(
                [os.path.join(os.environ["CUDA_HOME"], "bin", "nvcc"), *words, "-c", source, "-o", output]
            )
