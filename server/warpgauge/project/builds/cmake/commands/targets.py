"""The commands that make targets and give them, or a whole directory, sources and flags."""

from __future__ import annotations

import re
from functools import partial

from warpgauge.project.builds.cmake.language.memory import Store
from warpgauge.project.builds.cmake.language.state import Handler, State
from warpgauge.project.builds.cmake.language.text import (
    ANYTHING,
    Unreadable,
    absolute,
    is_off,
    is_open,
    items,
    sections,
)

# Each starts from the variable of the same name after CMAKE_.
_FROM_VARIABLES = """CUDA_ARCHITECTURES CUDA_STANDARD CUDA_STANDARD_REQUIRED CUDA_EXTENSIONS CXX_STANDARD
    CXX_STANDARD_REQUIRED CXX_EXTENSIONS CUDA_SEPARABLE_COMPILATION POSITION_INDEPENDENT_CODE
    CUDA_VISIBILITY_PRESET INTERPROCEDURAL_OPTIMIZATION INTERPROCEDURAL_OPTIMIZATION_RELEASE
    INTERPROCEDURAL_OPTIMIZATION_DEBUG INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO
    INTERPROCEDURAL_OPTIMIZATION_MINSIZEREL NO_SYSTEM_FROM_IMPORTED UNITY_BUILD ENABLE_EXPORTS""".split()
_KINDS = ("STATIC", "SHARED", "MODULE", "OBJECT", "INTERFACE", "UNKNOWN")
_FLAGS = (*_KINDS, "IMPORTED", "GLOBAL", "EXCLUDE_FROM_ALL", "WIN32", "MACOSX_BUNDLE")
_SCOPES = {
    "PRIVATE": ("",),
    "PUBLIC": ("", "INTERFACE_"),
    "INTERFACE": ("INTERFACE_",),
    "LINK_PRIVATE": ("",),
    "LINK_PUBLIC": ("", "INTERFACE_"),
    "LINK_INTERFACE_LIBRARIES": ("INTERFACE_",),
}


def add_target(state: State, words: list[str], is_library: bool) -> None:
    name, *rest = words
    memory, target, directory = state.memory, state.properties_of(name), state.directory
    if rest[:1] == ["ALIAS"]:
        memory.write(target, "TYPE", "ALIAS")
        memory.write(target, "ALIASED_TARGET", rest[1])
        return
    kind = next((word for word in rest if word in _KINDS), None)
    kind = kind or ("STATIC" if is_off(state.get("BUILD_SHARED_LIBS")) else "SHARED")
    memory.write(target, "TYPE", f"{kind}_LIBRARY" if is_library else "EXECUTABLE")
    memory.write(target, "NAME", name)
    memory.write(target, "directory index", str(state.directories.index(directory)))
    if "IMPORTED" in rest:
        memory.write(target, "IMPORTED", "TRUE")
        return
    memory.write(target, "SOURCES", ";".join(word for word in rest if word not in _FLAGS))
    memory.write(target, "SOURCE_DIR", directory.source)
    memory.write(target, "BINARY_DIR", directory.binary)
    if "EXCLUDE_FROM_ALL" in rest or memory.read(directory.properties, "EXCLUDE_FROM_ALL"):
        memory.write(target, "EXCLUDE_FROM_ALL", "TRUE")
    if memory.read(directory.properties, "SYSTEM"):
        memory.write(target, "SYSTEM", "TRUE")
    if is_library and kind == "INTERFACE":
        return
    if target not in directory.targets:
        directory.targets.append(target)
    for key in _FROM_VARIABLES:
        memory.reads = []
        if (text := state.get(f"CMAKE_{key}")) is not None:
            memory.write(target, key, text)
    for key in ("INCLUDE_DIRECTORIES", "COMPILE_OPTIONS", "LINK_LIBRARIES", "system folders"):
        memory.reads = []
        if (text := memory.read(directory.properties, key)) is not None:
            memory.write(target, key, text)
    if linked := memory.read(directory.properties, "LINK_LIBRARIES"):
        memory.write(target, "INTERFACE_LINK_LIBRARIES", linked)
    if is_library and kind in ("SHARED", "MODULE"):
        memory.write(target, "POSITION_INDEPENDENT_CODE", "ON")
    for policy in ("CMP0069", "CMP0128"):
        memory.write(target, f"policy {policy}", str(state.is_new(policy)))


def imported(state: State, name: str, **properties: str) -> Store:
    add_target(state, [name, "INTERFACE", "IMPORTED"], True)
    for key, text in properties.items():
        state.memory.write(state.targets[name], f"INTERFACE_{key}", text)
    return state.targets[name]


def _folders(state: State, words: list[str]) -> list[str]:
    """What follows the start of a generator expression is left as it is."""
    found, depth = [], 0
    for item in (item for word in words for item in items(word)):
        found.append(item if depth else state.path(item) if "$<" not in item else _joined(state, item))
        depth = max(0, depth + item.count("$<") - item.count(">"))
    return found


def _joined(state: State, item: str) -> str:
    return item if item.startswith(("$<", "/")) else f"{state.directory.source}/{item}"


def _target_command(key: str, state: State, words: list[str]) -> None:
    name, *rest = words
    if is_open(name) or (key == "SOURCES" and "FILE_SET" in rest and "HEADERS" not in rest):
        raise Unreadable
    target = state.properties_of(name)
    runs: list[tuple[str, list[str]]] = [("PUBLIC" if key == "LINK_LIBRARIES" else "", [])]
    for word in rest:
        if word in _SCOPES:
            runs.append((word, []))
        else:
            runs[-1][1].append(word)
    in_front = "BEFORE" in runs[0][1]
    for scope, values in runs:
        own = key
        if key == "SOURCES" and "FILE_SET" in values:
            own, values = "INCLUDE_DIRECTORIES", sections(values, "BASE_DIRS FILES").get("BASE_DIRS", ["."])
        if own == "INCLUDE_DIRECTORIES" or (own == "SOURCES" and state.is_new("CMP0076")):
            values = _folders(state, values)
        elif own == "COMPILE_DEFINITIONS":
            values = [value.removeprefix("-D") for value in values]
        elif own == "LINK_LIBRARIES":
            values = _for_configurations(values)
        text = ";".join(filter(None, values))
        for prefix in _SCOPES.get(scope, ()):
            state.memory.append(target, prefix + own, text, in_front=in_front)
            if "SYSTEM" in runs[0][1]:
                state.memory.append(
                    target, "INTERFACE_SYSTEM_INCLUDE_DIRECTORIES" if prefix else "system folders", text
                )


def _for_configurations(words: list[str]) -> list[str]:
    forms = {"debug": "$<$<CONFIG:Debug>:{}>", "optimized": "$<$<NOT:$<CONFIG:Debug>>:{}>", "general": "{}"}
    pairs = zip(["", *words], words, strict=False)
    return [forms.get(before, "{}").format(word) for before, word in pairs if word not in forms]


def include_directories(state: State, words: list[str]) -> None:
    text = ";".join(_folders(state, [word for word in words if word not in ("AFTER", "BEFORE", "SYSTEM")]))
    in_front = "BEFORE" in words or (
        "AFTER" not in words and not is_off(state.get("CMAKE_INCLUDE_DIRECTORIES_BEFORE"))
    )
    if in_front:
        text = ";".join(reversed(items(text))) if "$<" not in text else text
    for store in (state.directory.properties, *state.directory.targets):
        state.memory.append(store, "INCLUDE_DIRECTORIES", text, in_front=in_front)
        if "SYSTEM" in words:
            state.memory.append(store, "system folders", text)


def _add_definitions(state: State, words: list[str]) -> None:
    for word in words:
        if re.fullmatch(r"[-/]D[A-Za-z_]\w*(=.*)?", word, re.ASCII):
            state.memory.append(state.directory.properties, "COMPILE_DEFINITIONS", word[2:])
        elif word.removeprefix("-D").startswith(ANYTHING):
            state.memory.append(state.directory.properties, "COMPILE_DEFINITIONS", ANYTHING)
        else:
            state.memory.append(state.directory.properties, "DEFINITIONS", word, " ")


def _remove_definitions(state: State, words: list[str]) -> None:
    memory, store = state.memory, state.directory.properties
    macros, flags = (
        items(memory.read(store, "COMPILE_DEFINITIONS")),
        (memory.read(store, "DEFINITIONS") or "").split(" "),
    )
    memory.write(store, "COMPILE_DEFINITIONS", ";".join(each for each in macros if f"-D{each}" not in words))
    memory.write(store, "DEFINITIONS", " ".join(each for each in flags if each not in words))


def _directory_command(key: str, state: State, words: list[str]) -> None:
    if key == "COMPILE_DEFINITIONS":
        words = [word.removeprefix("-D") for word in words]
    state.memory.append(state.directory.properties, key, ";".join(_for_configurations(words)))


def _custom_command(state: State, words: list[str]) -> None:
    """A rule that calls nvcc itself is kept as a target of its own."""
    keywords = """OUTPUT MAIN_DEPENDENCY DEPENDS BYPRODUCTS IMPLICIT_DEPENDS WORKING_DIRECTORY COMMENT DEPFILE
        VERBATIM APPEND USES_TERMINAL COMMAND_EXPAND_LISTS SOURCES JOB_POOL""".split()
    folder = sections(words, keywords).get("WORKING_DIRECTORY", ["."])[0]
    starts = [at for at, word in enumerate(words) if word == "COMMAND"]
    for number, start in enumerate(starts):
        line = [word for word in sections(words[start + 1 :], [*keywords, "COMMAND"])[""] if word != "ARGS"]
        if line and re.search(r"(?:^|/)nvcc$", line[0]):
            rule = state.properties_of(f"rule {state.command.location} {number} {words[:2]}")
            properties = {
                "TYPE": "RULE",
                "directory index": str(state.directories.index(state.directory)),
                "SOURCE_DIR": absolute(folder, state.directory.binary),
                "SOURCES": ";".join(word for word in line if word.endswith(".cu")),
                "command line": ";".join(line),
                "EXCLUDE_FROM_ALL": "TRUE",
            }
            for key, text in properties.items():
                state.memory.write(rule, key, text)
        elif any(word.endswith(".cu") for word in line):
            state.memory.append(state.globals, "used by rules", ";".join(line))
    if state.command.name == "add_custom_target":
        state.memory.write(state.properties_of(words[0]), "TYPE", "UTILITY")


def _extension_module(state: State, words: list[str]) -> None:
    """What pybind11, nanobind and FindPython make. Their own flags depend on the version installed."""
    add_target(state, [words[0], "MODULE", *(word for word in words[1:] if not word.isupper())], True)
    state.leave_open(state.targets[words[0]], state.cause(f"the flags that `{state.command.name}` adds"))


COMMANDS: dict[str, Handler] = {
    "add_executable": partial(add_target, is_library=False),
    "add_library": partial(add_target, is_library=True),
    "include_directories": include_directories,
    "add_definitions": _add_definitions,
    "remove_definitions": _remove_definitions,
    "add_compile_definitions": partial(_directory_command, "COMPILE_DEFINITIONS"),
    "add_compile_options": partial(_directory_command, "COMPILE_OPTIONS"),
    "link_libraries": partial(_directory_command, "LINK_LIBRARIES"),
    "add_custom_command": _custom_command,
    "add_custom_target": _custom_command,
    **dict.fromkeys(
        ("pybind11_add_module", "nanobind_add_module", "python_add_library", "python3_add_library"),
        _extension_module,
    ),
    **{
        f"target_{key.lower()}": partial(_target_command, key)
        for key in """SOURCES INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES
        LINK_LIBRARIES""".split()
    },
}
