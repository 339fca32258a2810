"""A kernel template's parameters, and the code that names one of its instances."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from warpgauge.model import WarpgaugeError
from warpgauge.source.signatures import Signature
from warpgauge.source.text import Span, code_only, without_comments

_OPENING = re.compile(r"\btemplate\s*<")
_SIGN = re.compile(r"<<|[<>]=|->|[<>(){}\[\],;]")
_EQUALS = re.compile(r"(?<![=!<>])=(?!=)")
_AFTER_A_NAME = re.compile(r"(?<!\w)[^\W\d]\w*\s*\Z")
_WORD = re.compile(r"(?<![\w.])(?<!::)[^\W\d]\w*")
_DECLARED = re.compile(r".*?\S\s*(?<![\w:])([^\W\d]\w*)\s*", re.DOTALL)
_IS_TYPE = re.compile(r"\s*(?:template\b|(?:class|typename)\b[\s.]*\w*\s*\Z)")
_TYPE_WORDS = {"int", "long", "short", "char", "bool", "unsigned", "size_t", "auto", "class", "typename"}
_BRACE = re.compile(r"((?:\binline\s+)?\bnamespace\b[\w\s:]*)?\{|\}")


@dataclass(frozen=True)
class TemplateParameter:
    name: str  # empty if it has none
    is_type: bool
    is_pack: bool
    default: str | None
    default_span: Span | None


def list_at(code: str, start: int) -> tuple[list[Span], int]:
    """The items from `start` to the bracket that closes their list, and that bracket's offset.

    A `<` after a name opens an inner list, and any other is an operator.
    """
    nesting, cuts, end = list[str](), [start - 1], len(code)
    for sign in _SIGN.finditer(code, start):
        text, in_angles = sign[0], not nesting or nesting[-1] == "<"
        if text in "([{" or (text == "<" and in_angles and _AFTER_A_NAME.search(code, start, sign.start())):
            nesting.append(text)
        elif text in ")]};" or (text == ">" and in_angles):
            while text != ">" and nesting and nesting[-1] == "<":
                nesting.pop()
            if not nesting:
                end = sign.start()
                break
            nesting.pop()
        elif text == "," and not nesting:
            cuts.append(sign.start())
    spans = (_trimmed(code, Span(a + 1, b)) for a, b in zip(cuts, [*cuts[1:], end], strict=True))
    return [span for span in spans if span.start < span.end], end


def _trimmed(code: str, span: Span) -> Span:
    text = span.of(code)
    return Span(span.end - len(text.lstrip()), span.start + len(text.rstrip()))


def template_parameters(text: str, signature: Signature) -> list[TemplateParameter]:
    code = without_comments(text)
    opening = _OPENING.search(code_only(text), signature.span.start, signature.name_span.start)
    found = []
    for span in list_at(code, opening.end())[0] if opening else ():
        equals = _EQUALS.search(code, span.start, span.end)
        declared = code[span.start : equals.start() if equals else span.end]
        default = code[equals.end() : span.end] if equals else ""
        named = _DECLARED.fullmatch(declared)
        found.append(
            TemplateParameter(
                named[1] if named and named[1] not in _TYPE_WORDS else "",
                bool(_IS_TYPE.match(declared)),
                "..." in declared,
                " ".join(default.split()) if equals else None,
                _trimmed(code, Span(span.end - len(default), span.end)) if equals else None,
            )
        )
    return found


def arguments_in(instance: str) -> list[str]:
    """Those of a demangled name such as `ns::tile<16, float>`."""
    start = instance.find("<") + 1
    return [span.of(instance) for span in list_at(instance, start)[0]] if start else []


def substituted(expression: str, values: Mapping[str, str]) -> str:
    return _WORD.sub(lambda word: values.get(word[0], word[0]), expression)


def names_in(expression: str) -> list[str]:
    return _WORD.findall(expression)


def template_arguments(parameters: Sequence[TemplateParameter], values: Mapping[str, str]) -> tuple[str, ...]:
    """Those that name the instance with these values. Defaults are written out only before a given value."""
    if missing := [
        p.name for p in parameters if p.name not in values and p.default is None and not p.is_pack
    ]:
        listed = ", ".join(name or "an unnamed parameter" for name in missing)
        raise WarpgaugeError(f"there is no value and no default for {listed}")
    last = max((at for at, each in enumerate(parameters) if each.name in values), default=-1)
    arguments, known = [], dict[str, str]()
    for each in parameters[: last + 1]:
        value = values.get(each.name) or substituted(each.default or "", known)
        is_plain = each.is_type or each.is_pack or re.fullmatch(r"[\w:.]+", value)
        known[each.name] = value if is_plain else f"({value})"
        arguments.append(known[each.name])
    return tuple(arguments)


def namespaces_at(text: str, offset: int) -> Iterator[str]:
    """What opens each namespace around a place, outermost first."""
    openers: list[str | None] = []
    for brace in _BRACE.finditer(code_only(text), 0, offset):
        openers = openers[:-1] if brace[0] == "}" else [*openers, brace[1]]
    return (" ".join(each.split()) for each in openers if each)
