"""Whether the program sets the size of its threads' stack."""

from __future__ import annotations

import re

from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import CallStack
from warpgauge.model.facts import StackLimit
from warpgauge.project.project import Project
from warpgauge.source.text import without_comments

_SETS_LIMIT = re.compile(
    r"SetLimit\s*\([^,;()]*(?:cudaLimitStackSize|CU_LIMIT_STACK_SIZE)\s*,\s*(?:(\d{1,9})\s*\))?"
)
_MAIN = re.compile(r"\bint\s+main\s*\(")


def stack_limit(code: DeviceCode | None, project: Project) -> StackLimit:
    if not code or not any(each.may_overflow_stack for each in code.kernels):
        return StackLimit()
    return StackLimit(project.search(_is_raised, code.unit.path, code.files))


def _is_raised(project: Project, path: str, compiled: frozenset[str]) -> bool:
    is_program = bool(_MAIN.search(without_comments(project.text_of(path))))
    for source in sorted({path, *compiled, *project.all_sources(path)}):
        if "SetLimit" in (text := project.text_of(source)):
            code = without_comments(text)
            is_another_program = (
                is_program and source != path and source not in compiled and _MAIN.search(code)
            )
            sizes = _SETS_LIMIT.findall(code)
            if not is_another_program and any(not n or int(n) > CallStack.DEFAULT_BYTES for n in sizes):
                return True
    return False
