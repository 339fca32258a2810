"""Works out the record of a run of the preprocessor.

Its output names only the files that it found. Where it looked in vain is taken from the includes of those
files, whether or not an #if skips them, and in every folder that is searched. That is more than it tried,
which can cost a compile and never a wrong result.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from warpgauge.base.files import Stamp, stamp
from warpgauge.base.inputs import Inputs, used_since
from warpgauge.base.paths import is_inside
from warpgauge.source.line_markers import opened_files
from warpgauge.toolchain.options import values
from warpgauge.toolchain.plan import Plan
from warpgauge.toolchain.staging.mirror import Mirror
from warpgauge.toolchain.staging.staged import Staged

_GAP = rb"(?:[ \t(]|\\\r?\n|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/)*"
_INCLUDE = re.compile(rb"""include(?:_next)?%s([<"])([^<">\n]+)""" % _GAP)
_WRAPPED_HAS_INCLUDE = re.compile(rb"""INCLUDE\([ \t]*([<"])([^<">\n]+)""")
_MAY_BE_COMPUTED = re.compile(rb"include(?:_next)?[ \t(]+[A-Za-z_]")  # much quicker to rule out
_COMPUTED = re.compile(rb"(?:#[ \t]*|has_)include(?:_next)?[ \t(]+([A-Za-z_].*)")
_DEFINED_AS_HEADER = re.compile(rb"""define[ \t]+\w+[ \t]+[<"]?([\w/+-]*\.[\w./+-]+|[\w/+-]+(?=[">]))""")
# A macro may turn any word of a computed include into a name.
_SUFFIXES = (b"", b".h", b".hpp", b".cuh")


@dataclass(frozen=True)
class _Names:
    anywhere: frozenset[str]
    beside: frozenset[str]  # in quotes, and so first sought in the includer's folder
    defined: frozenset[str]  # what its macros could name
    has_computed: bool


def _names_in(content: bytes) -> _Names:
    found = _INCLUDE.findall(content) + _WRAPPED_HAS_INCLUDE.findall(content)
    computed = _COMPUTED.findall(content) if _MAY_BE_COMPUTED.search(content) else []
    words = [word + suffix for word in re.findall(rb"[\w./+-]+", b" ".join(computed)) for suffix in _SUFFIXES]
    return _Names(
        frozenset(os.fsdecode(name) for _, name in found),
        frozenset(os.fsdecode(name) for opening, name in found if opening == b'"'),
        frozenset(map(os.fsdecode, [*_DEFINED_AS_HEADER.findall(content), *words])),
        bool(computed),
    )


@lru_cache(maxsize=8192)
def _names_on_disk(path: str, _: Stamp) -> _Names:
    with suppress(OSError):
        if os.path.isfile(path):
            return _names_in(Path(path).read_bytes())
    return _names_in(b"")


def inputs_of(
    output: bytes,
    staged: Staged,
    plan: Plan,
    started_ns: int,
    missing: Iterable[str] = (),
    texts: Mapping[str, str] | None = None,
) -> Inputs:
    """`missing` are the headers that it reported so. `texts` are the staged ones, if it read only a part."""
    options, read = staged.unit.options, opened_files(output)
    if isinstance(staged, Mirror):
        given = {stamp(path) for path in staged.texts} - {None}
        read = {
            path for path in read if stamp(path) not in given and os.path.normpath(path) not in staged.texts
        }
    by_file = {path: _names_on_disk(path, stamp(path)) for path in read}
    for path, text in (staged.texts if texts is None else texts).items():
        by_file[path] = _names_in(text.encode(errors="replace"))
    from_environment = [
        each for paths in plan.search_path for each in (paths or "").split(os.pathsep) if each
    ]
    folders = [*values(options, "iquote", "I", "idirafter"), *from_environment, *plan.system_folders]
    computed = {*missing, *values(options, "include", "imacros")}
    if any(each.has_computed for each in by_file.values()):
        computed.update(*(each.defined for each in by_file.values()))
        computed.update(each.partition("=")[2].strip('<">') for each in values(options, "D"))
        computed.update(path[len(top) + 1 :] for path in read for top in folders if is_inside(path, top))
    anywhere = computed.union(*(each.anywhere for each in by_file.values()))
    sought = {folder: set(anywhere) for folder in folders}
    for path, names in by_file.items():
        sought.setdefault(os.path.dirname(path), set()).update(
            names.beside, computed if names.has_computed else ()
        )
    sought[os.sep] = {name[1:] for name in anywhere if os.path.isabs(name)}
    return used_since(started_ns, read, {folder: names for folder, names in sought.items() if names})
