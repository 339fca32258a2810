"""What the calls of PyCUDA, CuPy, PyTorch and cuda.core say about their code and its launches."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from warpgauge.model import UNKNOWN_DIM3, Location, PartialDim3
from warpgauge.model.embedded import Embedded, Library, PythonLaunch, UnknownText
from warpgauge.source.python import texts
from warpgauge.source.python.state import State
from warpgauge.source.python.values import (
    Compiled,
    External,
    Instance,
    KernelOf,
    Scope,
    Unknown,
    before_gap,
    has_gap,
    unknown_in,
)

PACKAGES = frozenset(
    {"pycuda", "cupy", "torch", "cuda", "triton", "numpy", "os", "string", "math", "pathlib"}
)
DEFAULT_FLAGS = "<default>"  # stands for those that the library takes from the environment
JITIFY = "<jitify>"  # among the flags, marks a text that CuPy first hands to Jitify
_TORCH_INCLUDES = ("#include <torch/types.h>", "#include <cuda.h>", "#include <cuda_runtime.h>")
# The fields of cuda.core's ProgramOptions that bear on the code: those with values, then the switches.
_CORE_VALUES = {
    **{"arch": "-arch=", "std": "-std=", "max_register_count": "-maxrregcount=", "ptxas_options": "-Xptxas="},
    **{"define_macro": "-D", "undefine_macro": "-U", "pre_include": "-include="},
    **{"ftz": "-ftz=", "prec_sqrt": "-prec-sqrt=", "prec_div": "-prec-div=", "fma": "-fmad="},
    **{"relocatable_device_code": "-rdc=", "ofast_compile": "-Ofc="},
}
_CORE_SWITCHES = {
    **{"debug": "-G", "device_code_optimize": "-dopt=on", "use_fast_math": "-use_fast_math"},
    **{"extra_device_vectorization": "-extra-device-vectorization", "restrict": "-restrict"},
    **{"device_as_default_execution_space": "-default-device", "extensible_whole_program": "-ewp"},
    "link_time_optimization": "-dlto",
}


@dataclass(frozen=True)
class Call:
    state: State
    node: ast.Call
    scope: Scope
    values: Sequence[Any]
    named: dict[Any, Any]

    @property
    def place(self) -> Location:
        return self.state.files[self.scope.path].location(self.node.func)

    def argument(self, name: str, position: int | None = None, default: Any = None) -> Any:
        known = before_gap(self.values)
        if position is not None and position < len(known):
            return known[position]
        if position is not None and name not in self.named and self.values[len(known) :]:
            return Unknown(self.values[len(known)].names)
        return self.named.get(name, unknown_in(list(self.named)) or default)


def function(callee: External, call: Call) -> Any:
    """None if it is not one of the libraries'."""
    if callee.name.startswith("cuda.core.") and callee.last in ("Program", "ProgramOptions", "LaunchConfig"):
        return Instance({"call": call}, kind=callee.last)
    if callee.name.startswith("cuda.core.") and callee.last == "launch":
        return _launch_of_core(call)
    return _COMPILING[callee.last](call) if callee.last in _COMPILING else None


def _source_module(call: Call, *implied: str) -> Any:
    text, options = call.argument("source", 0), call.argument("options", 2)
    if isinstance(text, str) and call.argument("no_extern_c", 4) in (None, False):
        text = texts.joined(['extern "C" {\n', text, "\n}\n"])
    flags = [
        DEFAULT_FLAGS if options is None else options,
        *implied,
        unknown_in(call.argument("no_extern_c", 4)),
        *_known("-arch=", call.argument("arch", 5)),
    ]
    return _compiled(call, Library.PYCUDA, text, [*flags, *_folders(call.argument("include_dirs", 8))])


def _raw_module(call: Call, name: Any = None) -> Any:
    """With a name, a RawKernel, whose first arguments may be positional."""
    if call.argument("code", 0) is None:
        return Unknown(())  # a module that is loaded from a cubin
    text, options, uses_nvrtc = (
        call.argument("code", 0),
        call.argument("options", 2),
        call.argument("backend", 3) != "nvcc",
    )
    if isinstance(text, str) and call.argument("translate_cucomplex") is True:
        text = texts.filled(text, _CUCOMPLEX, lambda _: "<cupy/cuComplex_bridge.h>")
        text = texts.joined(["#include <cupy/complex.cuh>\n", text])
    flags = [options, unknown_in(call.argument("backend", 3)), JITIFY if call.argument("jitify") else None]
    made = _compiled(call, Library.CUPY, text, flags, uses_nvrtc, call.argument("name_expressions"))
    if isinstance(made, Compiled):
        made.is_cooperative = _switch(call.argument("enable_cooperative_groups"))
    return _kernel(made, name) if name else made


def _load_inline(call: Call) -> Any:
    if not (sources := call.argument("cuda_sources", 2)):
        return Unknown(())
    parts = [*_TORCH_INCLUDES * (call.argument("no_implicit_headers") is not True), *_flat(sources)]
    text = unknown_in(parts) or texts.joined([each for part in parts for each in (part, "\n")])
    flags = [call.argument("extra_cuda_cflags"), *_folders(call.argument("extra_include_paths"))]
    _compiled(
        call,
        Library.LOAD_INLINE,
        text,
        [*flags, *_known("-DTORCH_EXTENSION_NAME=", call.argument("name", 0))],
    )
    return Unknown(())


def _compile_kernel(call: Call) -> Any:
    name, text = call.argument("kernel_name", 1), call.argument("kernel_source", 0)
    if isinstance(text, str) and isinstance(header := call.argument("header_code"), str):
        text = texts.joined([header, "\n", text])
    flags = [call.argument("nvcc_options"), *_folders(call.argument("cuda_include_dirs"))]
    flags += _known("-arch=sm_", call.argument("compute_capability", 2))
    return _kernel(_compiled(call, Library.COMPILE_KERNEL, text, flags, True, [name]), name)


_CUCOMPLEX = re.compile(r"""[<"]cuComplex\.h[>"]""")
_COMPILING: dict[str, Callable[[Call], Any]] = {
    "SourceModule": _source_module,
    "DynamicSourceModule": lambda call: _source_module(call, "-rdc=true"),
    "RawModule": _raw_module,
    "RawKernel": lambda call: _raw_module(call, call.argument("name", 1)),
    "load_inline": _load_inline,
    "_compile_kernel": _compile_kernel,
}


def module_method(owner: Compiled | Instance, name: str, call: Call) -> Any:
    if isinstance(owner, Compiled):
        return (
            _kernel(owner, call.argument("name", 0))
            if name in ("get_function", "get_kernel")
            else Unknown(())
        )
    program: Call = owner.names["call"]
    if name != "compile" or program.argument("code_type", 1) != "c++":
        return Unknown(())
    options = program.argument("options", 2)
    flags = (
        list(_core_flags(options.names["call"]))
        if getattr(options, "kind", "") == "ProgramOptions"
        else [options]
    )
    names = call.argument("name_expressions", 1)
    return _compiled(program, Library.CUDA_CORE, program.argument("code", 0), flags, True, names)


def _core_flags(options: Call) -> Iterator[Any]:
    for field, flag in _CORE_VALUES.items():
        value = options.argument(field)
        if field == "define_macro" and value and not unknown_in(value):
            is_pair = isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str)
            macros = [value] if is_pair or isinstance(value, str) else value
            value = [each if isinstance(each, str) else "{}={}".format(*each) for each in macros]
        yield from _known(flag, value) if field == "arch" else _each(flag, value)
    yield from _folders(options.argument("include_path"))
    for field, flag in _CORE_SWITCHES.items():
        yield unknown_in(value := options.argument(field)) or (flag if value else None)


def _flat(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [each for part in value for each in _flat(part)]
    return [] if value is None else [value]


def _each(flag: str, value: Any) -> list[Any]:
    return [unknown_in(v) or f"{flag}{str(v).lower() if isinstance(v, bool) else v}" for v in _flat(value)]


class _UnknownFolder(Unknown):
    """Unlike another flag, it matters only if a header is missing."""


def _folders(value: Any) -> list[Any]:
    return [_UnknownFolder(v.names) if isinstance(v, Unknown) else v for v in _each("-I", value)]


def _known(flag: str, value: Any) -> list[Any]:
    """For what a program usually asks the device, where our own choice of architecture will do."""
    return [] if unknown_in(value) else _each(flag, value)


def _compiled(
    call: Call, library: Library, text: Any, flags: Any, uses_nvrtc: bool = False, names: Any = None
) -> Any:
    if not isinstance(text, str):
        lacks = unknown_in(text) or Unknown(())
        if not call.state.imports:
            call.state.unknown_texts.append(UnknownText(call.place, lacks.names))
        return Unknown(())
    if (lacks_names := unknown_in(_flat(names))) and not call.state.imports:
        call.state.unknown_texts.append(UnknownText(call.place, lacks_names.names, is_of_instances=True))
    words = _flat(flags)
    unknown = unknown_in([each for each in words if not isinstance(each, _UnknownFolder)])
    code = Embedded(
        library,
        call.place,
        str(text),
        texts.origins_of(text),
        (),
        tuple(str(each) for each in words if not unknown_in(each)),
        uses_nvrtc,
        tuple(str(each) for each in _flat(names) if isinstance(each, str)),
        (unknown.names or ("its options",)) if unknown else (),
        tuple(name for each in words if isinstance(each, _UnknownFolder) for name in each.names),
        assumed=tuple(each.text for each in call.state.assumed.values()),
    )
    if not (made := next((each for each in call.state.compiled if each.code == code), None)):
        call.state.compiled.append(
            made := Compiled(code, dict(call.state.fields), is_imported=bool(call.state.imports))
        )
    return made


def _kernel(module: Any, name: Any) -> Any:
    return (
        KernelOf(module, str(name)) if isinstance(module, Compiled) and isinstance(name, str) else Unknown(())
    )


def opt_in(kernel: KernelOf, size: Any) -> None:
    kernel.module.opt_ins.append((kernel.name, _whole(size)))


def kernel_method(kernel: KernelOf, name: str, call: Call) -> Any:
    argument, library = call.argument, kernel.module.code.library
    if name == "__call__" and library == Library.PYCUDA:
        _launch(kernel, call, argument("grid", None, 1), argument("block"), argument("shared", None, 0))
    elif name == "__call__":
        _launch(kernel, call, argument("grid", 0, 1), argument("block", 1, 1), argument("shared_mem", 3, 0))
    elif name.startswith("prepared_") and not isinstance(argument("block", 1), int):  # else an argument
        _launch(kernel, call, argument("grid", 0), argument("block", 1), argument("shared_size", None, 0))
    elif name == "set_shared_memory_config" or (
        name == "set_attribute" and "MAX_DYNAMIC" in str(call.values[0])
    ):
        opt_in(kernel, call.values[-1])
    return kernel if name == "prepare" else Unknown(())


def _launch_of_core(call: Call) -> Unknown:
    given = [*call.values, *call.named.values()]
    kernel = next((each for each in given if isinstance(each, KernelOf)), None)
    config = next((each.names["call"] for each in given if getattr(each, "kind", "") == "LaunchConfig"), None)
    if kernel and config:
        cluster = config.argument("cluster", 1)
        # With clusters, its releases differ on what the grid counts.
        grid = None if cluster else config.argument("grid", 0)
        is_cooperative = config.argument("is_cooperative") or config.argument("cooperative_launch")
        more = {
            "cluster": _dims(cluster) if cluster else (0, 0, 0),
            "is_cooperative": _switch(is_cooperative),
        }
        _launch(
            kernel, call, grid, config.argument("block", 2), config.argument("shmem_size", 3) or 0, **more
        )
    return Unknown(())


def _launch(kernel: KernelOf, call: Call, grid: Any, block: Any, shared: Any, **more: Any) -> None:
    state, values, assumed = call.state, {"grid": grid, "block": block, "shared": shared}, []
    for name, value in values.items():
        if (
            unknown_in(value)
            and (given := state.supplied(name, None, call.node.lineno, call.scope)) is not None
        ):
            values[name] = given
            assumed.append(state.assumed.pop(name).text)
    launch = PythonLaunch(
        kernel.name,
        call.place,
        _dims(values["grid"]),
        _dims(values["block"]),
        _whole(values["shared"]),
        is_cooperative=kernel.module.is_cooperative,
        is_guarded=state.guards > 0,
        assumed=(*assumed, *(each.text for each in state.assumed.values())),
    )
    kernel.module.launches.append(replace(launch, **more))


def _switch(value: Any) -> bool | None:
    return None if unknown_in(value) else bool(value)


def _whole(value: Any) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**32 else None


def _dims(value: Any) -> PartialDim3:
    given = [value] if isinstance(value, int) else value
    if not isinstance(given, list | tuple) or not 1 <= len(given) <= 3:
        return UNKNOWN_DIM3
    if has_gap(given):
        given = (*before_gap(given), None, None, None)
    x, y, z = (*map(_whole, given), 1, 1)[:3]
    return x, y, z
