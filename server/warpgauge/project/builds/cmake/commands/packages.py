"""`find_package`, for packages whose find module is not the project's own."""

from __future__ import annotations

import re

from warpgauge.project.builds.cmake.commands import find_cuda
from warpgauge.project.builds.cmake.commands.languages import enable_languages
from warpgauge.project.builds.cmake.commands.targets import imported
from warpgauge.project.builds.cmake.language.state import Handler, State
from warpgauge.project.builds.cmake.language.text import (
    ANYTHING,
    SOME_PATH,
    is_off,
    is_on,
    items,
    sections,
    version,
)

_KEYWORDS = """REQUIRED COMPONENTS OPTIONAL_COMPONENTS QUIET EXACT MODULE CONFIG NO_MODULE GLOBAL NAMES HINTS
    PATHS PATH_SUFFIXES NO_DEFAULT_PATH"""
_CUDA_LIBRARIES = """toolkit cudart cudart_static cuda_driver nvml nvrtc nvrtc_static nvtx3 cupti culibos
    cublas cublas_static cublasLt cublasLt_static cufft cufft_static cufftw curand curand_static cusolver
    cusolver_static cusparse cusparse_static nvjpeg nvJitLink nvfatbin nvptxcompiler_static OpenCL cuFile
    nppc nppial nppicc nppidei nppif nppig nppim nppist nppisu nppitc npps""".split()
# Finding one of these changes the flags of the directory, not only those of targets that link it.
_CHANGE_FLAGS = {"KOKKOS", "TRILINOS", "CAFFE2", "HPX", "ALPAKA", "AMREX", "DEAL.II"}
_TORCH_MACROS = "USE_DISTRIBUTED;USE_C10D_GLOO;USE_RPC;USE_TENSORPIPE;USE_C10D_NCCL"


def components(words: list[str]) -> list[str]:
    given = sections(words[1:], _KEYWORDS)
    return [word for key in ("REQUIRED", "COMPONENTS", "OPTIONAL_COMPONENTS") for word in given.get(key, ())]


def find_package(state: State, words: list[str]) -> None:
    name = words[0]
    wanted = words[1] if words[1:] and words[1][:1].isdigit() else "0"
    is_too_new = name in ("CUDA", "CUDAToolkit") and version(wanted) > version(state.machine.cuda_version)
    is_removed = name == "CUDA" and state.is_new("CMP0146")
    if is_on(state.get(f"CMAKE_DISABLE_FIND_PACKAGE_{name}")) or (
        (is_too_new or is_removed) and "REQUIRED" not in words
    ):
        state.set(f"{name}_FOUND", "FALSE")
    elif name in _KNOWN:
        state.set_all({f"{name}_FOUND": "TRUE", f"{name.upper()}_FOUND": "TRUE"})
        _KNOWN[name](state, words)
    else:
        _unknown(state, name, "REQUIRED" in words)


def _unknown(state: State, name: str, is_required: bool) -> None:
    cause = state.packages.setdefault(name.upper(), state.cause(f"the package {name}"))
    for found in {f"{name}_FOUND", f"{name.upper()}_FOUND"}:
        state.memory.write(state.scopes[-1], found, "TRUE", {} if is_required else {cause: ("FALSE",)})
    if name.upper() in _CHANGE_FLAGS:
        state.leave_open(state.directory.properties, cause)


def _toolkit(state: State, _: list[str]) -> None:
    machine = state.machine
    home, numbers = machine.cuda_home, machine.cuda_version.split(".")
    folders = [f"{home}/include", *filter(state.surroundings.is_folder, [f"{home}/include/cccl"])]
    facts = {
        "VERSION": machine.cuda_version,
        **dict(zip(("VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH"), numbers, strict=False)),
        "INCLUDE_DIRS": ";".join(folders),
        "BIN_DIR": f"{home}/bin",
        "LIBRARY_DIR": f"{home}/lib64",
        "NVCC_EXECUTABLE": machine.nvcc,
        **dict.fromkeys(("LIBRARY_ROOT", "TARGET_DIR", "ROOT_DIR"), home),
    }
    state.set_all({f"CUDAToolkit_{key}": text for key, text in facts.items()})
    for library in _CUDA_LIBRARIES:
        if not state.target(f"CUDA::{library}"):
            imported(state, f"CUDA::{library}", INCLUDE_DIRECTORIES=";".join(folders))
            state.set_default(f"CUDA_{library}_LIBRARY", f"{home}/lib64/lib{library}.so")


def _threads(state: State, _: list[str]) -> None:
    # Since glibc 2.34 threads need no flag.
    cause = state.cause("whether threads need `-pthread`")
    flag = "$<$<COMPILE_LANGUAGE:CUDA>:SHELL:-Xcompiler -pthread>"
    state.memory.write(imported(state, "Threads::Threads"), "INTERFACE_COMPILE_OPTIONS", "", {cause: (flag,)})
    state.set_all({"CMAKE_THREAD_LIBS_INIT": "", "CMAKE_USE_PTHREADS_INIT": "1"})


def _openmp(state: State, _: list[str]) -> None:
    for language in items(state.memory.read(state.globals, "ENABLED_LANGUAGES")):
        if language == "CUDA" and version(state.get("CMAKE_VERSION") or "") < version("3.31"):
            continue
        state.set_all({f"OpenMP_{language}_FOUND": "TRUE", f"OpenMP_{language}_FLAGS": "-fopenmp"})
        state.set(f"OpenMP_{language}_LIBRARIES", "gomp;pthread")
        state.guess(f"OpenMP_{language}_VERSION", "4.5", state.cause("OpenMP's version"), "5.2")
        imported(
            state, f"OpenMP::OpenMP_{language}", COMPILE_OPTIONS=f"$<$<COMPILE_LANGUAGE:{language}>:-fopenmp>"
        )


def _torch(state: State, words: list[str]) -> None:
    """What `Caffe2/public/cuda.cmake` does to the directory that finds it."""
    if "REQUIRED" not in words:
        state.leave_open(state.directory.properties, state.cause("whether PyTorch is installed"))
    find_cuda.find(state, words)
    enable_languages(state, ["CUDA"])
    _toolkit(state, words)
    if not state.get("CMAKE_CUDA_STANDARD"):
        state.set("CMAKE_CUDA_STANDARD", state.get("CMAKE_CXX_STANDARD"))
    state.set_all({"CMAKE_CUDA_STANDARD_REQUIRED": "ON", "CMAKE_CUDA_ARCHITECTURES": "OFF"})
    wanted = state.get("TORCH_CUDA_ARCH_LIST") or state.memory.read(state.environment, "TORCH_CUDA_ARCH_LIST")
    names = re.findall(r"[^;\s]+", wanted or "Auto")
    flags = ["-DONNX_NAMESPACE=onnx_c2", *find_cuda.arch_flags(state, names, newest=None)]
    state.append("CUDA_NVCC_FLAGS", ";".join([*flags, "--expt-relaxed-constexpr", "--expt-extended-lambda"]))
    state.append("CMAKE_CUDA_FLAGS", " ".join(items(state.get("CUDA_NVCC_FLAGS"))), " ")
    cause = state.packages.setdefault("TORCH", state.cause("PyTorch's installation"))
    target = imported(state, "torch", INCLUDE_DIRECTORIES=SOME_PATH)
    state.memory.write(target, "INTERFACE_COMPILE_DEFINITIONS", _TORCH_MACROS, {cause: ("",)})
    state.set("TORCH_LIBRARIES", "torch")
    state.guess("TORCH_CXX_FLAGS", "", cause, "-D_GLIBCXX_USE_CXX11_ABI=0")
    state.guess("TORCH_INSTALL_PREFIX", SOME_PATH, cause, "")


def _git(state: State, _: list[str]) -> None:
    program = state.surroundings.which("git")
    state.set("GIT_EXECUTABLE", program or "GIT_EXECUTABLE-NOTFOUND")
    state.set_all(dict.fromkeys(("Git_FOUND", "GIT_FOUND"), "TRUE" if program else "FALSE"))


def _pkg_check_modules(state: State, words: list[str]) -> None:
    _unknown(state, words[0], "REQUIRED" in words)
    state.packages.setdefault("PKGCONFIG", state.packages[words[0].upper()])
    for key in ("CFLAGS", "CFLAGS_OTHER"):
        state.guess(f"{words[0]}_{key}", "", state.packages[words[0].upper()], ANYTHING)


def _standard_arguments(state: State, words: list[str]) -> None:
    keywords = """REQUIRED_VARS VERSION_VAR FOUND_VAR FAIL_MESSAGE HANDLE_COMPONENTS CONFIG_MODE
        NAME_MISMATCHED REASON_FAILURE_MESSAGE HANDLE_VERSION_RANGE"""
    name, given = words[0], sections(words[1:], keywords)
    texts = [state.get(each) for each in given.get("REQUIRED_VARS", given[""][1:])]
    is_required = is_on(state.get(f"{name}_FIND_REQUIRED"))
    for found in (f"{name}_FOUND", f"{name.upper()}_FOUND"):
        if not is_required and any(map(is_off, texts)):
            state.set(found, "FALSE")
        elif not is_required and (
            ANYTHING in texts or given.keys() & {"HANDLE_COMPONENTS", "CONFIG_MODE", "VERSION_VAR"}
        ):
            state.guess(found, "TRUE", state.cause(f"the package {name}"), "FALSE")
        else:
            state.set(found, "TRUE")


def _fetch(state: State, words: list[str]) -> None:
    for name in words if state.command.name.endswith("available") else words[:1]:
        state.subprojects.append(cause := state.cause(f"`{name}`, which the build downloads"))
        for key in ("SOURCE_DIR", "BINARY_DIR"):
            state.guess(f"{name.lower()}_{key}", SOME_PATH, cause, f"{SOME_PATH}/.")
        state.set(f"{name.lower()}_POPULATED", "TRUE")


def _external_property(state: State, words: list[str]) -> None:
    for name in words[1:]:
        state.set(name, SOME_PATH)


_KNOWN: dict[str, Handler] = {
    "CUDAToolkit": _toolkit,
    "CUDA": find_cuda.find,
    "Threads": _threads,
    "OpenMP": _openmp,
    "Torch": _torch,
    "Git": _git,
}
COMMANDS: dict[str, Handler] = {
    "pkg_check_modules": _pkg_check_modules,
    "pkg_search_module": _pkg_check_modules,
    "find_package_handle_standard_args": _standard_arguments,
    "fetchcontent_makeavailable": _fetch,
    "fetchcontent_populate": _fetch,
    "externalproject_get_property": _external_property,
}
