"""What CMake sets by itself: at the start, for a project, and for each language."""

from __future__ import annotations

import os
import platform
import re

from warpgauge.project.builds.cmake.language.state import POLICY_VERSION, Handler, State
from warpgauge.project.builds.cmake.language.text import Unreadable, items, sections, version

_RECENT_CMAKE = "4.1"
_BUILD_TYPES = {
    "DEBUG": "-g",
    "RELEASE": "-O3 -DNDEBUG",
    "RELWITHDEBINFO": "-O2 -g -DNDEBUG",
    "MINSIZEREL": "-Os -DNDEBUG",
}
_VERSION_PARTS = ("MAJOR", "MINOR", "PATCH", "TWEAK")


def start(state: State) -> None:
    system = platform.system()
    state.set_all(
        {
            "CMAKE_SOURCE_DIR": state.directory.source,
            "CMAKE_HOME_DIRECTORY": state.directory.source,
            "CMAKE_BINARY_DIR": state.build_folder,
            "CMAKE_COMMAND": "cmake",
            "CMAKE_GENERATOR": os.environ.get("CMAKE_GENERATOR", "Unix Makefiles"),
            "CMAKE_HOST_SYSTEM_NAME": system,
            "CMAKE_FILES_DIRECTORY": "/CMakeFiles",
            **dict.fromkeys(("UNIX", "LINUX", "CMAKE_HOST_UNIX", "CMAKE_HOST_LINUX"), "1"),
        }
    )
    _set_cmake_version(state, _installed_cmake(state) or _RECENT_CMAKE)


def _installed_cmake(state: State) -> str | None:
    """Its version is in the name of its folder of modules."""
    if not (program := state.surroundings.which("cmake")):
        return None
    names = state.surroundings.names_in(
        os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(program))), "share")
    )
    return max(
        (name[6:] for name in names if re.fullmatch(r"cmake-\d+\.\d+", name)), key=version, default=None
    )


def _set_cmake_version(state: State, text: str) -> None:
    major, minor = version(text)[:2]
    state.set_all(
        {"CMAKE_MAJOR_VERSION": str(major), "CMAKE_MINOR_VERSION": str(minor), "CMAKE_PATCH_VERSION": "9"}
    )
    state.guess(
        "CMAKE_VERSION", f"{major}.{minor}.9", state.cause("CMake's exact version"), f"{major}.{minor}.0"
    )


def _set_policy_version(state: State, text: str) -> None:
    least, _, most = text.partition("...")
    # A project that needs a newer CMake than the one installed is built with a newer one.
    if version(least)[:2] > version(state.get("CMAKE_VERSION") or "")[:2]:
        _set_cmake_version(state, max(least, _RECENT_CMAKE, key=version))
    for name in [name for name in state.scopes[-1].values if name.startswith("policy CMP")]:
        state.set(name, None)
    running = ".".join(map(str, version(state.get("CMAKE_VERSION") or "")[:2]))
    state.set(POLICY_VERSION, min(most or least, running, key=version))


def _minimum_required(state: State, words: list[str]) -> None:
    _set_policy_version(state, words[1])
    state.set("CMAKE_MINIMUM_REQUIRED_VERSION", words[1].partition("...")[0])


def _policy(state: State, words: list[str]) -> None:
    if words[0] == "VERSION":
        _set_policy_version(state, words[1])
    elif words[0] == "SET":
        state.set(f"policy {words[1]}", words[2])
    elif words[0] == "GET":
        state.set(words[2], "NEW" if state.is_new(words[1]) else "")
    elif words[0] == "PUSH":
        names = [name for name in state.scopes[-1].values if name.startswith("policy ")]
        state.append("pushed policies", ",".join(f"{name}={state.get(name) or ''}" for name in names) + ",")
    else:
        *earlier, last = items(state.get("pushed policies"))
        saved = dict(pair.split("=") for pair in last.split(",") if pair)
        for name in [name for name in state.scopes[-1].values if name.startswith("policy ")]:
            state.set(name, saved.get(name) or None)
        state.set("pushed policies", ";".join(earlier))


def _project(state: State, words: list[str]) -> None:
    name, directory = words[0], state.directory
    given = sections(words[1:], "VERSION DESCRIPTION HOMEPAGE_URL LANGUAGES COMPAT_VERSION SPDX_LICENSE")
    facts = {"SOURCE_DIR": directory.source, "BINARY_DIR": directory.binary}
    facts["IS_TOP_LEVEL"] = "OFF" if directory.parent else "ON"
    for key, text in facts.items():
        state.memory.write(state.cache, f"{name}_{key}", text)
        state.set(f"PROJECT_{key}", text)
    described = {key: given[key][0] for key in ("VERSION", "DESCRIPTION", "HOMEPAGE_URL") if given.get(key)}
    numbers = described["VERSION"].split(".") if "VERSION" in described else []
    described |= {f"VERSION_{part}": number for part, number in zip(_VERSION_PARTS, numbers, strict=False)}
    for prefix in ("PROJECT", name, *([] if directory.parent else ["CMAKE_PROJECT"])):
        state.set_all({f"{prefix}_{key}": text for key, text in described.items()})
    state.set("PROJECT_NAME", name)
    if not directory.parent:
        state.memory.write(state.cache, "CMAKE_PROJECT_NAME", name)
    if state.get("CMAKE_SYSTEM_VERSION") is None:
        _describe_system(state)
    enable_languages(state, [*given[""], *given.get("LANGUAGES", ())] or ["C", "CXX"])


def _describe_system(state: State) -> None:
    for prefix in ("CMAKE_SYSTEM", "CMAKE_HOST_SYSTEM"):
        facts = {"NAME": platform.system(), "PROCESSOR": platform.machine(), "VERSION": platform.release()}
        state.set_all({f"{prefix}_{key}": text for key, text in facts.items()})
        state.set(prefix, f"{platform.system()}-{platform.release()}")
    state.set_all({"CMAKE_SIZEOF_VOID_P": "8", "CMAKE_DL_LIBS": "dl", "CMAKE_CROSSCOMPILING": "FALSE"})
    state.set_all({"CMAKE_SHARED_LIBRARY_SUFFIX": ".so", "CMAKE_STATIC_LIBRARY_SUFFIX": ".a"})
    state.set_all({"CMAKE_SHARED_LIBRARY_PREFIX": "lib", "CMAKE_STATIC_LIBRARY_PREFIX": "lib"})
    state.set_default("CMAKE_INSTALL_PREFIX", "/usr/local")
    for name in ("TOOLCHAIN_FILE", "USER_MAKE_RULES_OVERRIDE", "PROJECT_INCLUDE", "SYSROOT"):
        if state.get(f"CMAKE_{name}") or os.environ.get(f"CMAKE_{name}"):
            state.leave_open(state.directory.properties, state.cause(f"`CMAKE_{name}`"))


def _cached(state: State, name: str, text: str) -> None:
    """As `set(… CACHE …)`, which under the old policy drops a plain variable that was set before."""
    if state.memory.read(state.cache, name) is None:
        state.memory.write(state.cache, name, text)
        if not state.is_new("CMP0126"):
            state.set(name, None)


def enable_languages(state: State, words: list[str]) -> None:
    for language in words:
        if language not in ("C", "CXX", "CUDA") or state.get(f"CMAKE_{language}_COMPILER_LOADED"):
            continue
        prefix = f"CMAKE_{language}"
        state.memory.append(state.globals, "ENABLED_LANGUAGES", language)
        state.set(f"{prefix}_COMPILER_LOADED", "1")
        state.set_default("CMAKE_BUILD_TYPE", os.environ.get("CMAKE_BUILD_TYPE", ""))
        given = state.memory.read(state.environment, f"{language}FLAGS") or ""
        state.set_default(f"{prefix}_FLAGS", f"{given} {state.get(f'{prefix}_FLAGS_INIT') or ''}".strip())
        for kind, flags in _BUILD_TYPES.items():
            flags = flags.replace("-Os", "-O1") if language == "CUDA" else flags
            state.set_default(
                f"{prefix}_FLAGS_{kind}",
                f"{state.get(f'{prefix}_FLAGS_{kind}_INIT') or ''} {flags}".strip(),
            )
        if language == "CUDA":
            _enable_cuda(state)
        else:
            _enable_host(state, language)


def _host_compiler(state: State, language: str) -> tuple[str, str, int | None]:
    """Its path, its kind and, where the name of its file tells, its major version."""
    name = state.get(f"CMAKE_{language}_COMPILER") or os.environ.get("CC" if language == "C" else "CXX")
    name = name or ("cc" if language == "C" else "c++")
    path = state.surroundings.which(name) or name
    real = os.path.basename(os.path.realpath(path))
    major = re.search(r"-(\d+)$", real)
    return path, "Clang" if "clang" in real else "GNU", int(major[1]) if major else None


def _enable_host(state: State, language: str) -> None:
    path, kind, major = _host_compiler(state, language)
    state.set_all({f"CMAKE_{language}_COMPILER": path, f"CMAKE_{language}_COMPILER_ID": kind})
    if kind == "GNU":
        state.set("CMAKE_COMPILER_IS_GNUCC" if language == "C" else "CMAKE_COMPILER_IS_GNUCXX", "1")
    others = (f"{major}.1.0", f"{major}.9.0") if major else ("8.1.0", "15.9.0")
    cause = state.cause("the host compiler's version")
    state.guess(f"CMAKE_{language}_COMPILER_VERSION", f"{major or 12}.2.0", cause, *others)


def _enable_cuda(state: State) -> None:
    machine, environment = state.machine, state.environment
    numbers = [arch.removeprefix("sm_") for arch in machine.archs if arch[-1].isdigit()]
    major = [number for number in numbers if number.endswith("0") or number == numbers[0]]
    compiler = state.get("CMAKE_CUDA_COMPILER") or state.memory.read(environment, "CUDACXX") or ""
    if "clang" in compiler:
        state.leave_open(state.directory.properties, state.cause("Clang, which compiles its CUDA"))
    state.set_all(
        {
            "CMAKE_CUDA_COMPILER": machine.nvcc,
            "CMAKE_CUDA_COMPILER_ID": "NVIDIA",
            "CMAKE_CUDA_COMPILER_VERSION": machine.cuda_version,
            "CMAKE_CUDA_COMPILER_TOOLKIT_VERSION": machine.cuda_version,
            "CMAKE_CUDA_COMPILER_TOOLKIT_ROOT": machine.cuda_home,
            "CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES": f"{machine.cuda_home}/include",
            "CMAKE_CUDA_ARCHITECTURES_NATIVE": f"{machine.gpu_arch.removeprefix('sm_')}-real",
            "CMAKE_CUDA_ARCHITECTURES_ALL": "-real;".join(numbers),
            "CMAKE_CUDA_ARCHITECTURES_ALL_MAJOR": "-real;".join(major),
        }
    )
    host = state.memory.read(environment, "CUDAHOSTCXX") or state.get("CMAKE_CUDA_HOST_COMPILER") or ""
    state.set("CMAKE_CUDA_HOST_COMPILER", host)
    state.memory.write(state.globals, "host compiler", host)
    is_old = (_host_compiler(state, "CXX")[2] or 12) < 11
    state.memory.write(state.globals, "default standard", "14" if is_old else "17")
    if given := state.memory.read(environment, "CUDAARCHS"):
        _cached(state, "CMAKE_CUDA_ARCHITECTURES", given)
    if not state.get("CMAKE_CUDA_ARCHITECTURES") and state.is_new("CMP0104"):
        # CMake asks nvcc with the flags that are set by then.
        if re.search(r"-arch|-gencode|-gpu-arch|-generate-code", state.get("CMAKE_CUDA_FLAGS") or ""):
            state.leave_open(state.directory.properties, state.cause("the architecture that CMake detects"))
        _cached(state, "CMAKE_CUDA_ARCHITECTURES", machine.default_arch.removeprefix("sm_"))


def _check_language(state: State, words: list[str]) -> None:
    name = f"CMAKE_{words[0]}_COMPILER"
    if words[0] not in ("CUDA", "C", "CXX", "HIP"):
        raise Unreadable
    if state.get(name) is None:
        program = state.surroundings.which(
            {"CUDA": "nvcc", "C": "cc", "CXX": "c++", "HIP": "hipcc"}[words[0]]
        )
        state.memory.write(state.cache, name, program or "NOTFOUND")


COMMANDS: dict[str, Handler] = {
    "cmake_minimum_required": _minimum_required,
    "cmake_policy": _policy,
    "project": _project,
    "enable_language": enable_languages,
    "check_language": _check_language,
}
