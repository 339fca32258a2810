"""Retries a failed compile, adding the flags and the empty stand-in headers that its errors call for."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from warpgauge.base.files import stamps, text_or_nothing
from warpgauge.base.jobs import Job
from warpgauge.engine.backends.backend import Mode
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import CaveatKind, FlagOrigin, Message
from warpgauge.project.flags import guesses
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.project import Project
from warpgauge.source.directives import includes, tested_macros
from warpgauge.toolchain.compiled import Compiled
from warpgauge.toolchain.compiler import Compiler
from warpgauge.toolchain.launches.host_pass import HostPass
from warpgauge.toolchain.options import Options, values
from warpgauge.toolchain.unit import Unit

_MOST_GUESSES = 24


@dataclass(frozen=True)
class _Guess:
    """What a file turned out to need beyond its known flags."""

    options: Options = ()
    missing: tuple[Message, ...] = ()

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(error.missing_header or "" for error in self.missing)

    def applied_to(self, unit: Unit) -> Unit:
        return replace(unit, options=unit.options + self.options, missing_headers=self.headers)


def compile_with_guesses(
    bare: Unit,
    flags: FileFlags,
    project: Project,
    compiler: Compiler,
    job: Job,
    mode: Mode,
    host_pass: HostPass | None,
) -> DeviceCode:
    """`host_pass` is told of each attempt, so that it can look for launches during the compile."""
    key = _guess_key(bare)
    known = guess = (not mode.fresh and compiler.cache.get(key)) or _Guess()
    for _ in range(_MOST_GUESSES):
        unit = guess.applied_to(bare)
        if host_pass:
            host_pass.compiling(unit)
        compiled = compiler.compile(unit, job, editing=mode.editing, fresh=mode.fresh)
        better = _better_guess(guess, unit, compiled, flags, project)
        if better == guess:
            break
        guess = better
    plan = compiler.plan(unit, job)
    if guess != known and compiled.ptx is not None:
        folders = (*plan.system_folders, *values(unit.options, "I"), os.path.dirname(unit.path))
        places = [os.path.join(folder, header) for folder in folders for header in guess.headers]
        places += [e.location.path for e in guess.missing if e.location and e.location.path != unit.path]
        compiler.cache.put(key, guess, stamps(places), job.settings.cache_mb)
    missing = tuple(_on_current_line(error, unit) for error in guess.missing)
    return DeviceCode(_with_guess(flags, guess, compiled, unit), unit, plan, compiled, missing)


def is_cached(bare: Unit, compiler: Compiler, job: Job) -> bool:
    """Whether a compile for editing would start no compiler."""
    guess = compiler.cache.get(_guess_key(bare)) or _Guess()
    return compiler.cached(guess.applied_to(bare), job, editing=True) is not None


def _better_guess(
    guess: _Guess, unit: Unit, compiled: Compiled, flags: FileFlags, project: Project
) -> _Guess:
    if compiled.ptx is not None:
        return guess
    stopped_at = next((error for error in compiled.errors if error.missing_header and error.location), None)
    if stopped_at is None or stopped_at.location is None:
        asked = () if flags.is_the_builds else guesses.asked_for(error.text for error in compiled.errors)
        return replace(guess, options=guess.options + tuple(o for o in asked if o not in unit.options))
    header = stopped_at.missing_header or ""
    # A build's own flags are complete, so a header that they do not find is not sought elsewhere.
    found = () if flags.is_the_builds else _folders(header, stopped_at.location.path, project)
    if new := tuple(option for option in found if option not in unit.options):
        return replace(guess, options=guess.options + new)
    if header in guess.headers or os.path.isabs(header) or ".." in header.split("/"):
        return guess
    return replace(guess, missing=(*guess.missing, stopped_at))


def _folders(header: str, includer: str, project: Project) -> Options:
    in_project = guesses.folder_in_project(header, includer, project.sources_in_tree())
    return in_project or guesses.folder_in_python(header, project.root)


def _guess_key(unit: Unit) -> object:
    """The cache key of a guess, which stays valid while the file includes the same headers."""
    return (
        "guess",
        unit.path,
        unit.options,
        unit.toolchain,
        [each.name for each in includes(unit.texts[unit.path])],
    )


def _on_current_line(error: Message, unit: Unit) -> Message:
    """A cached missing-header error, moved to the line where its #include is now."""
    if not error.location or error.location.path not in unit.texts:
        return error
    text = unit.texts[error.location.path]
    lines = [
        text.count("\n", 0, each.span.start) + 1
        for each in includes(text)
        if each.name == error.missing_header
    ]
    nearest = min(lines, key=lambda line: abs(line - error.location.line), default=error.location.line)  # type: ignore[union-attr]
    return replace(error, location=replace(error.location, line=nearest))


def _with_guess(flags: FileFlags, guess: _Guess, compiled: Compiled, unit: Unit) -> FileFlags:
    if guess.options:
        flags = replace(flags, origins=(*flags.origins, FlagOrigin.GUESSED))
    if guess.missing and compiled.ptx is not None:
        flags = flags.with_note(f"Set aside, as they are missing: {', '.join(guess.headers)}.")
        unknown = [header for header in guess.headers if not guesses.is_host_library(header)]
        texts = [unit.texts.get(path) or text_or_nothing(path) for path in compiled.files] if unknown else []
        if any(map(tested_macros, texts)):
            flags = flags.with_caveat(CaveatKind.MISSING_HEADER, unknown[0])
    if compiled.set_aside:
        flags = flags.with_note("Host code that does not compile was set aside.")
        if compiled.set_aside.touches_device_code:
            flags = flags.with_caveat(CaveatKind.DECLARATION_SET_ASIDE)
    return flags
