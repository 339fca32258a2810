"""Leaves out the other programs of a collection such as cuda-samples, where each takes half a second."""

from __future__ import annotations

import os
import re

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import folders_above
from warpgauge.builds.model import Question
from warpgauge.builds.trial import Trial

_WORTH_IT_FROM = 8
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


def focus_for(question: Question, file: str) -> str:
    """The folder of the independent subproject that holds the file, if it lies in one."""
    nested = folders_above(file, os.path.dirname(question.script))[:-1]
    nearest = next((each for each in nested if os.path.isfile(f"{each}/CMakeLists.txt")), "")
    return nearest if nearest and _is_independent(f"{nearest}/CMakeLists.txt") else ""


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
