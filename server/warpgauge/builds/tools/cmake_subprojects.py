"""Leaves out the parts of a large CMake build that a file does not need."""

from __future__ import annotations

import os
import re

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import folders_above, is_inside
from warpgauge.builds.model import Question
from warpgauge.builds.trial import Trial

_WORTH_IT_FROM = 8
_DOES_WORK = re.compile(r"(?i)\.(?:cu|cpp|cc|c)\b|execute_process")
_REACHES_OUT = re.compile(
    r"\b(?:CACHE|PARENT_SCOPE|GLOBAL|DIRECTORY)\b|ENV\{\w+\}\s"
    r"|^\s*(?i:add_library|cuda_add_library|add_subdirectory|function|macro|option|configure_file)\s*\(",
    re.MULTILINE,
)


def _is_independent(script: str) -> bool:
    """Whether it is a project that only makes programs, and shows no way to change another folder's."""
    text = re.sub(r"#.*", "", text_or_nothing(script))
    changed = re.findall(
        r"(?i)\b(?:target_\w+|set_target_properties|set_property)\s*\(\s*(?:TARGET\s+)?(\S+)", text
    )
    own = re.findall(r"(?i)\badd_executable\s*\(\s*(\S+)", text)
    return bool(own and re.search(r"(?im)^\s*project\s*\(", text)) and (
        set(changed) <= set(own) and not _REACHES_OUT.search(text)
    )


def part_for(question: Question, file: str) -> str:
    """The nearest folder with a CMakeLists.txt, unless that is the build's own."""
    nested = folders_above(file, os.path.dirname(question.script))[:-1]
    return next((each for each in nested if os.path.isfile(f"{each}/CMakeLists.txt")), "")


def focus_for(question: Question, file: str) -> str:
    """That folder if it is an independent subproject, as in cuda-samples, where each takes half a second."""
    nearest = part_for(question, file)
    return nearest if nearest and _is_independent(f"{nearest}/CMakeLists.txt") else ""


def leave_out_work(trial: Trial) -> None:
    """Keeps only the other folders that lead on or describe headers. The rest may have mattered."""
    if not (folder := trial.question.only_for):
        return
    trial.reply.stand_in_everywhere(
        "the build is slow, so other folders were left out; warpgauge configure waits"
    )
    for path in [each for each in trial.copy.files if each.endswith("/CMakeLists.txt")]:
        if not is_inside(folder, os.path.dirname(path)) and _DOES_WORK.search(text_or_nothing(path)):
            trial.copy.edit(path, lambda _: "\n")


def leave_out_others(trial: Trial) -> None:
    focus, own = trial.question.focus, trial.question.script
    scripts = [
        path for path in trial.copy.files if focus and path.endswith("/CMakeLists.txt") and path != own
    ]
    others = [path for path in scripts if os.path.dirname(path) != focus and _is_independent(path)]
    if len(others) >= _WORTH_IT_FROM:
        trial.reply.used_focus = True
        for path in others:
            trial.copy.edit(path, lambda _: "\n")
