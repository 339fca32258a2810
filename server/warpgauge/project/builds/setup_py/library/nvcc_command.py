"""The nvcc commands that PyTorch makes of one extension."""

from __future__ import annotations

import os
import re
from pathlib import PurePosixPath
from typing import Any

from warpgauge.project.builds.commands import BuildCommand, Unknown, Word
from warpgauge.project.builds.setup_py.bearing import unknown_flag
from warpgauge.project.builds.setup_py.language.operators import joined
from warpgauge.project.builds.setup_py.language.run import Run, looked_up, spread_in
from warpgauge.project.builds.setup_py.language.values import Opaque, Place, Spread, Text, written_at
from warpgauge.project.builds.setup_py.library.pytorch import AbsentFolder, common_flags, cuda_version
from warpgauge.project.builds.setup_py.library.system import capability

_ARCH = re.compile(r"(\d+)\.(\d[af]?)(\+PTX)?")
_NVCC_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH")
_OLDEST_LIMITED_API = "0x030A0000"


def arch_flags(run: Run, cflags: Any = None) -> list[Any]:
    texts = [each.prefix if isinstance(each, Opaque) else each for each in cflags or ()]
    if any("arch" in text and "TORCH_EXTENSION_NAME" not in text for text in texts):
        return []
    listed = looked_up(run.environment, "TORCH_CUDA_ARCH_LIST", None)
    unknown = [Spread(listed.place)] if isinstance(listed, Opaque) else []
    if unknown or not listed or listed == "native":
        # PyTorch goes no further than the newest architecture that it was built for.
        newest = (12, 0) if tuple(map(int, cuda_version(run).split("."))) >= (12, 8) else (9, 0)
        listed = "{}.{}+PTX".format(*min(capability(run.world.machine.gpu_arch), newest))
    archs = listed.replace(" ", ";")
    for name, numbers in run.world.installed.named_archs:
        archs = archs.replace(name, numbers)
    flags = set()
    for arch in archs.split(";"):
        if not (found := _ARCH.fullmatch(arch)):
            raise ValueError
        number = found[1] + found[2]
        flags |= {
            f"-gencode=arch=compute_{number},code={kind}_{number}"
            for kind in ("sm", "compute")[: 1 + bool(found[3])]
        }
    return [*(_from(listed, flag) for flag in sorted(flags)), *unknown]


def _from(source: Any, made: Any) -> Any:
    return written_at(made, source.origin) if isinstance(source, Text) and isinstance(made, str) else made


def record_commands(run: Run, extension: dict[Any, Any], builder: dict[Any, Any]) -> None:
    place: Place = extension["<place>"]
    sources = []
    for each in run.items(extension["sources"]):
        if not isinstance(each, str | PurePosixPath):
            where = each.place if isinstance(each, Opaque) else place
            run.outcome.obstacle = Unknown(where.location, f"takes sources from {where.quoted}")
        elif os.path.splitext(each)[1] in (".cu", ".cuh"):
            sources.append(os.path.join(run.folder, each))
    if not sources:
        return
    unknowns = list(run.outcome.doubts)
    before = _words(run, _preprocessor_flags(run, extension, builder), builder, place, unknowns)
    after = _words(run, _compiler_flags(run, extension, builder), builder, place, unknowns)
    if "<torch>" not in builder:
        unknowns.append(
            Unknown(place.location, "compiles CUDA in its own way, without PyTorch's `BuildExtension`")
        )
    for name in (*_NVCC_VARIABLES, "PYTORCH_NVCC"):
        if (value := run.environment.get(name)) != (None if name == "PYTORCH_NVCC" else os.environ.get(name)):
            origin = value.origin if isinstance(value, Text) else place.location
            unknowns.append(Unknown(origin, f"builds with `{name}` set", is_include_path="PATH" in name))
    notes = (
        ()
        if run.world.installed.torch_folder or "<torch>" not in builder
        else (f"PyTorch was not found, so its flags are those of {run.world.installed.torch_version}.",)
    )
    for source in sources:
        run.spend(2 + (len(before) + len(after)) // 20)
        words = (Word(run.world.machine.nvcc), *before, Word("-c"), Word(source), *after)
        command = BuildCommand(run.folder, words, tuple(unknowns), notes=notes)
        run.outcome.commands.setdefault(run.world.canonical(source), []).append(command)


def _prefixed(run: Run, flag: str, value: Any) -> Any:
    if isinstance(value, AbsentFolder):
        return AbsentFolder(value.place, flag)
    return _from(value, joined(run, [flag, _text(run, value)]))


def _text(run: Run, value: Any) -> Any:
    return value if isinstance(value, str | Opaque) else run.unknown_in(value) or str(value)


def _preprocessor_flags(run: Run, extension: dict[Any, Any], builder: dict[Any, Any]) -> list[Any]:
    flags = []
    for macro in run.items(extension["define_macros"]):
        name, *value = run.items(macro)
        if not value:
            flags.append(_prefixed(run, "-U", name))
        elif value[0] is None:
            flags.append(_prefixed(run, "-D", name))
        else:
            flags.append(_from(name, joined(run, ["-D", name, "=", _text(run, value[0])])))
    flags += [_prefixed(run, "-U", name) for name in run.items(extension["undef_macros"])]
    folders = [*run.items(extension["include_dirs"]), *run.items(builder["include_dirs"])]
    return flags + [_prefixed(run, "-I", folder) for folder in folders]


def _compiler_flags(run: Run, extension: dict[Any, Any], builder: dict[Any, Any]) -> list[Any]:
    given = extension["extra_compile_args"]
    if isinstance(given, dict):
        own = [*run.items(given.get("nvcc", [])), *filter(None, [spread_in(given)])]
    else:
        own = run.items(given)
    own = [each if isinstance(each, str | Opaque) else Opaque(extension["<place>"]) for each in own]
    own += filter(None, [spread_in(extension)])
    if "<torch>" not in builder:
        return own
    installed, name = run.world.installed, extension["name"]
    own.append("-DTORCH_API_INCLUDE_EXTENSION_H")
    if run.truth(extension["py_limited_api"]):
        own.append(f"-DPy_LIMITED_API={_OLDEST_LIMITED_API}")
    last = _from(name, name.rpartition(".")[2]) if isinstance(name, str) else name
    own.append(_prefixed(run, "-DTORCH_EXTENSION_NAME=", last))
    if installed.abi:
        own.append(f"-D_GLIBCXX_USE_CXX11_ABI={installed.abi}")
    flags = [*run.items(common_flags(run)), "--compiler-options", "-fPIC", *own, *arch_flags(run, own)]
    texts = [each.prefix if isinstance(each, Opaque) else each for each in flags]
    host = run.environment.get("CC")
    if host is not None and not any(text.startswith(("-ccbin", "--compiler-bindir")) for text in texts):
        flags += ["-ccbin", host]
    if not any(text.startswith("-std=") for text in texts):
        flags.append(f"-std={installed.standard}")
    return flags


def _words(
    run: Run, flags: list[Any], builder: dict[Any, Any], place: Place, unknowns: list[Unknown]
) -> list[Word]:
    uses_ninja = "<torch>" in builder and builder["use_ninja"] is not False
    words: list[Word] = []
    for flag in flags:
        if isinstance(flag, AbsentFolder):
            what = "needs PyTorch, which was not found"
            unknowns.append(Unknown(flag.place.location, what, is_include_path=True))
        elif isinstance(flag, Opaque):
            unknowns += unknown_flag(flag, words)
        else:
            origin = flag.origin if isinstance(flag, Text) else None
            text = str(flag)
            if uses_ninja and "$" in text:
                unknowns.append(Unknown(origin or place.location, f"leaves `{text}` for ninja to expand"))
            if text:
                words.append(Word(_as_ninja_finds(run, text) if uses_ninja else text, origin))
    return words


def _as_ninja_finds(run: Run, flag: str) -> str:
    """ninja runs in build/temp.*. A folder that is not found from there is meant for a build without it."""
    if not flag.startswith("-I.."):
        return flag
    folder = os.path.normpath(os.path.join(run.folder, "build", "temp", flag[2:]))
    return f"-I{folder}" if run.world.is_folder(folder) else flag
