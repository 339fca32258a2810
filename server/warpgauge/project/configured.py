"""What `warpgauge configure` was told by each build, kept outside the project's tree."""

from __future__ import annotations

import hashlib
import json
import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from warpgauge.base.cache import digest
from warpgauge.base.files import Stamp, stamp
from warpgauge.model import Caveat, CaveatKind, FlagOrigin
from warpgauge.project.compile_commands import Command

Entry = tuple[str, str, tuple[str, ...]]  # a source file, the folder that its command runs in, and the words
_FORMAT = 1


@dataclass(frozen=True)
class Answer:
    script: str
    arguments: tuple[str, ...]
    entries: tuple[Entry, ...]
    scripts: Mapping[
        str, str | None
    ]  # a digest of each file that the build read; None for one that it missed
    folder: str  # ours, with the headers that the build generated
    time_ns: int
    has_failed: bool = False
    was_refused: bool = False  # it tried to write where we did not let it

    @property
    def files(self) -> set[str]:
        return {file for file, _, _ in self.entries}

    def changed_script(self) -> str | None:
        return next((path for path, then in self.scripts.items() if content_digest(path) != then), None)

    def current_commands(self, root: str) -> Iterator[Command]:
        notes = [f"Configured with: {shlex.join(self.arguments)}."] if self.arguments else []
        if self.has_failed:
            notes.append("That run failed, but gave this command.")
        caveats = [Caveat(CaveatKind.HINDERED_BUILD)] if self.was_refused else []
        if changed := self.changed_script():
            caveats.insert(0, Caveat(CaveatKind.CHANGED_SCRIPT, os.path.relpath(changed, root)))
        for file, directory, words in self.entries:
            yield Command(
                self.script, file, directory, words, FlagOrigin.CONFIGURED, tuple(notes), tuple(caveats)
            )


def state_folder() -> Path:
    if chosen := os.environ.get("WARPGAUGE_STATE_DIR") or os.environ.get("WARPGAUGE_CACHE_DIR"):
        return Path(os.path.realpath(chosen), "configured")
    import platformdirs

    return platformdirs.user_state_path("warpgauge").resolve() / "configured"


def record_of(root: str) -> str:
    """The file with the answers of the builds in a project."""
    return str(state_folder() / f"{digest(root)}.json")


def content_digest(path: str) -> str | None:
    """Of the bytes, so that a checkout which only touches a script changes nothing."""
    return _content_digest(path, stamp(path))


@lru_cache(maxsize=4096)
def _content_digest(path: str, _: Stamp) -> str | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:32] if os.path.isfile(path) else None
    except OSError:
        return None


def answers_in(record: str) -> tuple[Answer, ...]:
    """A record that is damaged, or of another format, holds none."""
    return _read(record, found) if (found := stamp(record)) else ()


@lru_cache(maxsize=16)
def _read(record: str, _: Stamp) -> tuple[Answer, ...]:
    try:
        stored = json.loads(Path(record).read_bytes())
        return tuple(Answer(**_frozen(each)) for each in stored["answers"] if stored["format"] == _FORMAT)
    except (OSError, ValueError, TypeError, KeyError):
        return ()


def _frozen(stored: dict[str, Any]) -> dict[str, Any]:
    entries = tuple((file, directory, tuple(words)) for file, directory, words in stored["entries"])
    return {**stored, "entries": entries, "arguments": tuple(stored["arguments"])}


def write_record(record: str, answers: list[Answer]) -> None:
    """The caller holds the lock. Readers need none, since the file is replaced in one step."""
    if not answers:
        Path(record).unlink(missing_ok=True)
        return
    unfinished = Path(f"{record}.new")
    unfinished.write_text(json.dumps({"format": _FORMAT, "answers": [vars(each) for each in answers]}))
    unfinished.replace(record)
