"""setuptools and `torch.utils.cpp_extension`, as classes that a script's own may derive from."""

from __future__ import annotations

import ast
import os
import re
from typing import Any

from warpgauge.project.builds.commands import Unknown
from warpgauge.project.builds.setup_py.language.run import Run, looked_up, spread_in
from warpgauge.project.builds.setup_py.language.values import (
    Builtin,
    Class,
    External,
    Function,
    Instance,
    Opaque,
    Place,
    constant,
    lenient,
)
from warpgauge.project.builds.setup_py.library.nvcc_command import arch_flags, record_commands
from warpgauge.project.builds.setup_py.library.pytorch import CPP_EXTENSION, include_paths

_LISTS = """include_dirs define_macros undef_macros library_dirs libraries runtime_library_dirs extra_objects
    extra_compile_args extra_link_args export_symbols swig_opts depends""".split()
_COMPILE = "<compiler>.compile"
_COMPILE_ARGUMENTS = {
    "macros": "define_macros",
    "include_dirs": "include_dirs",
    "extra_postargs": "extra_compile_args",
}
_SETS_FLAGS = re.compile(r"extra_compile_args|define_macros|undef_macros|TORCH_CUDA_ARCH_LIST|NVCC_\w*FLAGS")
_CONFIGURED = re.compile(
    r"^\[(?:tool\.distutils\.)?build[_-]ext\][^[]*?^(define|undef|include.dirs)\b", re.MULTILINE
)


def _start_extension(run: Run, own: Instance, /, name: Any, sources: Any, *values: Any, **named: Any) -> None:
    given = dict(zip(_LISTS, values, strict=False)) | named
    own.names |= {"name": name, "sources": run.items(sources), "py_limited_api": False, **given}
    for each in _LISTS:
        if given.get(each) in (None, [], {}, ()):
            own.names[each] = []
    own.names["<place>"] = run.place


_EXTENSION = Class("Extension", names={"__init__": lenient(_start_extension)})


def _torch_extension(device: str) -> Builtin:
    def make(run: Run, /, *values: Any, **named: Any) -> Any:
        folders = named.get("include_dirs", [])
        folders = folders if isinstance(folders, list) else run.items(folders)
        folders += include_paths(run, device)  # in place, as PyTorch does
        return run.call(_EXTENSION, *values, **(named | {"include_dirs": folders}))

    return lenient(make)


def _start_command(run: Run, own: Instance, /, distribution: Any = None, **named: Any) -> None:
    own.names |= {"distribution": distribution, "use_ninja": named.get("use_ninja", True)}
    run.call(run.attribute(own, "initialize_options"))


def _initialize(run: Run, own: Instance) -> None:
    own.names |= dict.fromkeys(("define", "undef", "debug", "parallel", "include_dirs"))
    own.names["compiler"] = External(run.place, name="<compiler>", is_module=True)


def _finalize(run: Run, own: Instance) -> None:
    distribution = own.names["distribution"]
    own.names["extensions"] = run.attribute(distribution, "ext_modules")
    folders = own.names["include_dirs"] or run.attribute(distribution, "include_dirs") or []
    folders = folders.split(os.pathsep) if isinstance(folders, str) else run.items(folders)
    own.names["include_dirs"] = [*folders, *run.world.installed.python_headers]


def _build_all(run: Run, own: Instance) -> None:
    for extension in run.items(own.names["extensions"] or []):
        if isinstance(extension, Instance):
            run.call(run.attribute(own, "build_extension"), extension)
        else:
            _may_build_more(run, extension.place if isinstance(extension, Opaque) else run.place)


def _may_build_more(run: Run, place: Place) -> None:
    run.outcome.obstacle = Unknown(place.location, f"takes extensions from {place.quoted}")


def _build_all_with_torch(run: Run, own: Instance) -> None:
    own.names["<torch>"] = True
    if own.names["use_ninja"] is not False:
        run.externals.pop(_COMPILE, None)  # PyTorch puts its own in that place
    _build_all(run, own)


def _build_one(run: Run, own: Instance, ext: Any) -> None:
    if not isinstance(ext, Instance) or "<place>" not in ext.names:
        _may_build_more(run, run.place)
        return
    if spread_in(own.names) or own.names["define"] or own.names["undef"]:
        run.doubt("changes the build's options in {}", own.of.place if own.of else None)
    run.building = ext.names, own.names
    given = {name: ext.names[field] for name, field in _COMPILE_ARGUMENTS.items()}
    compile_sources = run.attribute(own.names["compiler"], "compile")
    if not isinstance(compile_sources, Function | Builtin):
        run.doubt("replaces the compiler in {}", own.of.place if own.of else None)
        compile_sources = TABLE[_COMPILE]
    run.call(
        compile_sources, ext.names["sources"], output_dir=Opaque(run.place), debug=None, depends=[], **given
    )


def _compile(run: Run, sources: Any, output_dir: Any = None, **named: Any) -> Opaque:
    """The compiler's own method, which a script may wrap."""
    if not run.building or named.get("extra_preargs"):
        run.doubt("calls the compiler itself, in {}")
    if run.building:
        extension, builder = run.building
        given = {field: named.get(name) or [] for name, field in _COMPILE_ARGUMENTS.items()}
        record_commands(run, extension | given | {"sources": sources}, builder)
    return Opaque(run.place)


def _with_options(run: Run, base: Class, /, **options: Any) -> Class:
    def start(run: Run, own: Instance, /, *values: Any, **named: Any) -> None:
        run.call(run.attribute(base, "__init__"), own, *values, **(named | options))

    return Class(base.name, [base], {"__init__": lenient(start)}, base.place)


_BUILD_EXT = Class(
    "build_ext",
    names={
        "__init__": lenient(_start_command),
        "initialize_options": lenient(_initialize),
        "finalize_options": lenient(_finalize),
        "run": lenient(lambda run, own: run.call(run.attribute(own, "build_extensions"))),
        "build_extensions": lenient(_build_all),
        "build_extension": lenient(_build_one),
        "check_extensions_list": constant(None),
    },
)
_BUILD_EXTENSION = Class(
    "BuildExtension",
    [_BUILD_EXT],
    {"build_extensions": lenient(_build_all_with_torch), "with_options": lenient(_with_options)},
)


def _setup(run: Run, /, **named: Any) -> None:
    place, commands = run.place, named.get("cmdclass") or {}
    run.outcome.is_set_up = True
    _check_other_settings(run, named, commands)
    builder = commands.get("build_ext", _BUILD_EXT) if isinstance(commands, dict) else commands
    lineage = builder.lineage() if isinstance(builder, Class) else [builder]
    if _BUILD_EXT not in lineage or not all(isinstance(each, Class) for each in lineage):
        run.doubt("builds with a command that is not known, in {}", getattr(builder, "place", None))
        builder = _BUILD_EXTENSION
    for each in lineage:
        if (
            isinstance(each, Class)
            and each.place
            and any(name.startswith(("_add_", "_define_")) for name in each.names if isinstance(name, str))
        ):
            run.doubt("replaces a part of PyTorch's build in {}", each.place)
    if named.get("ext_modules"):
        command = run.call(builder, Instance({"include_dirs": None, **named}, is_partial=True))
        run.call(run.attribute(command, "finalize_options"))
        run.call(run.attribute(command, "run"))
        if not run.outcome.commands and not run.outcome.obstacle and builder.place:
            run.outcome.obstacle = Unknown(place.location, f"builds in its own way, with `{builder.name}`")


def _check_other_settings(run: Run, named: dict[str, Any], commands: Any) -> None:
    options = named.get("options", {})
    if "distclass" in named and _sets_flags(named["distclass"]):
        run.doubt("may change flags in its `distclass`")
    if not isinstance(options, dict) or looked_up(options, "build_ext", None):
        run.doubt("gives `build_ext` options of its own")
    if isinstance(commands, dict):
        if spread := spread_in(commands):
            run.doubt("takes its commands from {}", spread.place)
        for name, command in commands.items():
            if name != "build_ext" and _sets_flags(command):
                run.doubt("may change flags in {}", command.place)
    for name in ("setup.cfg", "pyproject.toml"):
        if _CONFIGURED.search(run.world.text(os.path.join(run.folder, name)) or ""):
            run.doubt(f"takes options for `build_ext` from {name}")


def _sets_flags(command: Any) -> bool:
    if not isinstance(command, Class):
        return False
    own = [each for base in command.lineage() if isinstance(base, Class) for each in base.names.values()]
    words = (
        getattr(node, "attr", None) or getattr(node, "value", None)
        for each in own
        if isinstance(each, Function)
        for node in ast.walk(each.node)
    )
    return any(isinstance(word, str) and _SETS_FLAGS.fullmatch(word) for word in words)


TABLE: dict[str, Any] = {
    **dict.fromkeys(("setuptools.setup", "distutils.core.setup"), lenient(_setup)),
    **{
        f"{name}.Extension": _EXTENSION
        for name in ("setuptools", "setuptools.extension", "distutils.core", "distutils.extension")
    },
    **{f"{name}.command.build_ext.build_ext": _BUILD_EXT for name in ("setuptools", "distutils")},
    f"{CPP_EXTENSION}.BuildExtension": _BUILD_EXTENSION,
    f"{CPP_EXTENSION}.CUDAExtension": _torch_extension("cuda"),
    f"{CPP_EXTENSION}.CppExtension": _torch_extension("cpu"),
    f"{CPP_EXTENSION}._get_cuda_arch_flags": Builtin(arch_flags),
    _COMPILE: lenient(_compile),
    "<compiler>.compiler_type": "unix",
}
