"""Gets the other kernels through cicc, which writes nothing if one kernel's parameters are too large.

An instance is left out with `extern template`. Where C++ cannot name it, as with a lambda for an argument,
its template loses its body, and so all its instances.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from warpgauge.binary.names import Name, demangle
from warpgauge.model import Location, Message
from warpgauge.model.messages import Declaration, Overflow, RefusedKernel, Space
from warpgauge.ptx.module import Module
from warpgauge.ptx.variables import emptied
from warpgauge.source.line_markers import stretches
from warpgauge.source.signatures import Signature, signatures
from warpgauge.source.text import Lines, Span, split_at_commas
from warpgauge.toolchain.assembler import CompileFailure
from warpgauge.toolchain.front_end import FrontEnd, Preprocessed, Translated

_OVERFLOWED = re.compile(
    r"Formal parameter space overflowed \((\d+) bytes required, max (\d+) bytes allowed\) in function (\S+)"
)
_GLOBAL = "__attribute__((global))"
_STATIC = re.compile(r"\bstatic\b")
_EMPTIED = "__warpgauge_emptied"
_SIZE = "__warpgauge_size_"
_UNNAMEABLE = re.compile(r"\{|\)(?: const)?::|_wrapper_t<")


class _Way(Enum):
    """How a kernel is left out. Each is tried if the one before does not compile."""

    INSTANCE = auto()  # `extern template` where it can be named; else only a declaration stays
    REFERENCES = auto()  # the same, for a kernel that must be defined: it is emptied, and takes references
    TEMPLATE_BODY = auto()  # only a declaration stays of any


@dataclass(frozen=True)
class _Offender:
    kernel: RefusedKernel
    name: Name
    used: int
    limit: int

    @property
    def spelling(self) -> str | None:
        """Its signature as C++ that is valid at the end of the file."""
        text = self.name.signature.replace("(anonymous namespace)::", "")
        return None if _UNNAMEABLE.search(text) else text

    @property
    def is_nameable_instance(self) -> bool:
        return bool(self.spelling) and "(anonymous namespace)" not in self.name.signature

    @property
    def types(self) -> list[str]:
        if not self.spelling or "(" not in self.name.signature:
            return []
        listed = self.name.signature.partition(self.name.short)[2].replace("(anonymous namespace)::", "")
        return [each.of(listed) for each in split_at_commas(listed, Span(1, len(listed) - 1), angles=True)]

    def error(self, number: int, ptx: str = "") -> Message:
        sizes = re.findall(rf"{_SIZE}{number}_(\d+) = (\d+);", ptx)
        declarations = tuple(Declaration("", int(size)) for _, size in sorted(sizes, key=lambda s: int(s[0])))
        return Overflow(Space.PARAMETERS, self.used, self.limit, (self.kernel,), declarations).message()


def translate_what_fits(front_end: FrontEnd, source: Preprocessed) -> Translated:
    """Like `front_end.translate`. The output's `errors` name the kernels that were left out."""
    try:
        return front_end.translate(source)
    except CompileFailure as failed:
        found = [
            (match, error.location)
            for error in failed.errors
            if (match := _OVERFLOWED.match(error.text)) and error.location
        ]
        if len(found) < len(failed.errors):
            raise
    names = demangle([match[3] for match, _ in found], front_end.job)
    offenders = [
        _Offender(RefusedKernel(names[match[3]].short, match[3], place), names[match[3]], *map(int, numbers))
        for match, place in found
        for numbers in [match.group(1, 2)]
    ]
    attempts = (_without(source, offenders, way, sized) for sized in (True, False) for way in _Way)
    for attempt in dict.fromkeys(attempts):
        with suppress(CompileFailure):
            output = front_end.translate(attempt)
            errors = tuple(each.error(number, output.text) for number, each in enumerate(offenders))
            return replace(output, text=_without_stand_ins(output.text), errors=errors)
    raise CompileFailure(tuple(each.error(number) for number, each in enumerate(offenders)))


def _without_stand_ins(ptx: str) -> str:
    """A kernel that was emptied must not be shown with the figures of an empty one."""
    module = Module(ptx)
    names = [entry.name for entry in module.entries if _EMPTIED in entry.body]
    return emptied(module, names).text if names else ptx


def _without(source: Preprocessed, offenders: list[_Offender], way: _Way, sized: bool) -> Preprocessed:
    text, added = (source.head + source.rest).decode("latin-1"), []
    edits: dict[Span, str] = {}
    whole_only = {each.kernel.location for each in offenders if not each.is_nameable_instance}
    for number, offender in enumerate(offenders):
        for start, part, signature in _definitions(source.head + source.rest, offender):
            own = {}
            # A static function must be defined if it is used.
            if word := _STATIC.search(part, signature.span.start, signature.name_span.start):
                own[Span(*word.span())] = ""
            if (
                way != _Way.TEMPLATE_BODY
                and signature.is_template
                and offender.kernel.location not in whole_only
            ):
                added.append(f"extern template {_GLOBAL} void {offender.spelling};")
            elif way == _Way.REFERENCES:
                own.update(_by_reference(part, signature))
            else:
                own[signature.body] = ";"
            edits |= {Span(start + span.start, start + span.end): new for span, new in own.items()}
            edits |= _instantiations_as_uses(text, signature.name, start) if signature.is_template else {}
        added += [
            f"__attribute__((device, used)) unsigned {_SIZE}{number}_{index} = sizeof({kind});"
            for index, kind in enumerate(offender.types if sized else ())
        ]
    cut = len(source.head)
    for span, new in sorted(edits.items(), key=lambda edit: -edit[0].start):
        new += "".join(re.findall(r"\n(?:# \d.*)?", span.of(text)))  # every line keeps its number
        text = text[: span.start] + new + text[span.end :]
        cut += len(new) - (span.end - span.start) if span.end <= len(source.head) else 0
    whole = text.encode("latin-1") + "\n".join(["", *added, ""]).encode()
    return replace(source, head=whole[:cut], rest=whole[cut:])


def _instantiations_as_uses(text: str, name: str, start: int) -> dict[Span, str]:
    """Taking an instance's address makes it too, and unlike `template void …;` gives way to `extern`."""
    explicit = re.compile(
        rf"(?<!extern )\btemplate\s+(?!<)[^;{{}}]*?((?:\w*::)*\b{name}\s*(?:<[^;{{}}]*?>)?)"
        r"\s*(\([^;{}]*\))\s*;"
    )
    return {
        Span(*match.span()): re.sub(
            r"\n(?:# \d.*)?", " ", f"void (*__warpgauge_use_{match.start()}){match[2]} = {match[1]};"
        )
        for match in explicit.finditer(text, start)
    }


def _by_reference(text: str, signature: Signature) -> dict[Span, str]:
    """An empty kernel that accepts the same launches."""
    edits = {signature.body: f'{{ asm volatile("// {_EMPTIED}"); }}'}
    for parameter in signature.parameters:
        written = parameter.span.of(text)
        if not re.search(r"[*&\[]", written) and (name := re.search(r"(?:\.\.\.\s*)?\w+\s*\Z", written)):
            kind = re.sub(
                r"\bconst\b|__attribute__\(\(grid_constant\)\)|\n(?:# \d.*)?", " ", written[: name.start()]
            )
            edits[parameter.span] = f"{kind} const& {name[0]}" if kind.strip() else f"{name[0]} const&"
    return edits


def _definitions(whole: bytes, offender: _Offender) -> Iterator[tuple[int, str, Signature]]:
    """The offset of the kernel's file in the preprocessed text, that part of it, and the kernel in that."""
    place: Location = offender.kernel.location
    parts = list(stretches(whole, lambda path: path == place.path))
    if not parts:
        return
    start = parts[0].start
    text = whole[start : parts[-1].end].decode("latin-1").replace(_GLOBAL, "__global__".ljust(len(_GLOBAL)))
    lines, words = Lines(text), re.findall(r"\w+", offender.name.short)
    for signature in signatures(text):
        part = next((p for p in parts if p.start <= start + signature.name_span.start < p.end), None)
        line = part and part.line + signature.line - lines.line_of(part.start - start + 1)
        if signature.name in words and line == place.line:
            yield start, text, signature
