"""First `show` and `sweep` comments for a kernel, guessed from its text for the user to correct."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from warpgauge.model import Edit
from warpgauge.source.definitions import definitions_of
from warpgauge.source.notations import notations, place_for_comment
from warpgauge.source.signatures import Signature
from warpgauge.source.templates import TemplateParameter, names_in, template_parameters
from warpgauge.source.text import Lines, Span, closing, without_comments

_MOST_SWEPT = 3


def show_comment_edit(text: str, signature: Signature, values: Mapping[str, str]) -> Edit:
    """Takes the place of the first `show` comment's values, if that has only one line."""
    clause = f"show({', '.join(f'{name} = {value}' for name, value in values.items())})"
    for each in notations(text, signature, "show")[:1]:
        line = Lines(text).span(each.line)
        start = line.of(text).find("show(")
        if start >= 0 and (end := closing(line.of(text), start + len("show"))):
            return Edit(line.start + start, line.start + end + 1, clause)
    return _comment(text, signature, clause)


def starting_show(text: str, signature: Signature) -> Edit | None:
    needed = [each for each in template_parameters(text, signature) if each.default is None and each.name]
    values = {each.name: _guess(each, text, signature) for each in needed}
    return show_comment_edit(text, signature, values) if values else None


def starting_sweep(text: str, signature: Signature, instance: Sequence[str]) -> Edit | None:
    """Halves and doubles the first few numbers that the kernel depends on. `instance` has its arguments."""
    parameters = template_parameters(text, signature) if signature.is_template else []
    given = {each.name: value for each, value in zip(parameters, instance, strict=False)}
    now = {p.name: given.get(p.name) or p.default or _guess(p, text, signature) for p in parameters if p.name}
    needed = [each.name for each in parameters if each.name and each.name not in given and not each.default]
    code = without_comments(text)
    for name in dict.fromkeys(names_in(Span(signature.span.start, signature.body.end).of(code))):
        if name.isupper() and name not in now and (spans := definitions_of(text, name, signature.body.start)):
            now[name] = spans[0].of(code).strip()
    around = {name: choices for name, value in now.items() if (choices := _around(value))}
    swept = {name: "{" + ", ".join(around[name]) + "}" for name in list(around)[:_MOST_SWEPT]}
    values = {**{name: now[name] for name in needed}, **swept}
    clause = f"sweep({', '.join(f'{name} = {value}' for name, value in values.items())})"
    return _comment(text, signature, clause) if swept else None


def _around(value: str) -> list[str]:
    if value in ("true", "false"):
        return ["false", "true"]
    if value in ("float", "double"):
        return ["float", "double"]
    number = re.fullmatch(r"([1-9]\d{0,5})[uUlL]*", value)
    return (
        [str(each) for each in (int(number[1]) // 2, int(number[1]), int(number[1]) * 2) if each]
        if number
        else []
    )


def _guess(parameter: TemplateParameter, text: str, signature: Signature) -> str:
    if parameter.is_type:
        return "int" if re.search(r"(?i)index|idx|int|offset|size", parameter.name) else "float"
    if re.search(rf"\bbool\s+{parameter.name}\b", signature.span.of(text)):
        return "true"
    return "128" if re.search(r"(?i)thread|block_?size|^B[MN]$", parameter.name) else "8"


def _comment(text: str, signature: Signature, clause: str) -> Edit:
    line, indent = place_for_comment(text, signature)
    start = Lines(text).span(line).start
    return Edit(start, start, f"{indent}// warpgauge: {clause}\n")
