"""Setting and getting the properties of targets, directories and source files."""

from __future__ import annotations

from warpgauge.project.builds.cmake.language.memory import Store
from warpgauge.project.builds.cmake.language.state import Directory, Handler, State
from warpgauge.project.builds.cmake.language.text import Unreadable, is_open, sections

Place = tuple[Store, str]  # a store, and what comes before each property's name in it
_COMPUTED = {
    "BUILDSYSTEM_TARGETS",
    "SUBDIRECTORIES",
    "VARIABLES",
    "CACHE_VARIABLES",
    "IMPORTED_TARGETS",
    "LOCATION",
}


def source_prefix(path: str) -> str:
    return f"{path}\n"


def _directory(state: State, name: str) -> Directory:
    path = state.path(name)
    return [each for each in state.directories if path in (each.source, each.binary)][-1]


def _places(state: State, kind: str, names: list[str]) -> list[Place]:
    if kind == "GLOBAL":
        return [(state.globals, "")]
    if kind == "DIRECTORY":
        return [(_directory(state, name).properties, "") for name in names or ["."]]
    if kind == "TARGET":
        if any(map(is_open, names)):
            raise Unreadable
        return [(state.properties_of(name), "") for name in names]
    if kind != "SOURCE":
        return [(state.globals, f"{kind} {name} ") for name in names]
    given = sections(names, "DIRECTORY TARGET_DIRECTORY")
    directories = [_directory(state, name) for name in given.get("DIRECTORY", ())]
    for name in given.get("TARGET_DIRECTORY", ()):
        directories.append(
            state.directories[int(state.memory.read(state.targets[name], "directory index") or "")]
        )
    paths = [state.path(path) for name in given[""] for path in name.split(";") if path]
    return [
        (each.properties, source_prefix(path)) for each in directories or [state.directory] for path in paths
    ]


def _set_property(state: State, words: list[str]) -> None:
    at = words.index("PROPERTY")
    names = [word for word in words[1:at] if word not in ("APPEND", "APPEND_STRING")]
    key, text = words[at + 1], ";".join(words[at + 2 :])
    places = _places(state, words[0], names)
    if words[0] == "CACHE" and key == "VALUE":
        places, key = [(state.cache, name) for name in names], ""
    for store, prefix in places:
        if len(names) < at - 1:
            state.memory.append(store, prefix + key, text, ";" if "APPEND" in words[:at] else "")
        else:
            state.memory.write(store, prefix + key, text if words[at + 2 :] else None)


def _setter(kind: str) -> Handler:
    def set_properties(state: State, words: list[str]) -> None:
        at = words.index("PROPERTIES")
        for store, prefix in _places(state, kind, words[:at]):
            for key, text in zip(words[at + 1 :: 2], words[at + 2 :: 2], strict=False):
                state.memory.write(store, prefix + key, text)

    return set_properties


def _get(state: State, output: str, kind: str, names: list[str], key: str, missing: str | None) -> None:
    if kind == "DIRECTORY" and key == "PARENT_DIRECTORY":
        parent = _directory(state, names[0] if names else ".").parent
        text: str | None = parent.source if parent else ""
    elif kind == "VARIABLE" or (kind == "CACHE" and key == "VALUE"):
        text = state.get(names[0] if names else key)
    elif kind == "GLOBAL" and key == "GENERATOR_IS_MULTI_CONFIG":
        text = "0"
    elif key in _COMPUTED or kind == "CACHE" or (kind == "TARGET" and not state.target(names[0])):
        state.guess(output, missing, state.cause(f"the property `{key}`"))
        return
    else:
        store, prefix = _places(state, kind, names)[0]
        if kind == "TARGET" and key != "ALIASED_TARGET":
            store = state.target(names[0]) or store
        text = state.memory.read(store, prefix + key)
    state.set(output, missing if text is None else text)


def _get_property(state: State, words: list[str]) -> None:
    at = words.index("PROPERTY")
    _get(state, words[0], words[1], words[2:at], words[at + 1], None)
    if words[at + 2 :] == ["SET"]:
        state.set(words[0], "0" if state.get(words[0]) is None else "1")
    elif words[at + 2 :]:
        raise Unreadable


def _get_directory_property(state: State, words: list[str]) -> None:
    names = words[2:3] if words[1] == "DIRECTORY" else []
    if words[-2] == "DEFINITION":
        state.set(words[0], state.memory.read(_directory(state, [*names, "."][0]).variables, words[-1]) or "")
    else:
        _get(state, words[0], "DIRECTORY", names, words[-1], "")


COMMANDS: dict[str, Handler] = {
    "set_property": _set_property,
    "set_target_properties": _setter("TARGET"),
    "set_source_files_properties": _setter("SOURCE"),
    "set_directory_properties": _setter("DIRECTORY"),
    "get_property": _get_property,
    "get_directory_property": _get_directory_property,
    "get_target_property": lambda state, w: _get(state, w[0], "TARGET", w[1:2], w[2], f"{w[0]}-NOTFOUND"),
    "get_source_file_property": lambda state, w: _get(state, w[0], "SOURCE", w[1:-1], w[-1], "NOTFOUND"),
    "get_cmake_property": lambda state, w: _get(state, w[0], "GLOBAL", [], w[1], "NOTFOUND"),
}
