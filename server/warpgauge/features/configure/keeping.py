"""Stores and forgets the answers of builds."""

from __future__ import annotations

import fcntl
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from warpgauge.base.paths import is_inside
from warpgauge.features.configure.request import Request, System, system_of
from warpgauge.project.configured import Answer, answers_in, record_of, state_folder, write_record


@contextmanager
def _locked() -> Iterator[None]:
    state_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    with open(state_folder() / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _records() -> list[str]:
    return sorted(map(str, state_folder().glob("*.json")))


def stored_for(script: str) -> Answer | None:
    return next((each for record in _records() for each in answers_in(record) if each.script == script), None)


def store(answer: Answer, request: Request) -> bool:
    """False if the answer is empty, or an earlier one is better and stays."""
    with _locked():
        earlier = stored_for(answer.script)
        if not answer.entries or (earlier and not request.is_met_by(answer.files)):
            return False
        if earlier and not earlier.changed_script():
            if answer.has_failed and answer.files < earlier.files:
                return False
            if request.source and earlier.arguments == answer.arguments:
                answer = _with_other_goals(answer, earlier)
        record = record_of(request.root)
        write_record(record, [*answers_in(record), answer])
        _remove(lambda each: each.script == answer.script and each.folder != answer.folder)
        return True


def _with_other_goals(answer: Answer, earlier: Answer) -> Answer:
    """A Makefile may have a goal for each file, and asking about one must not lose another."""
    if system_of(answer.script) != System.MAKE:
        return answer
    known = answer.files
    others = [e for e in earlier.entries if e[0] not in known and earlier.folder not in " ".join(e[2])]
    return replace(answer, entries=(*answer.entries, *others), scripts={**earlier.scripts, **answer.scripts})


def forget(request: Request) -> list[str]:
    """Forgets the builds that lie in the path or compile a file there, and returns their scripts."""
    place = request.place

    def is_meant(answer: Answer) -> bool:
        is_there = any(is_inside(path, place) for path in (answer.script, *answer.files))
        return is_there and request.system in (None, system_of(answer.script))

    with _locked():
        return _remove(is_meant)


def _remove(is_meant: Callable[[Answer], bool]) -> list[str]:
    scripts = []
    for record in _records():
        answers = answers_in(record)
        if removed := [each for each in answers if is_meant(each)]:
            write_record(record, [each for each in answers if each not in removed])
        for answer in removed:
            scripts.append(answer.script)
            if is_inside(answer.folder, str(state_folder())):
                shutil.rmtree(answer.folder, ignore_errors=True)
    return scripts
