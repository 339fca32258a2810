"""The commands that run other scripts."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from warpgauge.project.builds.cmake.commands import packages
from warpgauge.project.builds.cmake.language import modules
from warpgauge.project.builds.cmake.language.branching import Exit
from warpgauge.project.builds.cmake.language.interpreter import Interpreter
from warpgauge.project.builds.cmake.language.memory import UNDEFINED, Store, Value
from warpgauge.project.builds.cmake.language.state import UNREAD, Directory, State
from warpgauge.project.builds.cmake.language.syntax import Argument, BadSyntax, Command, parse
from warpgauge.project.builds.cmake.language.text import Unreadable, absolute, is_open, items

LISTS = "CMakeLists.txt"
_INHERITED = (
    *"COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES DEFINITIONS".split(),
    "system folders",
    UNREAD,
)


def run_directory(interpreter: Interpreter) -> Exit:
    state, directory = interpreter.state, interpreter.state.directory
    places = {"CMAKE_CURRENT_SOURCE_DIR": directory.source, "CMAKE_CURRENT_BINARY_DIR": directory.binary}
    directory.variables.values |= {name: Value(text) for name, text in places.items()}
    outcome = _run_file(interpreter, os.path.join(directory.source, LISTS))
    for call in directory.deferred:
        interpreter.execute(call)
    state.memory.spend(5)
    return outcome


def _run_file(interpreter: Interpreter, path: str, keeps_policies: bool = False) -> Exit:
    state, known = interpreter.state, len(interpreter.branching.early)
    text = state.text_of(path)
    if text is None or is_open(text):
        interpreter.unread(f"`{os.path.basename(path)}`, which is not there to read")
        return None
    state.memory.spend(len(text) // 500)
    try:
        commands = parse(path, text)
    except BadSyntax as error:
        state.command = Command("", [], path, error.location.line)
        interpreter.unread("text that is not valid CMake")
        return None
    scope, outer = state.scopes[-1], state.macro_arguments
    own = {"CMAKE_CURRENT_LIST_FILE": Value(path), "CMAKE_CURRENT_LIST_DIR": Value(os.path.dirname(path))}
    before = {name: scope.values.get(name, UNDEFINED) for name in own}
    policies = {name: value for name, value in scope.values.items() if name.startswith("policy ")}
    scope.values |= own
    state.macro_arguments = ()
    outcome = interpreter.run(commands)
    interpreter.branching.rejoin("return", known)
    state.macro_arguments = outer
    scope.values |= before
    if keeps_policies:
        for name in [name for name in scope.values if name.startswith("policy ")]:
            state.memory.put(scope, name, policies.get(name, UNDEFINED))
    return outcome if outcome == "error" else None


def _add_subdirectory(interpreter: Interpreter, words: list[str]) -> Exit:
    state, parent = interpreter.state, interpreter.state.directory
    source = state.path(words[0])
    if is_open(source) or state.text_of(os.path.join(source, LISTS)) is None:
        name = "a subdirectory" if is_open(source) else f"`{os.path.basename(source)}`"
        state.subprojects.append(state.cause(f"{name}, which is not there to read"))
        return None
    given = [word for word in words[1:] if word not in ("EXCLUDE_FROM_ALL", "SYSTEM")]
    binary = absolute(given[0] if given else os.path.relpath(source, parent.source), parent.binary)
    inherited = {name: value for name, value in parent.properties.values.items() if name in _INHERITED}
    for flag in ("EXCLUDE_FROM_ALL", "SYSTEM"):
        inherited[flag] = Value("ON") if flag in words else parent.properties.values.get(flag, UNDEFINED)
    state.directory = Directory(source, binary, Store(state.scopes[-1].values), Store(inherited), parent)
    state.directories.append(state.directory)
    state.scopes.append(state.directory.variables)
    outcome = run_directory(interpreter)
    state.scopes.pop()
    state.directory = parent
    return outcome


def _module(state: State, name: str) -> str | None:
    paths = (state.path(f"{folder}/{name}.cmake") for folder in items(state.get("CMAKE_MODULE_PATH")))
    return next((path for path in paths if not is_open(path) and state.surroundings.is_file(path)), None)


def _include(interpreter: Interpreter, words: list[str]) -> Exit:
    state, name = interpreter.state, words[0]
    path = None if name.startswith("/") else _module(state, name)
    if not path and modules.is_standard(name):
        interpreter.branching.apply(lambda state, _: modules.include(state, name), False)
        return None
    if not path and name.startswith("Find") and name.isalnum():
        return _find_package(interpreter, [name[4:]])
    path = path or state.path(name)
    if is_open(path):
        interpreter.unread("a script whose place is not known")
        return None
    is_there = state.text_of(path) is not None
    if "RESULT_VARIABLE" in words:
        state.set(words[words.index("RESULT_VARIABLE") + 1], path if is_there else "NOTFOUND")
    if "OPTIONAL" in words and not is_there:
        return None
    return _run_file(interpreter, path, "NO_POLICY_SCOPE" not in words)


def _include_guard(interpreter: Interpreter, words: list[str]) -> Exit:
    state = interpreter.state
    store = state.globals if words == ["GLOBAL"] else state.directory.variables if words else state.scopes[-1]
    key = f"included {state.command.path}"
    if state.memory.read(store, key):
        return "return"
    state.memory.write(store, key, "1")
    return None


def _find_package(interpreter: Interpreter, words: list[str]) -> Exit:
    state, name = interpreter.state, words[0]
    path = None if {"CONFIG", "NO_MODULE"} & {*words} else _module(state, f"Find{name}")
    if not path or path == state.command.path:
        if not interpreter.branching.apply(lambda state, _: packages.find_package(state, words), False):
            raise Unreadable
        return None
    state.set(f"{name}_FIND_REQUIRED", "1" if "REQUIRED" in words else None)
    state.set(f"{name}_FIND_COMPONENTS", ";".join(packages.components(words)))
    state.set("CMAKE_FIND_PACKAGE_NAME", name)
    return _run_file(interpreter, path, True)


def _cmake_language(interpreter: Interpreter, words: list[str]) -> Exit:
    state, at = interpreter.state, interpreter.state.command
    if words[0] == "GET_MESSAGE_LOG_LEVEL":
        state.set(words[1], "STATUS")
        return None
    if words[:2] == ["EVAL", "CODE"] and not is_open(code := " ".join(words[2:])):
        try:
            return interpreter.run(parse(at.path, "\n" * (at.line - 1) + code))
        except BadSyntax as error:
            raise Unreadable from error
    name, *rest = words[words.index("CALL") + 1 :]
    call = Command(name.lower(), [Argument(word, "bracket", at.line) for word in rest], at.path, at.line)
    if words[0] == "CALL":
        return interpreter.execute(call)
    if words[:2] != ["DEFER", "CALL"] or interpreter.branching.depth:
        raise Unreadable
    state.directory.deferred.append(call)
    return None


def _with_words(run: Callable[[Interpreter, list[str]], Exit]) -> Callable[[Interpreter, Command], Exit]:
    return lambda interpreter, command: interpreter.for_possible_words(command, partial(run, interpreter))


COMMANDS = {
    "add_subdirectory": _with_words(_add_subdirectory),
    "include": _with_words(_include),
    "include_guard": _with_words(_include_guard),
    "find_package": _with_words(_find_package),
    "find_dependency": _with_words(_find_package),
    "cmake_language": _with_words(_cmake_language),
}
