"""Ranks the options and goals of a build by how likely each is to bring a file in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatch

from warpgauge.base.paths import folders_above, is_inside
from warpgauge.builds.model import Answer, Choice

_FOR_CUDA = {"cuda", "gpu", "nvcc", "nvidia", "nv"}
# These change what is compiled or how, and nobody's first build has them.
_UNWANTED = set(
    "no disable skip without debug hip rocm musa sycl amd opencl cpu coverage asan darwin windows".split()
)
_TOO_COMMON = {"src", "source", "include", "lib", "csrc"}


def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w.*+-]+", text.lower()))


def guarded_words(lines: list[str], opens: str, closes: str, otherwise: str) -> frozenset[str]:
    """The words of the branch that the first line begins. They only rank, so no parser is needed."""
    depth, guarded = 0, []
    for line in lines:
        if depth == 1 and re.match(otherwise, line):
            break
        guarded.append(line.partition("#")[0])
        depth += bool(re.match(opens, line)) - bool(re.match(closes, line))
        if depth <= 0:
            break
    return words_in("\n".join(guarded))


def likeliest(answer: Answer, file: str) -> list[Choice]:
    """Only those with a reason to be tried."""
    top, name = os.path.dirname(answer.question.script), os.path.basename(file).lower()
    # A folder that the build already enters tells nothing.
    unbuilt = [
        each for each in folders_above(file, top)[:-1] if not any(is_inside(f, each) for f in answer.calls)
    ]
    folders = {os.path.basename(each).lower() for each in unbuilt} - _TOO_COMMON
    taken = {_name_of(option) for option in (*answer.question.arguments, *answer.question.choices)}
    scored = [
        (-score, len(choice.option) * (not choice.is_goal), rank, choice)
        for rank, choice in enumerate(answer.choices)
        if _name_of(choice.option) not in taken
        and (score := _score(choice, name, folders, bool(answer.calls)))
    ]
    return [choice for *_, choice in sorted(scored, key=lambda each: each[:3])]


def rivals(option: str, choices: Iterable[Choice]) -> list[str]:
    """The other values of the same variable."""
    return [
        each.option for each in choices if each.option != option and _name_of(each.option) == _name_of(option)
    ]


def _name_of(option: str) -> str:
    return re.split("[:=]", option)[0]


def _score(choice: Choice, name: str, folders: set[str], has_cuda: bool) -> int:
    if choice.is_goal:
        return 100 * (name in choice.clues)
    variable, _, value = choice.option.lower().removeprefix("-d").partition("=")
    parts = set(re.findall(r"[a-z0-9]+", f"{variable} {value}"))
    if bool(parts & _UNWANTED) != (value in ("0", "off", "false")):
        return 0
    sources = [clue for clue in choice.clues if clue.endswith(".cu")]
    names_file = f"{os.path.splitext(name)[0]}.o" in choice.clues or any(
        fnmatch(name, each) for each in sources
    )
    last = variable.rpartition("_")[2]
    names_folder = bool(folders & choice.clues) or any(
        each.replace("-", "_") in (variable, last) for each in folders
    )
    # Of GGML_CUDA and GGML_CUDA_GRAPHS, the first is the switch. It comes before any option that needs it.
    is_switch = value in _FOR_CUDA or last in _FOR_CUDA or "cuda_en" in variable
    guards_cuda = bool(sources or (choice.clues | parts) & _FOR_CUDA)
    return 8 * names_file + 4 * names_folder + (0 if has_cuda else 20 * is_switch + guards_cuda)
