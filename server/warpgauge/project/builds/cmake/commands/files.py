"""Files and paths. What a script writes is only remembered."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from warpgauge.project.builds.cmake.commands.strings import configured
from warpgauge.project.builds.cmake.language.state import Handler, State
from warpgauge.project.builds.cmake.language.text import (
    ANYTHING,
    Unreadable,
    absolute,
    is_open,
    regex,
    sections,
)

_UNSEEN = set(
    """MAKE_DIRECTORY REMOVE REMOVE_RECURSE COPY COPY_FILE INSTALL GENERATE TOUCH TOUCH_NOCREATE CHMOD
    CHMOD_RECURSE CREATE_LINK RENAME ARCHIVE_EXTRACT ARCHIVE_CREATE""".split()
)


def _file(state: State, words: list[str]) -> None:
    action, first, *rest = words
    if action in ("GLOB", "GLOB_RECURSE"):
        state.set(first, ";".join(_glob(state, rest, action == "GLOB_RECURSE")))
    elif action in ("WRITE", "APPEND"):
        before = state.text_of(state.path(first)) if action == "APPEND" else ""
        state.memory.write(state.globals, f"file {state.path(first)}", (before or "") + "".join(rest))
    elif action in ("READ", "STRINGS"):
        if (text := state.text_of(state.path(first))) is None:
            name = "a file" if is_open(first) else f"`{os.path.basename(first)}`"
            state.guess(rest[0], "", state.cause(f"{name}, which is not there to read"))
        else:
            state.set(rest[0], _part_of(text, action, rest[1:]))
    elif action == "RELATIVE_PATH":
        state.set(first, "" if (path := os.path.relpath(rest[1], rest[0])) == "." else path)
    elif action == "REAL_PATH":
        base = sections(rest, "BASE_DIRECTORY").get("BASE_DIRECTORY", [state.directory.source])[0]
        state.set(rest[0], os.path.realpath(absolute(first, base)))
    elif action in ("TO_CMAKE_PATH", "TO_NATIVE_PATH"):
        state.set(rest[0], first.replace(":", ";").rstrip("/") if action == "TO_CMAKE_PATH" else first)
    elif action not in _UNSEEN:
        raise Unreadable


def _part_of(text: str, action: str, words: list[str]) -> str:
    given = dict(zip(words[::2], words[1::2], strict=True))
    if given.keys() - {"LIMIT", "OFFSET", "REGEX", "LIMIT_COUNT", "ENCODING"}:
        raise Unreadable
    if action == "READ":
        return text[int(given.get("OFFSET", 0)) :][: int(given.get("LIMIT", len(text)))]
    lines = [line for line in text.splitlines() if line and regex(given.get("REGEX", ""), line).search(line)]
    return ";".join(line.replace(";", "\\;") for line in lines[: int(given.get("LIMIT_COUNT", len(lines)))])


def _glob(state: State, words: list[str], recursive: bool) -> list[str]:
    base, with_folders = None, not recursive
    found: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word == "RELATIVE":
            base = next(remaining, None)
        elif word == "LIST_DIRECTORIES":
            with_folders = next(remaining, "").upper() in ("TRUE", "ON", "1", "YES")
        elif word not in ("CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS") and not is_open(word):
            *parents, last = os.path.join(state.directory.source, word).split("/")
            folders, own = ["/"], state.directory.source.split("/")
            for index, part in enumerate(parents):
                is_plain = parents[: index + 1] == own[: index + 1] or not set(part) & set("*?[")
                folders = [
                    os.path.join(folder, name)
                    for folder in folders
                    for name in ([part] if is_plain else _names(state, folder))
                    if is_plain or fnmatchcase(name, part)
                ]
            for folder in folders:
                found += _matches(state, folder, last, recursive, with_folders)
    return sorted({os.path.relpath(path, base) if base else path for path in found})


def _names(state: State, folder: str) -> list[str]:
    names = [] if state.is_in_build_folder(folder) else state.surroundings.names_in(folder)
    state.memory.spend(1 + len(names) // 16)
    return names


def _matches(state: State, folder: str, pattern: str, recursive: bool, with_folders: bool) -> Iterator[str]:
    for name in _names(state, folder):
        path = os.path.join(folder, name)
        is_folder = (recursive or not with_folders) and state.surroundings.is_folder(path)
        if (with_folders and is_folder) or (not is_folder and fnmatchcase(name, pattern.replace("[^", "[!"))):
            yield path
        if recursive and is_folder and name != ".git" and not os.path.islink(path):
            yield from _matches(state, path, pattern, recursive, with_folders)


def _source_directory(state: State, words: list[str]) -> None:
    names = _names(state, state.path(words[0]))
    sources = [f"{words[0]}/{name}" for name in names if name.endswith((".c", ".cc", ".cpp", ".cxx", ".cu"))]
    state.append(words[1], ";".join(sources))


def _configure_file(state: State, words: list[str]) -> None:
    # Only a script that is made this way bears on flags.
    if words[1].endswith((".cmake", ".txt")):
        text = state.text_of(state.path(words[0]))
        made = ANYTHING if text is None else text if "COPYONLY" in words else configured(state, text, words)
        state.memory.write(state.globals, f"file {absolute(words[1], state.directory.binary)}", made)


def _name_parts(path: str, last_only: bool) -> tuple[str, str]:
    name = os.path.basename(path)
    dot = name.rfind(".") if last_only else name.find(".")
    return (name, "") if dot < 0 else (name[:dot], name[dot:])


def _filename_component(state: State, words: list[str]) -> None:
    name, path, part, *rest = words
    if part in ("ABSOLUTE", "REALPATH"):
        text = absolute(path, rest[1] if rest[:1] == ["BASE_DIR"] else state.directory.source)
        text = os.path.realpath(text) if part == "REALPATH" else text
    elif part in ("DIRECTORY", "PATH"):
        text = os.path.dirname(path.rstrip("/") or path)
    elif part == "NAME":
        text = os.path.basename(path)
    else:
        last_only, index = {"NAME_WE": (0, 0), "EXT": (0, 1), "NAME_WLE": (1, 0), "LAST_EXT": (1, 1)}[part]
        text = _name_parts(path, bool(last_only))[index]
    if "CACHE" in rest:
        state.set_default(name, text)
    else:
        state.set(name, text)


def _cmake_path(state: State, words: list[str]) -> None:
    action, name = words[:2]
    given = sections(words[2:], "OUTPUT_VARIABLE BASE_DIRECTORY NORMALIZE LAST_ONLY")
    values = [*given[""], *given.get("NORMALIZE", ()), *given.get("LAST_ONLY", ())]
    path, output = state.get(name) or "", given.get("OUTPUT_VARIABLE", [name])[0]
    base = given.get("BASE_DIRECTORY", [state.directory.source])[0]
    folder, file = os.path.split(path)
    stem, extension = _name_parts(path, "LAST_ONLY" in given)
    if action == "GET":
        parts = {"FILENAME": file, "PARENT_PATH": folder, "STEM": stem, "EXTENSION": extension}
        state.set(values[1], parts[values[0]])
        return
    if action in ("IS_ABSOLUTE", "IS_RELATIVE"):
        state.set(values[0], "ON" if path.startswith("/") == (action == "IS_ABSOLUTE") else "OFF")
        return
    results: dict[str, Callable[[], str]] = {
        "SET": lambda: values[0],
        "APPEND": lambda: os.path.join(path, *values),
        "APPEND_STRING": lambda: path + "".join(values),
        "ABSOLUTE_PATH": lambda: os.path.join(base, path),
        "RELATIVE_PATH": lambda: os.path.relpath(path, base),
        "NORMAL_PATH": lambda: path,
        "REMOVE_FILENAME": lambda: path.removesuffix(file),
        "REPLACE_FILENAME": lambda: path.removesuffix(file) + values[0],
        "REMOVE_EXTENSION": lambda: path.removesuffix(extension),
        "REPLACE_EXTENSION": lambda: f"{path.removesuffix(extension)}.{values[0].removeprefix('.')}",
    }
    text = results[action]()
    if text and ("NORMALIZE" in given or action == "NORMAL_PATH"):
        text = os.path.normpath(text) + ("/" if text.endswith(("/", "/.", "/..")) else "")
    state.set(output, text)


COMMANDS: dict[str, Handler] = {
    "file": _file,
    "aux_source_directory": _source_directory,
    "configure_file": _configure_file,
    "get_filename_component": _filename_component,
    "cmake_path": _cmake_path,
}
