"""All that a run of CMake knows: variables, directories and targets."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from warpgauge.model import Location
from warpgauge.project.builds.cmake.language.memory import Cause, Memory, Store, Value
from warpgauge.project.builds.cmake.language.syntax import Command
from warpgauge.project.builds.cmake.language.text import ANYTHING, SOME_PATH, absolute, version
from warpgauge.project.builds.surroundings import Surroundings

# Names with a space are the reader's own.
UNREAD = "unread flags"
POLICY_VERSION = "policy version"
_POLICIES = {
    "CMP0054": "3.1",
    "CMP0069": "3.9",
    "CMP0076": "3.13",
    "CMP0077": "3.13",
    "CMP0104": "3.18",
    "CMP0124": "3.21",
    "CMP0126": "3.21",
    "CMP0128": "3.22",
    "CMP0146": "3.27",
}
_PLACE = re.compile(
    r"_(?:INCLUDES?|DIRS?|PATHS?|ROOT|LIBS?|LIBRAR(?:Y|IES)|EXECUTABLE|LDFLAGS|LINK_FLAGS)(?:_|$)"
)
# What CMake sets by itself and the reader does not. Taking these as empty would be a silent guess.
_DETECTED = re.compile(
    r"CMAKE_(?:(?:C|CXX|CUDA)\d*_(?:COMPILE_(?:FEATURES|OPTIONS_\w+)|IMPLICIT_\w+|\w+_COMPILE_OPTION"
    r"|\w+_DEFAULT|HOST_COMPILER_(?:ID|VERSION)|COMPILER_(?:FRONTEND_VARIANT|ARCHITECTURE_ID|WORKS|LIBRARY_ROOT)"
    r"|PLATFORM_ID|BYTE_ORDER)|ROOT|MAKE_PROGRAM|LIBRARY_ARCHITECTURE|PARENT_LIST_FILE"
    r"|SHARED_LIBRARY_\w+_FLAGS)"
)


@dataclass(eq=False)
class Directory:
    source: str
    binary: str
    variables: Store
    properties: Store
    parent: Directory | None = None
    targets: list[Store] = field(default_factory=list)
    deferred: list[Command] = field(default_factory=list)


class State:
    def __init__(self, script: str, surroundings: Surroundings, options: Mapping[str, str]) -> None:
        self.surroundings, self.machine = surroundings, surroundings.machine
        self.memory = Memory()
        self.cache = Store({name: Value(text) for name, text in options.items()})
        self.environment = Store({name: Value(text) for name, text in os.environ.items()})
        self.globals = (
            Store()
        )  # global properties, files that the scripts write, and commands that they define
        source = os.path.dirname(script)
        # Never looked at: a fresh build folder holds only what the scripts write.
        self.build_folder = os.path.join(source, "build")
        self.directory = Directory(source, self.build_folder, Store(), Store())
        self.directories = [self.directory]
        self.scopes = [self.directory.variables]
        self.macro_arguments: tuple[Store, ...] = ()
        self.targets: dict[str, Store] = {}
        self.packages: dict[str, Cause] = {}  # those that we cannot look into, by upper-case name
        self.subprojects: list[Cause] = []  # those whose scripts are not there
        self.gaps: list[Cause] = []  # where a target may be made unseen
        self._detected: dict[str, Cause] = {}
        self.causes: dict[tuple[Command, str], Cause] = {}
        self.failure: Location | None = None
        self.command = Command("", [], script, 1)

    def cause(self, what: str) -> Cause:
        """The same for each run of one command, which may read what it has put in doubt."""
        return self.causes.setdefault((self.command, what), Cause(self.command.location, what))

    def get(self, name: str) -> str | None:
        text = self.memory.read(self.scopes[-1], name)
        if text is None:
            text = self.memory.read(self.cache, name)
        if text is None and _DETECTED.fullmatch(name) and name not in self.scopes[-1].values:
            other = SOME_PATH if _PLACE.search(name) or name.endswith("DIRECTORIES") else ANYTHING
            cause = self._detected.setdefault(name, self.cause(f"`{name}`, which CMake detects"))
            return self.memory.seen(Value(None, {cause: (other,)}))
        if text is None and self.packages and name not in self.scopes[-1].values:
            return self._of_package(name.upper())
        return text

    def _of_package(self, name: str) -> str | None:
        package = max((each for each in self.packages if name.startswith(f"{each}_")), key=len, default="")
        # A find module's own inputs, and the project's switches.
        if not package or re.search(r"_(?:FIND|USE|ENABLED?)(?:_|$)", name[len(package) :]):
            return None
        cause = self.packages[package]
        if name.endswith("_FOUND"):
            return self.memory.seen(Value("TRUE", {cause: ("FALSE",)}))
        if _PLACE.search(name[len(package) :]):
            return self.memory.seen(Value(SOME_PATH, {cause: ("",)}))
        return self.memory.seen(Value(None, {cause: (ANYTHING,)}))

    def set(self, name: str, text: str | None) -> None:
        self.memory.write(self.scopes[-1], name, text)

    def set_all(self, texts: Mapping[str, str]) -> None:
        for name, text in texts.items():
            self.set(name, text)

    def set_default(self, name: str, text: str) -> None:
        if self.memory.read(self.cache, name) is None:
            self.memory.write(self.cache, name, text)

    def guess(self, name: str, text: str | None, cause: Cause, *others: str | None) -> None:
        self.memory.write(self.scopes[-1], name, text, {cause: others or (ANYTHING,)})

    def append(self, name: str, added: str, separator: str = ";", in_front: bool = False) -> None:
        local = self.scopes[-1].values.get(name)
        if local and local.text is not None and not any(None in texts for texts in local.others.values()):
            self.memory.append(self.scopes[-1], name, added, separator, in_front)
        else:
            parts = [part for part in (self.get(name), added) if part]
            self.set(name, separator.join(parts[::-1] if in_front else parts))

    def leave_open(self, store: Store, cause: Cause) -> None:
        """Says that a directory or a target may have any further flag."""
        old = store.values.get(UNREAD, Value(None))
        if not old.others:
            self.memory.write(store, UNREAD, old.text, {cause: (ANYTHING,)})

    def is_new(self, policy: str) -> bool:
        if chosen := self.memory.read(self.scopes[-1], f"policy {policy}"):
            return chosen == "NEW"
        given = self.memory.read(self.scopes[-1], POLICY_VERSION) or "3.5"
        return (
            version(given) >= version(_POLICIES.get(policy, "0"))
            or self.get(f"CMAKE_POLICY_DEFAULT_{policy}") == "NEW"
        )

    def path(self, path: str) -> str:
        return absolute(path, self.directory.source)

    def is_in_build_folder(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.build_folder}/")

    def text_of(self, path: str) -> str | None:
        written = self.memory.read(self.globals, f"file {path}")
        if written is not None or self.is_in_build_folder(path):
            return written
        return self.surroundings.text(path)

    def target(self, name: str) -> Store | None:
        """The target of that name, or the one that it is an alias of."""
        found = self.targets.get(name)
        if found is None or self.memory.read(found, "TYPE") is None:
            return None
        return self.targets.get(self.memory.read(found, "ALIASED_TARGET") or name)

    def properties_of(self, name: str) -> Store:
        """For writing, which need not know whether the target was made."""
        return self.targets.setdefault(name, Store())


Handler = Callable[[State, list[str]], None]
