"""The old FindCUDA module, which calls nvcc through rules of its own."""

from __future__ import annotations

import re
from functools import partial

from warpgauge.project.builds.cmake.commands.properties import source_prefix
from warpgauge.project.builds.cmake.commands.targets import add_target, include_directories
from warpgauge.project.builds.cmake.language.state import Handler, State
from warpgauge.project.builds.cmake.language.text import (
    SOME_PATH,
    Unreadable,
    is_off,
    items,
    sections,
    version,
)

_CMAKE_OPTIONS = ("WIN32", "MACOSX_BUNDLE", "EXCLUDE_FROM_ALL", "STATIC", "SHARED", "MODULE")
_CONFIGURATIONS = ("DEBUG", "RELEASE", "MINSIZEREL", "RELWITHDEBINFO")
_NAMED = {
    "Maxwell": ["5.0", "5.2"],
    "Pascal": ["6.0", "6.1"],
    "Volta": ["7.0"],
    "Turing": ["7.5"],
    "Ampere": ["8.0"],
}


def find(state: State, _: list[str]) -> None:
    home, (major, minor) = state.machine.cuda_home, version(state.machine.cuda_version)[:2]
    state.set_all({"CUDA_VERSION_MAJOR": str(major), "CUDA_VERSION_MINOR": str(minor), "CUDA_FOUND": "TRUE"})
    state.set_all(dict.fromkeys(("CUDA_VERSION", "CUDA_VERSION_STRING"), f"{major}.{minor}"))
    state.set_all(dict.fromkeys(("CUDA_INCLUDE_DIRS", "CUDA_TOOLKIT_INCLUDE"), f"{home}/include"))
    for name in ("CUDART", "CUDA", "cudart_static", "cudadevrt", "curand", "cusparse", "cusolver", "cublas"):
        state.set_default(f"CUDA_{name}_LIBRARY", f"{home}/lib64/lib{name.lower()}.so")
    for name in ("", "CUBLAS_", "CUFFT_"):
        state.set(f"CUDA_{name}LIBRARIES", f"{home}/lib64/lib{name.lower()[:-1] or 'cudart'}.so")
    defaults = {
        "CUDA_TOOLKIT_ROOT_DIR": home,
        "CUDA_NVCC_EXECUTABLE": state.machine.nvcc,
        "CUDA_HOST_COMPILER": state.memory.read(state.environment, "CUDAHOSTCXX") or "",
        "CUDA_PROPAGATE_HOST_FLAGS": "ON",
        "CUDA_SEPARABLE_COMPILATION": "OFF",
        "CUDA_NVCC_FLAGS": "",
    }
    for name, text in defaults.items():
        is_option = text in ("ON", "OFF")
        if state.memory.read(state.cache, name) is None:
            state.memory.write(state.cache, name, text)
            if name != "CUDA_NVCC_FLAGS" and not state.is_new("CMP0077" if is_option else "CMP0126"):
                state.set(name, None)


def arch_flags(state: State, names: list[str], newest: str | None = "8.6") -> list[str]:
    """CMake's module knows no GPU after 8.6, and gives later ones that one's PTX."""
    if names == ["Auto"]:
        number = re.sub(r"\D", "", state.machine.gpu_arch)
        names = [f"{number[:-1]}.{number[-1]}"]
        if newest and version(names[0]) >= version("9.0"):
            names = [f"{newest}+PTX"]
    elif names == ["Common"] and newest:
        names = "5.3 6.0 6.1 7.0 7.5 8.0 8.6 8.6+PTX".split()
    real: dict[str, None] = {}
    virtual: dict[str, None] = {}
    for name in names:
        plain = name.removesuffix("+PTX")
        if not re.fullmatch(r"\d+\.\d[af]?", plain) and not (newest and plain in _NAMED):
            raise Unreadable
        numbers = [each.replace(".", "") for each in _NAMED.get(plain, [plain])]
        real |= dict.fromkeys(numbers)
        virtual |= dict.fromkeys(numbers[-1:] if plain != name else ())
    codes = [*(f"compute_{n},code=sm_{n}" for n in real), *(f"compute_{n},code=compute_{n}" for n in virtual)]
    return [word for code in codes for word in ("-gencode", f"arch={code}")]


def _select_flags(state: State, words: list[str]) -> None:
    flags = arch_flags(state, re.findall(r"[^;\s]+", " ".join(words[1:])) or ["Auto"])
    state.set(words[0], ";".join(flags))
    state.set(f"{words[0]}_readable", " ".join(flag.rpartition("=")[2] for flag in flags[1::2]))


def _detect_gpus(state: State, words: list[str]) -> None:
    number = re.sub(r"\D", "", state.machine.gpu_arch)
    state.set(words[0], " 8.6+PTX" if int(number) >= 90 else f" {number[:-1]}.{number[-1]}")


def _wrap(state: State, target: str, words: list[str], is_object: bool = True) -> list[str]:
    """Makes the rule for these sources, with the flags as they are now. Returns the other words."""
    memory, given = state.memory, sections(words, "OPTIONS")
    directory = state.directory

    def is_cuda(word: str) -> bool:
        key = source_prefix(state.path(word)) + "CUDA_SOURCE_PROPERTY_FORMAT"
        return word.endswith(".cu") or bool(memory.read(directory.properties, key))

    sources = [item for word in given[""] for item in items(word) if is_cuda(item)]
    rule = state.properties_of(f"rule {state.command.location} {target} {words[:1]}")
    memory.write(rule, "SOURCES", ";".join(sources))
    kind = (state.get("CMAKE_BUILD_TYPE") or "Debug").upper()
    options = sections(
        [word for word in given.get("OPTIONS", ()) if word not in _CMAKE_OPTIONS], _CONFIGURATIONS
    )
    is_shared = bool({"SHARED", "MODULE"} & {*words}) and "STATIC" not in words
    host = ["-fPIC"] if is_shared else []
    if not is_off(state.get("CUDA_PROPAGATE_HOST_FLAGS")):
        host = [
            *(state.get("CMAKE_CXX_FLAGS") or "").split(),
            *host,
            *(state.get(f"CMAKE_CXX_FLAGS_{kind}") or "").split(),
        ]
    own = [*items(state.get("CUDA_NVCC_FLAGS")), *options[""]]
    # The module writes these into a script, where spaces part them.
    flags = " ".join(
        [*own, *items(state.get(f"CUDA_NVCC_FLAGS_{kind}")), *options.get(kind, ())] if is_object else own
    )
    first = ["-m64"]
    if (compiler := state.get("CUDA_HOST_COMPILER")) and not re.search("-ccbin|--compiler-bindir", flags):
        first += ["-ccbin", compiler]
    if "-std=c++11" in host:
        host = [flag for flag in host if flag != "-std=c++11"]
        first += [] if "-std=c++11" in flags else ["--std", "c++11"]
    first += [f"-D{target}_EXPORTS"] if is_shared and target else []
    first += ["-dc"] if is_object and not is_off(state.get("CUDA_SEPARABLE_COMPILATION")) else []
    properties = {
        "TYPE": "WRAPPED",
        "directory index": str(state.directories.index(directory)),
        "SOURCE_DIR": directory.source,
        "wrapped target": target,
        "first flags": ";".join(first),
        "host flags": ";".join(host if is_object else ()),
        "nvcc flags": flags,
        "nvcc folders": ";".join(
            [*items(state.get("CUDA_NVCC_INCLUDE_DIRS_USER")), *items(state.get("CUDA_INCLUDE_DIRS"))]
        ),
    }
    if not target:
        properties |= {
            key: memory.read(directory.properties, key) or ""
            for key in ("INCLUDE_DIRECTORIES", "COMPILE_DEFINITIONS")
        }
    for key, text in properties.items():
        memory.write(rule, key, text)
    return [item for word in given[""] for item in items(word) if item not in sources]


def _add(state: State, words: list[str], is_library: bool) -> None:
    name, *rest = words
    if (
        is_library
        and not {"STATIC", "SHARED", "MODULE"} & {*rest}
        and not is_off(state.get("BUILD_SHARED_LIBS"))
    ):
        rest.insert(0, "SHARED")
    include_directories(state, items(state.get("CUDA_INCLUDE_DIRS")))
    add_target(state, [name, *_wrap(state, name, rest)], is_library)


def _compile(state: State, words: list[str]) -> None:
    _wrap(state, "", words[1:], state.command.name == "cuda_compile")
    state.set(words[0], f"{state.directory.binary}/{words[0]}.o")


def _wrap_sources(state: State, words: list[str]) -> None:
    _wrap(state, "" if "PHONY" in words else words[0], words[3:], words[1] == "OBJ")
    state.set(words[2], f"{state.directory.binary}/{words[2]}.o")


COMMANDS: dict[str, Handler] = {
    "cuda_add_executable": partial(_add, is_library=False),
    "cuda_add_library": partial(_add, is_library=True),
    "cuda_wrap_srcs": _wrap_sources,
    "cuda_find_library_local_first": lambda state, words: state.set_default(words[0], SOME_PATH),
    "find_cuda_helper_libs": lambda state, words: state.set_default(f"CUDA_{words[0]}_LIBRARY", SOME_PATH),
    "cuda_include_directories": lambda state, words: state.append(
        "CUDA_NVCC_INCLUDE_DIRS_USER", ";".join(words)
    ),
    "cuda_select_nvcc_arch_flags": _select_flags,
    "cuda_detect_installed_gpus": _detect_gpus,
    **dict.fromkeys(
        ("cuda_compile", "cuda_compile_ptx", "cuda_compile_cubin", "cuda_compile_fatbin"), _compile
    ),
}
