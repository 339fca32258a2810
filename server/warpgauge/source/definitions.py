"""Where a text gives a name its value: a `#define`, a constant, an enumerator or a type's alias."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from warpgauge.model import Edit
from warpgauge.source.scopes import function_at
from warpgauge.source.templates import list_at
from warpgauge.source.text import Span, code_only, directives

_ENUM = re.compile(r"\benum\b[\w\s:]*\{\Z")


def macro_values(text: str, name: str) -> Iterator[Span]:
    """Each span starts right after the name, so it has room for a value even where the macro has none."""
    for each in directives(text) if name in text else ():
        if match := re.match(rf"#\s*define\s+{name}(?![\w(])", each.code):
            yield Span(each.span.start + match.end(), each.span.start + len(each.code.rstrip()))


def constant_values(text: str, name: str, used_at: int | None = None) -> Iterator[Span]:
    """Those outside functions, and those in the function around `used_at`."""
    code = code_only(text)
    for span in all_constant_values(text, name):
        function = function_at(code, span.start)
        if not function or (used_at is not None and function.body.holds(used_at)):
            yield span


def all_constant_values(text: str, name: str) -> Iterator[Span]:
    code = code_only(text)
    forms = rf"\b{name}\s*(?:=(?!=)|\{{(?=[^{{}};]+\}}\s*[;,]))|\btypedef\b([^;{{}}]*?)\s\s*{name}\s*;"
    for match in re.finditer(forms, code) if name in text else ():
        start = max(code.rfind(end, 0, match.start()) for end in ";{}") + 1
        lead = code[start : match.start()]
        if match[1]:
            yield Span(*match.span(1))
        elif _ENUM.search(code, max(start - 200, 0), start):
            if values := list_at(code, match.end())[0]:
                yield Span(match.end(), values[0].end)
        elif not re.search(r"\b(?:const|constexpr|using)\b", lead) or _is_in_a_list(lead):
            continue
        elif match[0].endswith("{"):
            yield Span(match.end(), code.index("}", match.end()))
        else:
            yield _initialiser(code, match.end(), "using" in lead)


def _is_in_a_list(lead: str) -> bool:
    return lead.count("(") > lead.count(")") or bool(re.search(r"\btemplate\b", lead))


def _initialiser(code: str, start: int, is_type: bool) -> Span:
    """A constant's statement may go on to declare others."""
    end = code.find(";", start) if ";" in code[start:] else len(code)
    declared = None if is_type else re.compile(r",\s*\w+\s*=(?!=)").search(code, start, end)
    return Span(start, declared.start() if declared else end)


def definitions_of(text: str, name: str, used_at: int | None = None) -> list[Span]:
    return [*macro_values(text, name)] or [*constant_values(text, name, used_at)]


def redefinitions(text: str, values: Mapping[str, str], used_at: int | None = None) -> list[Edit]:
    """The edits that give these names new values. No line moves."""
    return [
        Edit(span.start, span.end, _in_place_of(span.of(text), value))
        for name, value in values.items()
        for span in definitions_of(text, name, used_at)
    ]


def _in_place_of(old: str, value: str) -> str:
    blanks = re.match(r"[ \t]*", old)
    return (blanks[0] if blanks and blanks[0] else " ") + value + "".join(re.findall(r" ?\\?\n", old))
