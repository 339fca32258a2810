"""What one declaration of preprocessed C++ declares, judged from its first words."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple

from warpgauge.toolchain.fast.declarations import CLASS_KEYS, outline, owner

OPERATOR = b"operator"
LITERAL = b"__literal_"  # before the suffix of a literal operator
QUALIFIED = b"::"  # before the name of a class that is specialised from outside its namespace
_FOR_THE_DEVICE = re.compile(rb"\(\((?:device|global)\)\)")
_NEEDS_ITS_BODY = re.compile(rb"\b(?:const(?:expr|eval)|auto)\b")
_LIKELY_NAME = re.compile(
    rb"\b(?:struct|class|union)\s+(\w+)\s*[{:;]|\b(?!sizeof|__attribute__|decltype)(\w+)\s*\("
)
LABELS = re.compile(rb"\b(?:public|protected|private)\s*:(?!:)")
_DECLARATOR = re.compile(rb"[},][\s*&]*(\w+)\s*(?=[=\[;,])")
_AFTER_PARAMETERS = re.compile(rb"enable_if|->|\)\s*(?::(?!:)|noexcept|requires)")
_POINTER = re.compile(rb"\s*[*&]+\s*(?:const\s+)?(\w+)")
_INITIALISER = re.compile(rb"=\s*\{[^{}]*\}\s*;\Z")
_SUFFIX = re.compile(rb'\s*""\s*(\w+)')
_ENUMERATOR = re.compile(rb"[{,]\s*(\w+)")


def _nested(opener: bytes, closer: bytes, depth: int = 6) -> bytes:
    inner = b"|" + _nested(opener, closer, depth - 1) if depth else b""
    return rb"\%s(?>(?:[^\%s\%s]++%s)*)\%s" % (opener, opener, closer, inner, closer)


_CONSTRAINT = rb"\s*!?\s*(?:requires\s*(?:%s\s*)?%s|%s|(?:[\w:]++\s*(?:%s)?)(?:::\w+)?)\s*" % (
    *(_nested(b"(", b")"), _nested(b"{", b"}")),
    *(_nested(b"(", b")"), _nested(b"<", b">")),
)
_REQUIRES_CLAUSE = re.compile(rb">\s*requires\b%s(?:(?:&&|\|\|)%s)*" % (_CONSTRAINT, _CONSTRAINT))


class Kind(Enum):
    CLASS = auto()
    KERNEL = auto()
    DEVICE_FUNCTION = auto()
    FUNCTION = auto()  # device code may need its value or its type
    HOST_FUNCTION = auto()  # device code never needs its body
    USING = auto()  # brings in a name from another namespace
    OTHER = auto()


FUNCTIONS = (Kind.DEVICE_FUNCTION, Kind.FUNCTION, Kind.HOST_FUNCTION)


class Shape(NamedTuple):
    kind: Kind
    names: tuple[bytes, ...] = ()
    applies_to: bytes = b""  # the parameters of a function, or the arguments of a specialisation
    member: bytes = b""  # for a function that is defined outside its class, which `names` then holds


def shape_of(lead: bytes, body: bytes) -> Shape:
    """`lead` runs to the first brace, or to the end. Too many names cost time; too few, the slice."""
    lead = _REQUIRES_CLAUSE.sub(b"> ", lead) if b"requires" in lead else lead
    tokens, after = outline(lead)
    if not tokens:
        return Shape(Kind.OTHER, tuple(a or b for a, b in _LIKELY_NAME.findall(lead)))
    if (
        tokens[0] == b"static_assert"
        or tokens[:2] == [b"extern", b"template"]
        or (len(tokens) < 2 and tokens != [OPERATOR])
    ):
        return Shape(Kind.OTHER)
    if b"using" in tokens:
        return Shape(Kind.OTHER if tokens[-1] == b"=" else Kind.USING, (tokens[-2],))
    if tokens[-1] == b"(" and (pointer := _POINTER.match(after)):
        return Shape(Kind.OTHER, (pointer[1],))
    if tokens[-1] in (b"(", OPERATOR) and b"typedef" not in tokens:
        return _function(tokens, lead, after)
    declarators = () if b"template" in tokens else _DECLARATOR.findall(_after_braces(body) or lead)
    if b"enum" in tokens:
        enumerators = () if CLASS_KEYS.intersection(tokens) else _ENUMERATOR.findall(b"{" + body)
        return Shape(Kind.OTHER, (*_after_key(tokens)[:2], *enumerators, *declarators))
    named = _after_key(tokens)
    if named and (tokens[-1] == b"{" or len(named) == 2):
        kind = Kind.CLASS if b"template" in tokens or not declarators else Kind.OTHER
        if named[1:2] == [b"::"]:
            last = next(word for word, then in zip(named[::2], named[1::2], strict=False) if then != b"::")
            return Shape(kind, (named[0], QUALIFIED + last), _arguments(last, lead))
        return Shape(kind, (named[0], *declarators), _arguments(named[0], lead))
    name = owner(tokens[:-1])
    listed = (tokens[index - 1] for index, token in enumerate(tokens) if token == b",")
    return Shape(Kind.OTHER, (name, *listed, *declarators), _arguments(name, lead))


def _function(tokens: list[bytes], lead: bytes, after: bytes) -> Shape:
    is_operator = tokens[-1] == OPERATOR
    is_member = b"::" in tokens[-2:-1] if is_operator else b"::" in tokens[-4:-2] and b"~" in tokens[-3:]
    is_member = is_member or (not is_operator and tokens[-3:-2] == [b"::"])
    name = OPERATOR if is_operator and not is_member else owner(tokens if is_operator else tokens[:-1])
    if is_operator and (suffix := _SUFFIX.match(after)):
        name = LITERAL + suffix[1]
    if b"((global))" in lead:
        return Shape(Kind.KERNEL, (tokens[-2],))
    if _FOR_THE_DEVICE.search(lead):
        kind = Kind.DEVICE_FUNCTION
    else:
        kind = Kind.FUNCTION if _NEEDS_ITS_BODY.search(lead) else Kind.HOST_FUNCTION
    applies_to = _arguments(name, lead) + b" " + _AFTER_PARAMETERS.split(after)[0]
    if b"friend" in tokens:
        return Shape(kind, (name,), applies_to if kind == Kind.HOST_FUNCTION else b"")
    if is_member:
        member = OPERATOR if is_operator else tokens[-2]
        return Shape(kind, () if kind == Kind.HOST_FUNCTION else (name,), applies_to, member)
    return Shape(kind, (name,), applies_to)


def _after_braces(body: bytes) -> bytes:
    """From the brace that closes the first one, without an initialiser's."""
    body = _INITIALISER.sub(b"=;", body[-200:])
    return body[body.rfind(b"}") :]


def _after_key(tokens: list[bytes]) -> list[bytes]:
    keys = [index for index, token in enumerate(tokens) if token in CLASS_KEYS or token == b"enum"]
    return tokens[keys[-1] + 1 :] if keys else []


def _arguments(name: bytes, lead: bytes) -> bytes:
    """What stands in angle brackets after the name, where that is the declared one."""
    if not re.search(rb"\w\s*<", lead[max(lead.find(name), 0) :][: len(name) + 4]) and lead.count(name) < 2:
        return b""
    depth, opening = 0, 0
    for match in re.finditer(rb"\w+\s*<|[<>]|[:=(]", lead.replace(b"::", b"..")):
        if match[0].endswith(b"<"):
            if not depth and match[0][:-1].strip() == name:
                opening = match.end()
            depth += 1
        elif match[0] == b">":
            depth -= 1
            if opening and not depth:
                return lead[opening : match.start()]
        elif not depth and match[0] != b"(":
            break
    return b""
