"""Turns what a build said about the copy into an answer about the project."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from warpgauge.base.files import read_text
from warpgauge.base.paths import canonical, is_inside
from warpgauge.features.configure.workshop import Told, Workshop
from warpgauge.model import WarpgaugeError
from warpgauge.project.builds.leftovers.shell import compiled_files
from warpgauge.project.configured import Answer, Entry, content_digest
from warpgauge.project.tree import walk
from warpgauge.source.units import is_cuda_source, is_header
from warpgauge.toolchain.options import parse, split_words, values

_REFUSALS = ("Permission denied", "Invalid cross-device link")


def answer_from(told: Told, workshop: Workshop, written: list[str]) -> Answer:
    """`written` are the files that the build made in the copy."""
    generated = [path for path in written if _is_code(path)]
    _keep(generated, workshop)
    entries = [each for command in told.commands for each in _entries(*command, generated, workshop)]
    return Answer(
        workshop.script,
        workshop.request.arguments,
        tuple(dict.fromkeys(entries)),
        _digests(told.scripts, workshop, set(written)),
        str(workshop.kept),
        time.time_ns(),
        has_failed=told.status != 0 or workshop.stopped is not None,
        was_refused=workshop.is_read_only and any(words in told.complaints for words in _REFUSALS),
    )


def _is_code(path: str) -> bool:
    return is_header(path) or is_cuda_source(path)


def _kept_path(path: str, workshop: Workshop) -> str:
    return f"{workshop.kept}/generated{path}"


def _keep(generated: list[str], workshop: Workshop) -> None:
    """Saves the headers that were generated in the copy, and makes all that is kept refer to the project."""
    for path in generated:
        os.makedirs(os.path.dirname(kept := _kept_path(path, workshop)), exist_ok=True)
        shutil.copyfile(workshop.copy.of(path), kept)
    original = workshop.copy.original
    for folder, subfolders, names in os.walk(workshop.kept):
        for link in filter(os.path.islink, (os.path.join(folder, name) for name in (*subfolders, *names))):
            target = original(os.readlink(link))
            os.remove(link)
            os.symlink(target, link)
    for path in walk(str(workshop.kept)):
        if _is_code(path) and not os.path.islink(path):
            with suppress(OSError):
                if (text := os.fsdecode(Path(path).read_bytes())) != original(text):
                    Path(path).write_bytes(os.fsencode(original(text)))


def _entries(
    directory: str, given: Sequence[str], generated: list[str], workshop: Workshop
) -> Iterator[Entry]:
    original = workshop.copy.original
    try:
        words = [original(word) for word in _with_response_files(given, directory)]
        directory = original(os.path.normpath(directory))
        files = compiled_files(words, directory)
        searched = values(parse(words, directory), "I", "isystem", "iquote") if files and generated else []
    except WarpgaugeError:
        return
    # A forced include is named by its path, which only the copy had.
    words = [
        _kept_path(path, workshop) if is_header(w) and (path := canonical(w, directory)) in generated else w
        for w in words
    ]
    for file in filter(os.path.isfile, files):
        folders = dict.fromkeys([os.path.dirname(file), *searched])
        added = [f"-I{_kept_path(f, workshop)}" for f in folders if any(is_inside(p, f) for p in generated)]
        # Ahead of the project's folders, which may hold an older version from another build.
        at = next(
            (at for at, word in enumerate(words) if word.startswith("-I") and words[at - 1] != "-Xcompiler"),
            len(words),
        )
        if not is_inside(file, str(workshop.temporary)):
            yield file, directory, (*words[:at], *added, *words[at:])


def _with_response_files(words: Sequence[str], directory: str) -> Iterator[str]:
    """Their contents name the copy, and they may be in it."""
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name in ("--options-file", "-optf"):
            paths = (value if equals else next(rest, "")).split(",")
        elif word.startswith("@"):
            paths = [word[1:]]
        else:
            yield word
            continue
        for path in paths:
            yield from split_words(read_text(os.path.join(directory, path)))


def _digests(read: list[str], workshop: Workshop, written: set[str]) -> dict[str, str | None]:
    """Of the project's scripts as they were copied, so that an edit during the run counts as a change."""
    copy = workshop.copy
    paths = dict.fromkeys([workshop.script, *(os.path.normpath(copy.original(path)) for path in read)])
    return {
        path: content_digest(copy.of(path) if copy.is_unchanged(path) else path)
        for path in paths
        if is_inside(path, copy.root)
        and not is_inside(path, str(workshop.kept))
        and not is_inside(path, str(workshop.temporary))
        and (path not in written or path == workshop.script)
    }
