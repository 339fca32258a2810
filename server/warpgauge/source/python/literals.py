"""Python's string literals as they stand in a file, and the CUDA C++ that can be seen in them.

A view of a Python file has blanks for all but that code. So the scanners for C++ can read it, and every
offset, line and column in it is the file's own.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from warpgauge.model import Edit
from warpgauge.source.text import Span, blanked
from warpgauge.source.units import is_python

_TOKEN = re.compile(
    r"(?P<comment>\#[^\n]*)|(?:\b(?P<prefix>[rRbBuUfF]{1,2}))?"
    r"(?P<quote>\"\"\"|'{3}|\"|')(?P<body>(?>(?:[^\\\"']+|\\.|(?!(?P=quote))[\"'])*))(?P=quote)?",
    re.DOTALL,
)
ESCAPE = r"\\(?:[0-7]{1,3}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|N\{[^}]*\}|[\n\\'\"abfnrtv])"
_DEVICE_CODE = re.compile(r"__global__|__device__|warpgauge:")
_BETWEEN_JOINED = re.compile(r"(?>[\s\\+]+|#[^\n]*)*")
_BRACES = re.compile(r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}")
_FLOOR_DIVISION = "÷÷"  # in a view, for the // of a field, which would start a comment
_SILENCING = re.compile(r"# (?=warpgauge:\s*ignore)")
FIELD = re.compile(r"\$\w+|\$?(?<!\{)\{[^{}\n]*\}(?!\})|%(?:\(\w+\))?[-+#0]*\d*(?:\.\d+)?[sdifgeru]")
_LINE_BEFORE_AN_ESCAPED_BREAK = re.compile(r"(?://|#)(?:(?!\\n).)*(?=\\n[^\n])")


@dataclass(frozen=True)
class Literal:
    span: Span  # with its prefix and quotes
    body: Span
    prefix: str
    quote: str


def literals_in(text: str, start: int = 0, end: int | None = None) -> Iterator[Literal]:
    for token in _TOKEN.finditer(text, start, len(text) if end is None else end):
        if token["quote"]:
            yield Literal(
                Span(*token.span()),
                Span(*token.span("body")),
                (token["prefix"] or "").lower(),
                token["quote"],
            )


def code_of(path: str, text: str) -> str:
    """What the scanners for C++ should read of a file."""
    return _device_code_view(text) if is_python(path) else text


@lru_cache(maxsize=8)
def _device_code_view(text: str) -> str:
    if not _DEVICE_CODE.search(text):
        return ""
    return view(text, set(_with_device_code(text)).__contains__)


def _with_device_code(text: str) -> list[Literal]:
    """With those that Python joins to them, as it does with a literal for each line."""
    runs: list[list[Literal]] = []
    for each in literals_in(text):
        is_joined = runs and _BETWEEN_JOINED.fullmatch(text, runs[-1][-1].span.end, each.span.start)
        runs[-1].append(each) if is_joined else runs.append([each])
    return [
        each for run in runs if any(_DEVICE_CODE.search(one.body.of(text)) for one in run) for each in run
    ]


def view(text: str, is_shown: Callable[[Literal], bool]) -> str:
    parts, position = [], 0
    for literal in filter(is_shown, literals_in(text)):
        parts += [_around(text[position : literal.body.start]), _as_code(literal, text)]
        position = literal.body.end
    return "".join([*parts, _around(text[position:])])


def _around(python: str) -> str:
    """Blank, except for the comments that silence a finding."""
    if "warpgauge:" not in python:
        return blanked(python)
    return "\n".join(map(_line_around, python.split("\n")))


def _line_around(line: str) -> str:
    if not (found := _SILENCING.search(line)):
        return blanked(line)
    # A comment on a line of its own is about the next line, so some code must stay.
    code = ";" * bool(line[: found.start()].strip())
    return code.ljust(found.start()) + "//" + line[found.end() :]


def _doubles_braces(literal: Literal, text: str) -> bool:
    return "f" in literal.prefix or bool(re.search(r"\)\s*\{\{", literal.body.of(text)))


def _as_code(literal: Literal, text: str) -> str:
    code = literal.body.of(text).replace("%%", "% ")
    if _doubles_braces(literal, text):
        code = _BRACES.sub(
            lambda m: m[0][0] + " " if m[0] in ("{{", "}}") else m[0].replace("//", _FLOOR_DIVISION), code
        )
    if "r" in literal.prefix:
        return code
    if len(literal.quote) == 1:
        code = _LINE_BEFORE_AN_ESCAPED_BREAK.sub(lambda line: blanked(line[0]), code)
    return re.sub(ESCAPE, lambda each: f" {each[0][1]}" if each[0][1] in "\\'\"" else blanked(each[0]), code)


def in_file(path: str, text: str, edit: Edit) -> Edit:
    """An edit of a file's view, as it must be made to the file: inside a string, and escaped for it."""
    if not is_python(path):
        return edit
    shown = _with_device_code(text)
    holding = (each for each in literals_in(text) if each.body.start <= edit.start <= each.body.end)
    literal = next(holding, None) or next((each for each in shown if edit.start < each.body.start), shown[-1])
    start, end = (min(max(each, literal.body.start), literal.body.end) for each in (edit.start, edit.end))
    body = literal.body.of(text)
    doubled = "{}" * _doubles_braces(literal, text) + "%" * ("%%" in body)

    def escaped(match: re.Match[str]) -> str:
        if len(match[0]) > 1 and match[0] in body:  # a field, which the edit has copied
            return match[0]
        return "".join(_escaped(each, literal, doubled) for each in match[0])

    # What stands before the string on its line is blank in the view, but is no indent.
    written = re.sub(rf"^ {{0,{max(start - edit.start, 0)}}}", "", edit.text).replace(_FLOOR_DIVISION, "//")
    return Edit(start, end, re.sub(rf"{FIELD.pattern}|(?s:.)", escaped, written))


def _escaped(character: str, literal: Literal, doubled: str) -> str:
    if character == "\n" and len(literal.quote) == 1:
        return f'{literal.quote} "\\n" {literal.prefix}{literal.quote}' if "r" in literal.prefix else "\\n"
    if character in ("\\", literal.quote) and "r" not in literal.prefix:
        return "\\" + character
    return character * (1 + (character in doubled))
