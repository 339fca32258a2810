"""Which of the source's variables the parts of a frame hold.

PTX names none of them, pads them, and gives one part to several whose lifetimes do not overlap.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from warpgauge.checks.check import TextOf
from warpgauge.checks.local_objects import is_argument_copy
from warpgauge.checks.places import code_location
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.variable_sizes import Sizes, WithTexts, variable_sizes
from warpgauge.model import Kernel, Location
from warpgauge.model.facts import Indexing, LocalArray, LocalArrays, LocalObject, LocalUse
from warpgauge.ptx.local_memory import MOST_PADDING
from warpgauge.source.arrays import Candidate, Declared, candidates, in_scope
from warpgauge.source.text import Lines
from warpgauge.source.variables import Kind

Places = tuple[Location, ...]


@dataclass(frozen=True)
class _Part:
    """A part of a frame, with what each access to it may mean in the source."""

    found: LocalObject
    options: Mapping[Indexing, Sequence[Candidate]]
    is_guess: bool  # no line is sure to name a variable, so only one of the part's size will do

    @property
    def variables(self) -> list[Declared]:
        return list(dict.fromkeys(each.declared for options in self.options.values() for each in options))

    def size_without_asking(self, declared: Declared) -> int | None:
        is_alone = self.found.is_unpadded and not self.is_guess and self.variables == [declared]
        is_array = declared.variable.kind == Kind.ARRAY
        return declared.variable.literal_bytes or (self.found.size_bytes if is_alone and is_array else None)


def local_arrays(
    code: DeviceCode | None, kernels: Sequence[Kernel], use: LocalUse, text_of: TextOf, with_texts: WithTexts
) -> LocalArrays:
    if not code:
        return LocalArrays()
    named_at = cache(lambda places: candidates(places, text_of))
    parts = {
        kernel.mangled_name: [
            _part(each, named_at, text_of)
            for each in use.objects.get(kernel.mangled_name, ())
            if each.indexings and not is_argument_copy(kernel, each, text_of)
        ]
        for kernel in kernels
    }
    unsized = (
        each
        for own in parts.values()
        for part in own
        for each in part.variables
        if not part.size_without_asking(each)
    )
    sizes = variable_sizes(code, unsized, text_of, with_texts)
    return LocalArrays(
        {name: list(_arrays(own, sizes.get(name, {}), text_of)) for name, own in parts.items()}
    )


def _part(found: LocalObject, named_at: Callable[[Places], list[Candidate]], text_of: TextOf) -> _Part:
    options = {each: named_at(each.places) for each in found.indexings if not each.in_library}
    is_named = any(options.values())
    if not is_named:
        options = {each: in_scope(each.places, text_of) for each in options}
    # A library may index an array of its own, so there only a subscript on the user's line counts.
    for each in found.indexings:
        if each.in_library:
            options[each] = [candidate for candidate in named_at(each.places) if candidate.use]
    in_order = {each: options[each] for each in found.indexings}
    return _Part(found, in_order, is_guess=not is_named)


def _fitting(part: _Part, sizes: Sizes) -> dict[Declared, int | None]:
    """The variables that the part may hold, with their sizes where known."""
    room, fitting = part.found.size_bytes, dict[Declared, int | None]()
    for each in part.variables:
        known = [size] if (size := part.size_without_asking(each)) else sizes.get(each, ())
        size = max((size for size in known if size <= room), default=None)
        # A small object is a number or a view, unless it fills the part.
        is_likely = each.variable.kind == Kind.ARRAY or (size or room) > MOST_PADDING
        if (size or not known) and ((is_likely and not part.is_guess) or _fills(size, room)):
            fitting[each] = size
    return fitting


def _fills(size: int | None, room: int) -> bool:
    return size is not None and room - size < min(MOST_PADDING, size)


def _arrays(parts: Sequence[_Part], sizes: Sizes, text_of: TextOf) -> Iterator[LocalArray]:
    fitting = [_fitting(part, sizes) for part in parts]
    # A line that leaves one choice tells which part holds that variable. Other lines go by that.
    homes: dict[Declared, set[int]] = {}
    for number, part in enumerate(parts):
        for options in part.options.values():
            if len(only := {each.declared for each in options} & fitting[number].keys()) == 1:
                homes.setdefault(only.pop(), set()).add(number)
    for number, (part, own) in enumerate(zip(parts, fitting, strict=True)):
        uses: dict[Declared, list[tuple[Indexing, Location | None]]] = {}
        for indexing, options in part.options.items():
            ranked = {
                each: (
                    number in homes.get(each.declared, ()),
                    each.declared not in homes,
                    _fills(own[each.declared], part.found.size_bytes),
                    each.is_written == indexing.is_store,
                    own[each.declared] or 0,
                    each.declared.variable.kind == Kind.ARRAY,
                )
                for each in options
                if each.declared in own
            }
            if ranked:
                best = max(ranked, key=ranked.__getitem__)
                homes.setdefault(best.declared, {number})
                uses.setdefault(best.declared, []).append((indexing, best.use))
        for declared, its_uses in uses.items():
            yield _array(part.found, declared, own[declared], its_uses, len(uses) == 1, text_of)
        if not uses and (unnamed := [(each, None) for each in part.options if not each.in_library]):
            yield _array(part.found, None, None, unnamed, True, text_of)


def _declaration(declared: Declared, text_of: TextOf) -> Location:
    return Lines(text_of(declared.path)).location(declared.path, declared.variable.declaration)


def _array(
    found: LocalObject,
    declared: Declared | None,
    size: int | None,
    uses: Sequence[tuple[Indexing, Location | None]],
    is_alone: bool,
    text_of: TextOf,
) -> LocalArray:
    by_line: dict[Location, Location] = {}
    for indexing, use in uses:
        line = indexing.places[0]
        by_line.setdefault(line, use or code_location(line, text_of(line.path)))
    return LocalArray(
        name=declared.variable.name if declared else None,
        declared_at=_declaration(declared, text_of) if declared else None,
        size_bytes=size or found.size_bytes,
        is_size_exact=size is not None or (is_alone and found.is_unpadded),
        indexed_at=tuple(by_line.values()),
        index=max(indexing.index for indexing, _ in uses),
        passed_to=found.passed_to if is_alone or any(each.in_callee for each, _ in uses) else None,
    )
