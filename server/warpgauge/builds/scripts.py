"""Finds the scripts that can build a file. Nothing is run to find out."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from warpgauge.base.files import Stamp, stamp, text_or_nothing
from warpgauge.base.inputs import folder_seen
from warpgauge.base.paths import folders_above, is_shared_folder
from warpgauge.builds.model import Question, System
from warpgauge.builds.tools.registry import TOOLS

_MOST_FOLDERS, _DEEPEST, _MOST_ELSEWHERE = 150, 2, 4
_MOST_PYTHON_FILES = 100
_NAMES_SOURCES = re.compile(r"[\w*.+-]+\.(?:cu|o)\b")


def scripts_in(folder: str) -> Iterator[Question]:
    """Those that start a build which may have CUDA in it, in the order to try."""
    names = _names_in(folder)[0]
    for system, tool in TOOLS.items():
        if system == System.LOAD:
            paths = [name for name in names if name.endswith(".py") and name != "setup.py"][
                :_MOST_PYTHON_FILES
            ]
        else:
            paths = [name for name in tool.names if name in names][:1]
        for path in (os.path.join(folder, name) for name in paths):
            if _text_of_build(system, path, stamp(path)):
                yield Question(system, path)


def scripts_above(file: str, root: str) -> list[Question]:
    """The outermost first, as it may hand flags down to the others."""
    found = (script for folder in reversed(folders_above(file, root)) for script in scripts_in(folder))
    return [script for script in found if script.system != System.LOAD or _leads_to(script, file, root)]


def scripts_elsewhere(file: str, root: str) -> list[Question]:
    """Those in nearby folders that name the file or its folder, as bindings/torch/setup.py may."""
    above = [folder for folder in folders_above(file, root) if not is_shared_folder(folder)]
    found = (script for folder in folders_near(above) if folder not in above for script in scripts_in(folder))
    return [script for script in found if _leads_to(script, file, root)][:_MOST_ELSEWHERE]


def folders_near(starts: list[str]) -> Iterator[str]:
    waiting, seen = deque((folder, 0) for folder in starts), set(starts)
    while waiting:
        folder, depth = waiting.popleft()
        yield folder
        for name in _names_in(folder)[1] if depth < _DEEPEST else ():
            if (path := os.path.join(folder, name)) not in seen and len(seen) < _MOST_FOLDERS:
                seen.add(path)
                waiting.append((path, depth + 1))


def _leads_to(script: Question, file: str, root: str) -> bool:
    text, folder = (
        _text_of_build(script.system, script.script, stamp(script.script)),
        os.path.dirname(script.script),
    )
    named, own = _sources_named(text), os.path.basename(file)
    if own in named or f"{os.path.splitext(own)[0]}.o" in named:
        # It more likely means a file of that name beside it.
        return os.path.dirname(file) == folder or not os.path.exists(os.path.join(folder, own))
    way = os.path.relpath(os.path.dirname(file), folder)
    if script.system == System.LOAD and not way.startswith(os.pardir):
        # It names no source, or all by a pattern, so it may mean any.
        return not named or any("*" in name for name in named)
    return way.startswith(os.pardir) and way.strip("./") != "" and way in text


@lru_cache(maxsize=256)
def _sources_named(text: str) -> frozenset[str]:
    return frozenset(_NAMES_SOURCES.findall(text))


@lru_cache(maxsize=8192)
def _text_of_build(system: System, path: str, _: Stamp) -> str:
    """Empty for a file that starts no such build."""
    text = text_or_nothing(path)
    return text if all(re.search(sign, text) for sign in TOOLS[system].signs) else ""


def _names_in(folder: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its files, and the subfolders that are the project's own."""
    seen = folder_seen(folder)
    return _listed(folder, seen.stamp) if seen.holds() else _listed.__wrapped__(folder, None)


@lru_cache(maxsize=1024)
def _listed(folder: str, _: Stamp) -> tuple[tuple[str, ...], tuple[str, ...]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return (), ()
    files = tuple(entry.name for entry in entries if os.path.isfile(entry))
    folders = (entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    return files, () if "pyvenv.cfg" in files else tuple(name for name in folders if not name.startswith("."))
