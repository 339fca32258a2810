"""The block shapes and arguments with which a kernel is simulated, and where they come from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product, zip_longest
from math import prod
from pathlib import PurePath

from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import AcceptedLaunch
from warpgauge.checks.places import signature_of
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import Kernel, Location, PartialDim3
from warpgauge.model.facts import LaunchForm
from warpgauge.ptx.parameters import parameter_slots
from warpgauge.ptx.simulation.interface import Setup
from warpgauge.source.assumptions import Assumption, assumptions_at
from warpgauge.source.text import code_only

_MOST_TRIED = 4096  # far more than there is work for


@dataclass(frozen=True)
class Sourced:
    setup: Setup
    names: tuple[str, ...]  # of the parameters
    block_from: str = ""
    arguments_from: Mapping[int, str] = field(default_factory=dict)
    launch: AcceptedLaunch | None = None


def setups_by_kernel(
    code: DeviceCode, kernels: Sequence[Kernel], launches: Sequence[AcceptedLaunch], text_of: TextOf
) -> Iterator[tuple[Kernel, list[Sourced]]]:
    """A library's kernels are left out."""
    launches_by_kernel: dict[str, list[AcceptedLaunch]] = {}
    for launch in launches:
        launches_by_kernel.setdefault(launch.kernel.mangled_name, []).append(launch)
    own_files, functions = code.files, code.module.functions
    for kernel in (k for k in kernels if k.path in own_files and k.mangled_name in functions):
        count = len(parameter_slots(functions[kernel.mangled_name].header))
        yield kernel, setups_of(kernel, count, launches_by_kernel.get(kernel.mangled_name, []), text_of)


def in_turns(setups: Sequence[Sourced], apart: Callable[[Setup], object]) -> list[Sourced]:
    """One for each block and each value of `apart`. Every block comes once before any comes again."""
    by_block: dict[PartialDim3, dict[object, Sourced]] = {}
    for each in setups:
        by_block.setdefault(each.setup.block, {}).setdefault(apart(each.setup), each)
    # The largest block has the most warps, and the smallest differs most from it.
    largest, *others = sorted(by_block, key=lambda block: (None in block, -prod(filter(None, block))))
    others.sort(key=lambda block: (None in block, prod(filter(None, block))))
    turns = zip_longest(*(by_block[block].values() for block in (largest, *others)))
    return [each for turn in turns for each in turn if each]


def setups_of(
    kernel: Kernel, count: int, launches: Sequence[AcceptedLaunch], text_of: TextOf
) -> list[Sourced]:
    """The best known first. `count` is of the parameters."""
    text = text_of(kernel.path) if kernel.line else ""
    signature = signature_of(kernel, text)
    written = [each.name for each in signature.parameters] if signature else []
    names = tuple((len(written) == count and written[n]) or f"parameter {n + 1}" for n in range(count))
    above = assumptions_at(text, kernel.line) if kernel.line else []
    found: list[Sourced] = []
    for launch in launches:
        place = launch.call.location
        nearby = assumptions_at(text_of(place.path), place.line)
        found += _assuming(_of_launch(kernel, launch, names, [*above, *nearby]), [*nearby, *above])
    if not found:
        bare = Sourced(Setup(arguments=(None,) * count), names)
        if required := kernel.bounds.required_block:
            bare = Sourced(replace(bare.setup, block=required), names, "the kernel's required size")
        found += _assuming(bare, above)
    declared = (each.span.of(code_only(text)) for each in signature.parameters) if signature else ()
    pointers = tuple(map(_is_a_pointer, declared)) if len(written) == count else ()
    found = [replace(each, setup=replace(each.setup, pointers=pointers)) for each in found]
    return sorted(found, key=lambda each: (each.setup.block.count(None), each.setup.arguments.count(None)))


def _is_a_pointer(parameter: str) -> bool | None:
    if re.search(r"\*[\s\w]*$", parameter):
        return True
    return False if re.search(r"\b(?:long|size_t|ptrdiff_t|u?int64_t)\s+\w+\s*$", parameter) else None


def _of_launch(
    kernel: Kernel, launch: AcceptedLaunch, names: tuple[str, ...], assumptions: Sequence[Assumption]
) -> Sourced:
    call, origin = launch.call, f"the launch at {_line(launch.place, kernel)}"
    arguments = call.arguments if len(call.arguments) == len(names) else (None,) * len(names)
    shapes = (_whole(choice) for each in assumptions if each.name == "block" for choice in each.choices)
    return Sourced(
        Setup(call.block, call.grid, call.shared_bytes, arguments),
        names,
        "assume" if call.form == LaunchForm.ASSUMED or call.block in shapes else origin,
        {index: origin for index, each in enumerate(arguments) if each is not None},
        launch,
    )


def _assuming(known: Sourced, assumptions: Sequence[Assumption]) -> Iterator[Sourced]:
    """An assumption never overrides what the code says. Of two for one name, the first counts."""
    open_ones = {
        name: index for index, name in enumerate(known.names) if known.setup.arguments[index] is None
    }
    used = {each.name: each for each in reversed(assumptions) if each.name in open_ones}
    for chosen in islice(product(*(each.choices for each in used.values())), _MOST_TRIED):
        values = {open_ones[name]: numbers[0] for name, numbers in zip(used, chosen, strict=True)}
        arguments = tuple(values.get(index, each) for index, each in enumerate(known.setup.arguments))
        origins = {**known.arguments_from, **dict.fromkeys(values, "assume")}
        yield replace(known, setup=replace(known.setup, arguments=arguments), arguments_from=origins)


def shape_text(block: PartialDim3) -> str:
    x, y, z = block
    return "×".join(map(str, block if z != 1 else (x, y) if y != 1 else (x,)))


def _whole(numbers: Sequence[int]) -> PartialDim3:
    x, y, z = (*numbers, 1, 1)[:3]
    return x, y, z


def _line(place: Location, kernel: Kernel) -> str:
    return f"line {place.line}" + (f" of {PurePath(place.path).name}" if place.path != kernel.path else "")
