"""Code that makes chosen instances of kernel templates, each with a mark that tells which kernel it became.

A mark is an empty kernel whose template argument is the instance's address, so its mangled name holds the
instance's. A `__device__` pointer to the instance would not do: it changes the instance's registers.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from warpgauge.model import Edit
from warpgauge.source.signatures import Signature
from warpgauge.source.templates import names_in, namespaces_at
from warpgauge.source.text import without_comments

MARK, USE = "__warpgauge_mark", "__warpgauge_use"
Instance = tuple[Signature, Sequence[str]]  # with its template arguments
Numbered = Mapping[int, Sequence[str]]  # the arguments of one template's instances


def marks(text: str, instances: Mapping[int, Instance]) -> Iterator[Edit]:
    """The edits for instances by number. No line moves."""
    by_template: dict[Signature, dict[int, Sequence[str]]] = {}
    for number, (signature, arguments) in instances.items():
        by_template.setdefault(signature, {})[number] = arguments
    for signature, numbered in by_template.items():
        names = {name for each in numbered.values() for argument in each for name in names_in(argument)}
        if any(_is_declared_after(text, name, signature.body.end) for name in names):
            yield marks_at_end(text, signature, numbered, list(namespaces_at(text, signature.span.start)))
        else:
            yield Edit(signature.body.end, signature.body.end, _marks(signature, numbered))


def marks_at_end(text: str, signature: Signature, numbered: Numbered, openers: Sequence[str]) -> Edit:
    """`text` may be that of a file which includes the template's. `openers` open its namespaces."""
    guard = f"{MARK}s_{signature.line}"
    within = "".join(f"{each} {{" for each in openers) + _marks(signature, numbered) + "}" * len(openers)
    return Edit(len(text), len(text), f"\n\n#ifndef {guard}\n#define {guard}\n{within}\n#endif\n")


def _marks(signature: Signature, numbered: Numbered) -> str:
    return "".join(_mark(n, f"&{signature.name}<{', '.join(each)} >") for n, each in numbered.items())


def _mark(number: int, address: str) -> str:
    return (
        f" template <class __wg_T, __wg_T __wg_K> __global__ void {MARK}{number}_() {{}}"
        f" __attribute__((used)) void {USE}{number}_()"
        f" {{ (void)(void*){MARK}{number}_<decltype({address}), {address}>; }}"
    )


def as_device_code(text: str) -> str:
    """NVRTC compiles no host code, so there a kernel must use each mark."""
    return re.sub(
        rf"__attribute__\(\(used\)\) void ({USE}\d+_)\(\) {{ \(void\)",
        r"__global__ void \1(void** p) { *p = ",
        text,
    )


def _is_declared_after(text: str, name: str, offset: int) -> bool:
    declaration = rf"(?:\b(?:struct|class|enum|using|namespace|define)\s+{name}\b|\b{name}\s*[=;])"
    first = re.search(rf"\b{name}\b", without_comments(text))
    is_later = first is not None and first.start() > offset
    return is_later and bool(re.search(declaration, without_comments(text)[offset:]))
