"""The errors that the preprocessor, cicc, cudafe++ and ptxas print."""

from __future__ import annotations

import re

from warpgauge.base.paths import canonical
from warpgauge.model import Location, Message

_MOST_ERRORS = 500
_EDG = re.compile(
    r"(?P<path>/.*?)\((?P<line>\d+)\): (?:catastrophic |internal )?[eE]rror(?: #[\w-]+)?: (?P<text>.*)"
)
_GCC = re.compile(r"(?P<path>/.*?):(?P<line>\d+):(?:\d+:)? (?:fatal )?error: (?P<text>.*)")
_PTXAS = re.compile(r"ptxas (?:\S+, line (?P<ptx_line>\d+); )?(?:error|fatal) *: (?P<text>.*)")
_UNPLACED = re.compile(
    r"(?:<command-line>|cc1plus|\S*(?:gcc|g\+\+|c\+\+)\S*): (?:fatal )?error: (?P<text>.*)"
    r"|Error: (?P<other>.*)"
)
_INCLUDED_FROM = re.compile(r"(?:In file included| +) from (/.*?):(\d+)[:,]")
_INSTANTIATED_AT = re.compile(r" at line (\d+)(?: of (/.*))?$")


def errors_in(output: str) -> tuple[Message, ...]:
    errors: list[Message] = []
    included_from: list[Location] = []
    in_error = False
    for line in output.split("\n"):
        line = line[:4000].rstrip()
        if match := _INCLUDED_FROM.match(line):
            included_from.append(_location(match[1], match[2]))
        elif match := _PTXAS.match(line):
            if "aborted due to errors" not in line:
                errors.append(Message(match["text"], ptx_line=int(match["ptx_line"] or 0) or None))
        elif match := _EDG.match(line) or _GCC.match(line):
            errors.append(
                Message(match["text"], _location(match["path"], match["line"]), tuple(included_from))
            )
            included_from, in_error = [], True
        elif match := _UNPLACED.match(line):
            errors.append(Message(match["text"] or match["other"]))
        elif line and not line.startswith(" "):
            included_from, in_error = [], False
        elif in_error and (match := _INSTANTIATED_AT.search(line)) and (place := errors[-1].location):
            step = _location(match[2] or place.path, match[1])
            errors[-1] = Message(errors[-1].text, place, (*errors[-1].through[:20], step))
        if len(errors) >= _MOST_ERRORS:
            break
    return tuple(dict.fromkeys(errors))


def _location(path: str, line: str) -> Location:
    return Location(canonical(path.replace("\0", "")), int(line[:9]))
