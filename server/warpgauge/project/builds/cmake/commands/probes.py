"""What scripts ask of the machine. The common questions are answered, and the rest are left in doubt."""

from __future__ import annotations

import os
import platform
import re
from functools import partial
from itertools import pairwise

from warpgauge.project.builds.cmake.language.state import Handler, State
from warpgauge.project.builds.cmake.language.text import ANYTHING, SOME_PATH, is_off, is_open, items, sections

_PROCESS = """COMMAND WORKING_DIRECTORY TIMEOUT RESULT_VARIABLE RESULTS_VARIABLE OUTPUT_VARIABLE
    ERROR_VARIABLE INPUT_FILE OUTPUT_FILE ERROR_FILE OUTPUT_QUIET ERROR_QUIET COMMAND_ECHO
    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_STRIP_TRAILING_WHITESPACE ENCODING ECHO_OUTPUT_VARIABLE
    ECHO_ERROR_VARIABLE COMMAND_ERROR_IS_FATAL"""
_FIND = """NAMES HINTS PATHS PATH_SUFFIXES DOC REQUIRED NO_CACHE NAMES_PER_DIR NO_DEFAULT_PATH NO_CMAKE_PATH
    NO_CMAKE_FIND_ROOT_PATH NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH NO_CMAKE_ENVIRONMENT_PATH"""
_PRINT = re.compile(r'printf\s*\(\s*"((?:[^"\\]|\\.)*)"\s*,([^;]*major[^;]*)\)\s*;')


def _capability(state: State) -> tuple[str, str]:
    number = re.sub(r"\D", "", state.machine.gpu_arch)
    return number[:-1], number[-1]


def _printed_by_gpu_query(state: State, path: str) -> str | None:
    """What a program prints whose one job is to print the GPU's compute capability."""
    source = "" if is_open(path) else state.text_of(state.path(path)) or ""
    prints = _PRINT.findall(source) if len(source) < 4000 and "cudaGetDeviceProperties" in source else []
    if len(prints) != 1 or "cout" in source or "__global__" in source:
        return None
    # Other output is taken to part several GPUs, or to report an error.
    if re.search(r"(?:major|minor)\s*[<>=]", source):
        return None
    major, minor = _capability(state)
    values = {
        "major": major,
        "minor": minor,
        "major*10+minor": major + minor,
        "10*major+minor": major + minor,
    }
    text = prints[0][0].replace("\\n", "\n")
    for argument in re.sub(r"\s|\w+(?:\.|->)", "", prints[0][1]).split(","):
        if argument not in values:
            return None
        text = re.sub("%[diu]", values[argument], text, count=1)
    return None if "%" in text else str(text)


def _answer(state: State, words: list[str]) -> str | None:
    program, line, machine = os.path.basename(words[0]), " ".join(words[1:]), state.machine
    major, minor = _capability(state)
    if program == "nvcc":
        release = machine.cuda_version.rpartition(".")[0]
        if line in ("--version", "-V"):
            tools = f"Cuda compilation tools, release {release}, V{machine.cuda_version}"
            return f"nvcc: NVIDIA (R) Cuda compiler driver\n{tools}\n"
        if line in ("--list-gpu-code", "-code-ls", "--list-gpu-arch", "-arch-ls"):
            listed = "".join(f"{arch}\n" for arch in machine.archs if arch[-1].isdigit())
            return listed.replace("sm_", "compute_") if "arch" in line else listed
        if "--run" in words and (sources := [word for word in words if word.endswith(".cu")]):
            return _printed_by_gpu_query(state, sources[0])
    if program == "nvidia-smi" and (
        found := re.fullmatch(r"--query-gpu=compute_cap --format=csv(,noheader)?(?:,nounits)?", line)
    ):
        return ("" if found[1] else "compute_cap\n") + f"{major}.{minor}\n"
    if program == "__nvcc_device_query":
        return major + minor
    if program == "uname" and line in ("", "-s", "-m"):
        return f"{platform.machine() if line == '-m' else platform.system()}\n"
    if program == "which" and line == "nvcc":
        return f"{machine.nvcc}\n"
    return None


def _execute_process(state: State, words: list[str]) -> None:
    given = sections(words, _PROCESS)
    line = given["COMMAND"]
    answer = _answer(state, line) if line and words.count("COMMAND") == 1 else None
    program = os.path.basename(line[0]) if line and not is_open(line[0]) else "a program"
    cause = state.cause(f"the output of `{program}`")
    for key, text in {"OUTPUT": answer or "", "ERROR": "", "RESULT": "0", "RESULTS": "0"}.items():
        for name in given.get(f"{key}_VARIABLE", [])[:1]:
            if answer is None:
                state.guess(name, text, cause)
            elif key != "ERROR" or name not in given.get("OUTPUT_VARIABLE", ()):
                state.set(name, text.rstrip() if "OUTPUT_STRIP_TRAILING_WHITESPACE" in given else text)


def _try(state: State, words: list[str], runs: bool) -> None:
    cause = state.cause(f"what `{state.command.name}` finds")
    sources = [word for word in words if word.endswith((".cu", ".cpp", ".c", ".cc"))]
    answer = _printed_by_gpu_query(state, sources[0]) if runs and sources else None
    outputs = {words[0]: "0", words[1]: "TRUE"} if runs else {words[0]: "TRUE"}
    for key, name in pairwise(words):
        if key.endswith("OUTPUT_VARIABLE"):
            outputs[name] = answer or "" if key.startswith("RUN_") else ""
    for name, text in outputs.items():
        if answer is None or not text:
            state.memory.write(state.cache, name, text, {cause: ("FALSE" if text == "TRUE" else ANYTHING,)})
        else:
            state.memory.write(state.cache, name, text)
        state.set(name, None)


def _check(state: State, words: list[str], at: int) -> None:
    name = words[at]
    if state.get(name) is None:
        state.memory.write(state.cache, name, "1", {state.cause(f"what `{state.command.name}` finds"): ("",)})


def _check_ipo(state: State, words: list[str]) -> None:
    for key, name in pairwise(words):
        if key in ("RESULT", "OUTPUT"):
            state.guess(name, "YES" if key == "RESULT" else "", state.cause("whether IPO is supported"), "NO")


def _find(state: State, words: list[str], kind: str) -> None:
    name, given = words[0], sections(words[1:], _FIND)
    if not is_off(state.get(name)):
        return
    names = given.get("NAMES") or given[""][:1]
    hints = [*given.get("HINTS", ()), *given.get("PATHS", ()), *given[""][1:]]
    hints = [
        folder
        for before, hint in zip(["", *hints], hints, strict=False)
        for folder in (os.environ.get(hint, "").split(":") if before == "ENV" else items(hint))
        if folder and folder != "ENV"
    ]
    usual = {
        "program": [],
        "library": ["/usr/lib", "/usr/lib64", f"/usr/lib/{platform.machine()}-linux-gnu", "/usr/local/lib"],
    }
    folders = [
        *hints,
        *([] if "NO_DEFAULT_PATH" in given else usual.get(kind, ["/usr/local/include", "/usr/include"])),
    ]
    forms = ["lib{}.so", "lib{}.a", "{}"] if kind == "library" else ["{}"]
    places = [
        (state.path(os.path.join(folder, suffix)), form.format(each))
        for each in names
        for folder in folders
        if not is_open(folder)
        for suffix in (*given.get("PATH_SUFFIXES", ()), "")
        for form in forms
    ]
    state.memory.spend(len(places) // 4)
    found = next((place for place in places if state.surroundings.is_file(os.path.join(*place))), None)
    path = found and (found[0] if kind == "path" else os.path.join(*found))
    if kind == "program":
        path = path or next(filter(None, map(state.surroundings.which, names)), None)
    cause, missing = state.cause(f"whether `{names[0]}` is installed"), f"{name}-NOTFOUND"
    if path or (kind == "program" and not any(map(is_open, hints))):
        state.memory.write(state.cache, name, path or missing)
    elif "REQUIRED" in given:
        state.memory.write(state.cache, name, SOME_PATH)
    else:  # CMake looks in more places
        state.memory.write(state.cache, name, missing, {cause: (SOME_PATH,)})
    state.set(name, None)


def _machine_fact(state: State, words: list[str]) -> None:
    state.guess(words[words[0] == "RESULT"], "1", state.cause(f"what `{state.command.name}` finds"))


_CHECKS = {
    1: """c_compiler_flag cxx_compiler_flag cuda_compiler_flag include_file include_files include_file_cxx
        function_exists variable_exists c_source_compiles cxx_source_compiles c_source_runs
        cxx_source_runs""",
    2: "compiler_flag linker_flag symbol_exists cxx_symbol_exists source_compiles source_runs",
    3: "library_exists struct_has_member",
}
COMMANDS: dict[str, Handler] = {
    "execute_process": _execute_process,
    "try_run": partial(_try, runs=True),
    "try_compile": partial(_try, runs=False),
    "check_ipo_supported": _check_ipo,
    **{f"check_{name}": partial(_check, at=at) for at, names in _CHECKS.items() for name in names.split()},
    **{f"find_{kind}": partial(_find, kind=kind) for kind in ("program", "library", "path", "file")},
    **dict.fromkeys(
        ("cmake_host_system_information", "processorcount", "site_name", "test_big_endian"), _machine_fact
    ),
}
