"""What the user has said about builds: the options given to `configure`, and where an editor may run them."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from warpgauge.base.cache import digest, state_folder
from warpgauge.base.files import Stamp, replace_file, stamp
from warpgauge.base.paths import is_inside
from warpgauge.builds.model import Question, System
from warpgauge.builds.tools.registry import system_of

_FORMAT = 2


def _folder() -> Path:
    return state_folder() / "configured"


def record_of(root: str) -> str:
    return str(_folder() / f"{digest(root)}.json")


def configured_in(record: str) -> tuple[Question, ...]:
    """The one that was configured last comes first. A damaged record holds none."""
    return _read(record, found) if (found := stamp(record)) else ()


@lru_cache(maxsize=16)
def _read(record: str, _: Stamp) -> tuple[Question, ...]:
    try:
        stored = _migrated(json.loads(Path(record).read_bytes()))
        return tuple(
            Question(System(each["system"]), each["script"], tuple(each["arguments"]), True, each["python"])
            for each in stored["builds"]
        )
    except (OSError, ValueError, TypeError, KeyError):
        return ()


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 also held each build's commands, which are now cache."""
    if stored["format"] != 1:
        return stored
    answers = sorted(stored["answers"], key=lambda each: -each["time_ns"])
    return {"builds": [{**each, "system": system_of(each["script"]), "python": ""} for each in answers]}


@contextmanager
def _locked() -> Iterator[None]:
    from filelock import FileLock

    _folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(_folder() / "lock"):
        yield


def _write(record: str, questions: list[Question]) -> None:
    keys = ("system", "script", "arguments", "python")
    builds = [{key: getattr(question, key) for key in keys} for question in questions]
    if builds:
        replace_file(record, json.dumps({"format": _FORMAT, "builds": builds}).encode())
    else:
        Path(record).unlink(missing_ok=True)


def _remove(is_meant: Callable[[Question], bool]) -> list[Question]:
    removed = []
    for record in map(str, sorted(_folder().glob("*.json"))):
        if meant := list(filter(is_meant, configured_in(record))):
            _write(record, [each for each in configured_in(record) if each not in meant])
            removed += meant
    for outputs_of_format_1 in _folder().glob("build-*"):
        shutil.rmtree(outputs_of_format_1, ignore_errors=True)
    return removed


def remember(question: Question, root: str) -> None:
    with _locked():
        _remove(lambda each: each.script == question.script)
        _write(record_of(root), [question, *configured_in(record_of(root))])


def forget(is_meant: Callable[[Question], bool]) -> list[Question]:
    with _locked():
        return _remove(is_meant)


def _consent_file(root: str) -> Path:
    return state_folder() / "consent" / digest(root)


def consent_for(root: str) -> bool | None:
    """None if the user has not been asked. An answer that lies in the project may have come with it."""
    path = _consent_file(root)
    if not path.is_file() or (is_inside(str(path), root) and not is_inside(str(Path.home()), root)):
        return None
    return path.read_bytes() == b"yes"


def set_consent(root: str, is_given: bool | None) -> None:
    path = _consent_file(root)
    os.makedirs(path.parent, mode=0o700, exist_ok=True)
    if is_given is None:
        path.unlink(missing_ok=True)
    else:
        replace_file(str(path), b"yes" if is_given else b"no")
