"""Where a text gives a name its value: a `#define`, a constant or a type's alias."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from warpgauge.model import Edit
from warpgauge.source.scopes import function_at
from warpgauge.source.text import Span, code_only, directives


def macro_values(text: str, name: str) -> Iterator[Span]:
    """Each span starts right after the name, so it has room for a value even where the macro has none."""
    for each in directives(text) if name in text else ():
        if match := re.match(rf"#\s*define\s+{name}(?![\w(])", each.code):
            yield Span(each.span.start + match.end(), each.span.start + len(each.code.rstrip()))


def constant_values(text: str, name: str, used_at: int | None = None) -> Iterator[Span]:
    """Those outside functions, and those in the function around `used_at`."""
    code = code_only(text)
    for match in re.finditer(rf"\b{name}\s*=(?!=)|\btypedef\b([^;{{}}]*?)\s\s*{name}\s*;", code):
        lead = code[max(code.rfind(end, 0, match.start()) for end in ";{}") + 1 : match.start()]
        if not match[1] and (not re.search(r"\b(?:const|constexpr|using)\b", lead) or _is_in_a_list(lead)):
            continue
        function = function_at(code, match.start())
        if not function or (used_at is not None and function.body.holds(used_at)):
            yield Span(*match.span(1)) if match[1] else _initialiser(code, match.end(), "using" in lead)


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
