"""The words and places for too much static shared, constant or parameter memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from warpgauge.checks.check import TextOf
from warpgauge.model import Location, Related
from warpgauge.model.messages import Overflow, RefusedKernel, Space
from warpgauge.source.device_variables import declaration_of, scope_and_name
from warpgauge.source.signatures import signature_at
from warpgauge.source.text import Lines

_MOST_NAMED, _MOST_RELATED = 4, 12
_FIXES = {
    Space.SHARED: "Make the arrays smaller, or use dynamic shared memory.",
    Space.CONSTANT: "Make the tables smaller, or declare one __device__ const.",
    Space.PARAMETERS: "Copy the large argument to device memory, and pass a pointer.",
}


@dataclass(frozen=True)
class Explained:
    place: Location | None  # None if it is all in a library
    message: str
    related: tuple[Related, ...]
    details: tuple[str, ...]


@dataclass(frozen=True)
class _Part:
    name: str
    size: int | None
    place: Location | None


def explained(
    overflows: Sequence[Overflow], own_files: frozenset[str], text_of: TextOf
) -> Iterator[Explained]:
    """The instances of one template are reported together, the largest first."""
    groups: dict[object, list[Overflow]] = {}
    for each in sorted(overflows, key=lambda each: (-each.used, each.summary)):
        groups.setdefault((each.space, each.location), []).append(each)
    texts = {path: text_of(path) for path in sorted(own_files)}
    for worst, *others in groups.values():
        parts = list(
            _parameters(worst, text_of) if worst.space == Space.PARAMETERS else _arrays(worst, texts)
        )
        details = [f"{_first_few([_sized(each) for each in parts])}."] if parts else []
        if others:
            also = [f"{each.kernels[0].name} ({each.used:,})" for each in others if each.kernels]
            details.append(f"Also over it: {_first_few(also)}.")
        related = [Related(each.place, _sized(each)) for each in parts if each.place][:_MOST_RELATED]
        kernels = [_name_place(each, text_of) for each in worst.kernels if each.location.path in texts]
        if worst.space == Space.CONSTANT:
            places = [*(each.location for each in related), *kernels]
        else:
            places = [*kernels, *(each.location for each in related if each.location.path in texts)]
        if worst.space == Space.SHARED:
            details.append("For more, declare them extern __shared__ and opt in with cudaFuncSetAttribute.")
        message = f"{worst.summary}. {_FIXES[worst.space]}"
        yield Explained(next(iter(places), None), message, tuple(related), tuple(details))


def _arrays(overflow: Overflow, texts: dict[str, str]) -> Iterator[_Part]:
    keyword = "__shared__" if overflow.space == Space.SHARED else "__constant__"
    kernel = overflow.kernels[0] if overflow.space == Space.SHARED and overflow.kernels else None
    for index, each in enumerate(overflow.declarations):
        scope, name = scope_and_name(each.name)
        is_kernels = kernel and scope == scope_and_name(kernel.name)[1]
        start = kernel.location if kernel and is_kernels else None
        place = declaration_of(each.name, keyword, texts, start) if index < _MOST_RELATED else None
        yield _Part(f"{name} in {scope}" if scope and not is_kernels else name, each.size, place)


def _parameters(overflow: Overflow, text_of: TextOf) -> list[_Part]:
    place = overflow.location
    if not place or not (signature := signature_at(text := text_of(place.path), place.line)):
        return []
    sizes: list[int | None] = [each.size for each in overflow.declarations]
    if len(sizes) != len(signature.parameters):  # not known, or a pack
        sizes = [None] * len(signature.parameters)
    parts = [
        _Part(each.name or each.span.of(text), size, Lines(text).location(place.path, each.span))
        for each, size in zip(signature.parameters, sizes, strict=True)
        if size or "*" not in each.span.of(text)
    ]
    return sorted(parts, key=lambda each: -(each.size or 0))


def _sized(part: _Part) -> str:
    return f"{part.name} takes {part.size:,} bytes" if part.size else f"{part.name} is passed by value"


def _first_few(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + more


def _name_place(kernel: RefusedKernel, text_of: TextOf) -> Location:
    place = kernel.location
    signature = signature_at(text := text_of(place.path), place.line)
    return Lines(text).location(place.path, signature.name_span) if signature else place
