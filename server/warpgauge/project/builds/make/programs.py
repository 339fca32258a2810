"""What a program that a recipe starts means to us: a compile, another make, or an obstacle."""

from __future__ import annotations

import getopt
import os
import re
from dataclasses import dataclass, replace
from itertools import pairwise

from warpgauge.project.builds.commands import BuildCommand, Unknown, Word, compiles_all_as_cuda
from warpgauge.project.builds.make.reach import resolved, takes_value
from warpgauge.project.builds.make.shell.interpreter import Shell
from warpgauge.project.builds.make.text import ANY, SURE, Doubts, Text
from warpgauge.project.builds.make.world import brief, path_of, shown

_COMPILER = re.compile(r"nvcc.*|clang(?:\+\+)?(?:-\d+)?")
_ONLY_PREPROCESSES = {"-M", "-MM", "-E", "--preprocess", "--generate-dependencies", "-cuda", "--dryrun"}
_HARMLESS = re.compile(
    r"echo|printf|cat|sed|awk|tar|zip|install|ls|diff|git|cmake|ctags|etags|doxygen|clang-(?:format|tidy).*"
    r"|hipify.*|hipcc|astyle|wc|cpplint|makedepend"
)
_MAKE_OPTIONS = "C:f:I:o:W:l:ekisrRBwnpqtSdO"
_LONG_MAKE_OPTIONS = {"--directory": "-C", "--file": "-f", "--makefile": "-f", "--include-dir": "-I"}


@dataclass(frozen=True)
class Invocation:
    """One start of make."""

    folder: str
    files: tuple[str, ...] = ()
    goals: tuple[str, ...] = ()
    settings: tuple[Text, ...] = ()  # NAME=value on its command line, and on those above it
    environment: tuple[tuple[str, Text], ...] | None = None  # None is ours
    switches: str = ""
    include_folders: tuple[str, ...] = ()
    doubts: Doubts = SURE
    level: int = 0
    tries_other_goals: bool = False  # after the default; most files do not need that


@dataclass(frozen=True)
class Compile:
    sources: frozenset[str]
    command: BuildCommand


@dataclass(frozen=True)
class Obstacle:
    unknown: Unknown
    sources: frozenset[str] | None = None  # None is any
    script: tuple[str, str] | None = None  # the name and the text of the script that is run


def ordered(unknowns: Doubts | set[Unknown]) -> tuple[Unknown, ...]:
    return tuple(
        sorted(unknowns, key=lambda u: (u.location.path, u.location.line, u.what, u.is_include_path))
    )


def _sources(words: list[str], folder: str) -> frozenset[str]:
    is_all_cuda = compiles_all_as_cuda(words)
    endings = (".cu", ".cpp", ".cc", ".cxx", ".c", ".C", ".cuh", ".hip") if is_all_cuda else (".cu",)
    return frozenset(
        os.path.realpath(path_of(folder, word))
        for before, word in zip(["", *words], words, strict=False)
        if word.endswith(endings) and word[0] != "-" and not takes_value(before)
    )


def compile_of(words: list[Text], shell: Shell, doubts: Doubts) -> Compile | Obstacle | None:
    world, program = shell.world, words[0]
    name, likely = os.path.basename(program.guess), [word.guess for word in words]
    if _HARMLESS.fullmatch(name) or _ONLY_PREPROCESSES & set(likely):
        return None
    possible = " ".join(each for word in words for each in word.variants()).split()
    sources = _sources(likely, shell.folder)
    is_compiler = _COMPILER.fullmatch(name)
    if not sources or not (is_compiler or program.doubts):
        [blame] = world.doubt(f"runs `{brief(' '.join(likely))}`")
        if sources := _sources(possible, shell.folder):
            return Obstacle(blame, sources)
        if is_compiler and any(word.startswith(ANY) for word in possible):
            return Obstacle(blame)
        for script in (word for word in likely[:2] if word.endswith((".sh", ".py"))):
            if "nvcc" in (text := world.disk.text(path_of(shell.folder, script)) or ""):
                return Obstacle(blame, script=(script, text))
        return None
    compiler = Word(shown(program.guess), program.origin)
    if program.doubts and not (is_compiler and shell.place.program(program.guess)):
        compiler = Word("nvcc")
    elif "/" not in program.guess and shell.place.search_path:
        compiler = replace(compiler, text=shell.place.program(name) or name)
    before, after = (_own(shell, f"NVCC_{end}_FLAGS").words() for end in ("PREPEND", "APPEND"))
    if (host := _own(shell, "NVCC_CCBIN")) and not re.search("-ccbin|-bindir", " ".join(likely)):
        before = [Text("-ccbin"), host, *before]
    arguments, unknowns = resolved([*before, *words[1:], *after])
    unknowns |= doubts | program.doubts
    if _own(shell, "CPATH") or _own(shell, "CPLUS_INCLUDE_PATH"):
        unknowns.add(
            Unknown(world.here, "adds include folders through the environment", is_include_path=True)
        )
    return Compile(sources, BuildCommand(shell.folder, (compiler, *arguments), ordered(unknowns)))


def _own(shell: Shell, name: str) -> Text:
    """What the script adds to a variable of the environment. Ours is applied to every command anyway."""
    value = shell.variable(name)
    ours = os.environ.get(name, "").strip()
    return value.substituted(re.escape(ours), Text("")) if ours else value


def invocation_of(
    words: list[Text], shell: Shell, parent: Invocation, environment: dict[str, Text], doubts: Doubts
) -> Invocation | Obstacle:
    arguments, settings = [], list(parent.settings)
    doubts |= words[0].doubts
    for before, word in pairwise(words):
        if re.match(r"[^-=][^=]*=", word.guess):
            settings.append(word)
            doubts |= SURE.union(
                *(why for other, why in word.alternatives() if other.startswith(f"{word.guess} "))
            )
        elif not word.guess.startswith(("-j", "--jobs")) and not (
            before.guess == "-j" and word.guess.isdigit()
        ):
            doubts |= word.doubts if before.guess != "-j" else SURE
            option, _, value = word.guess.partition("=")
            if option in _LONG_MAKE_OPTIONS:
                arguments += [_LONG_MAKE_OPTIONS[option], *([value] if value else [])]
            elif option == "--environment-overrides":
                arguments.append("-e")
            elif option.startswith("--eval"):
                doubts |= shell.blame
            elif word.guess and not option.startswith("--"):
                arguments.append(word.guess)
    try:
        options, goals = getopt.gnu_getopt(arguments, _MAKE_OPTIONS)
    except getopt.GetoptError:
        return Obstacle(ordered(shell.blame)[0])
    folder = shell.folder
    for option, value in options:
        folder = path_of(folder, value) if option == "-C" else folder
    environment["PWD"] = shell.variable("PWD")
    for name, text in shell.variables.items():
        if name in shell.exported or name in environment:
            environment[name] = text
    return Invocation(
        os.path.realpath(folder),
        tuple(value for option, value in options if option == "-f"),
        tuple(goals),
        tuple(settings),
        tuple(environment.items()),
        parent.switches + "".join(option[1] for option, _ in options if option[1] in "erR"),
        parent.include_folders + tuple(value for option, value in options if option == "-I"),
        doubts,
        parent.level + 1,
    )
