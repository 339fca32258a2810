"""Code that makes a kernel template's instances, in place of the host code that launches them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from warpgauge.toolchain.fast.declarations import code_of
from warpgauge.toolchain.fast.slices.index import Declaration
from warpgauge.toolchain.fast.slices.shapes import Kind

_UNNAMED_NAMESPACE = "(anonymous namespace)::"
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*"')
_LOCAL_CONSTANT = re.compile(
    rb"\s*(?:using\s+(\w+)[^=]*=|typedef\b.*\b(\w+)\s*;|(?:static\s+)?const(?:expr)?\s[\w\s:]*\b(\w+)\s*=)",
    re.DOTALL,
)
_STATEMENT = re.compile(rb"[^{};]*[{};]")
_WORD = re.compile(rb"\w+")


def instance_named(name: str) -> bytes:
    """A statement for an instance with this demangled name."""
    return b"(void)(void*)%s;" % name.replace(_UNNAMED_NAMESPACE, "").encode()


def instances_named_in(name: bytes, code: Iterable[Declaration]) -> list[tuple[Declaration, bytes]] | None:
    """A statement for each place that names an instance, with the local types and constants that it needs.

    That covers PyTorch's AT_DISPATCH. None where only a compiler could tell the template's arguments.
    """
    found = []
    mention = re.compile(rb"(?:\w+\s*::\s*)*\b%s\b\s*(<(?!<))?" % re.escape(name))
    for declaration in code:
        start, _, end, _ = declaration.piece
        if declaration.index.text.find(name, start, end) < 0 or declaration.shape.kind == Kind.KERNEL:
            continue
        text = _STRING.sub(b'""', code_of(declaration.index.text, start, end))
        for match in mention.finditer(text):
            instance = match[1] and _with_arguments(text, match)
            if not instance or text.lstrip().startswith(b"template"):
                return None
            locals_ = b"".join(_needed(instance, _statements_in_scope(text[: match.start()])))
            found.append((declaration, b"%s(void)(void*)%s;" % (locals_, instance)))
    return found


def _with_arguments(text: bytes, name: re.Match[bytes]) -> bytes:
    angles, parentheses = 1, 0
    for sign in re.compile(rb"[<>();]").finditer(text, name.end()):
        parentheses += (sign[0] == b"(") - (sign[0] == b")")
        angles += 0 if parentheses else (sign[0] == b"<") - (sign[0] == b">")
        if not angles:
            return text[name.start() : sign.end()]
        if sign[0] == b";":
            break
    return b""


def _statements_in_scope(before: bytes) -> list[bytes]:
    blocks: list[list[bytes]] = [[]]
    for statement in _STATEMENT.findall(before):
        if statement.endswith(b"{"):
            blocks.append([])
        elif statement.endswith(b"}"):
            blocks = blocks[:-1] or [[]]
        else:
            blocks[-1].append(statement)
    return [statement for block in blocks for statement in block]


def _needed(instance: bytes, statements: list[bytes]) -> Iterator[bytes]:
    names, needed = set(_WORD.findall(instance)), []
    for statement in reversed(statements):
        if (match := _LOCAL_CONSTANT.match(statement)) and (name := match[match.lastindex or 0]) in names:
            names = names.union(_WORD.findall(statement)) - {name}
            needed.append(statement)
    return reversed(needed)
