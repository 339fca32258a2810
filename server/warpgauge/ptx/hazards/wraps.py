"""Global addresses whose 32-bit index has wrapped.

`int` and `unsigned` give the same product in PTX, and a hash wraps on purpose. So no wrap counts by itself,
only an address that lies far below its pointer, or a multiple of 2^32 from where the first blocks lead.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from warpgauge.model.hazards import Storage, Wrap
from warpgauge.ptx.hazards.code import Array
from warpgauge.ptx.hazards.masks import Extent
from warpgauge.ptx.hazards.suspects import Suspect, Suspects
from warpgauge.ptx.simulation.addresses import GLOBAL_SPACING
from warpgauge.ptx.simulation.observer import Access
from warpgauge.ptx.simulation.steps import Step
from warpgauge.ptx.simulation.values import in_lanes, signed

_FAR_BELOW = range(GLOBAL_SPACING - 2**38, GLOBAL_SPACING - 2**28)
WRAP = 2**32


@dataclass(frozen=True)
class Start:
    """The first run of an instruction, in its first lane."""

    lane: int
    address: int


class Wraps:
    def __init__(self, suspects: Suspects) -> None:
        self._suspects = suspects
        self.starts: dict[Step, Start] = {}
        self.expected: Mapping[Step, Start] = {}  # where the first blocks lead
        self.furthest = 0  # of all offsets from a pointer
        self._reported: set[Step] = set()

    def buffer_at(self, address: int) -> Array:
        return Array(Storage.GLOBAL, None, round(address / GLOBAL_SPACING) * GLOBAL_SPACING, None)

    def see(self, access: Access, extent: Extent) -> None:
        step = access.step
        if not access.is_certain or step in self._reported:
            return
        if self.furthest < (offset := extent.high % GLOBAL_SPACING) < _FAR_BELOW.start:
            self.furthest = offset
        if step not in self.starts:
            start = self.starts[step] = Start(
                extent.lanes[0], in_lanes(access.address, extent.lanes[:1])[0] or 0
            )
            expected = self.expected.get(step, start)
            lost = abs(expected.address - start.address)
            if expected.lane == start.lane and 0 < lost < GLOBAL_SPACING and lost % WRAP == 0:
                self._report(access, extent, lambda address: address == start.address)
                return
        if extent.low % GLOBAL_SPACING in _FAR_BELOW:
            self._report(access, extent, lambda address: address % GLOBAL_SPACING in _FAR_BELOW)

    def _report(self, access: Access, extent: Extent, is_wrong: Callable[[int], bool]) -> None:
        step, frame, suspects = access.step, access.frame, self._suspects
        self._reported.add(step)
        addresses = zip(extent.lanes, in_lanes(access.address, extent.lanes), strict=True)
        thread = next(lane for lane, address in addresses if is_wrong(address or 0))

        def factors_of(product: Step) -> tuple[int, int]:
            left, right = (in_lanes(frame.read(each), (thread,))[0] or 0 for each in product.inputs[:2])
            is_shift = product.operation.opcode.startswith("shl")
            return signed(left % WRAP, 32), 1 << right % 32 if is_shift else signed(right % WRAP, 32)

        def size_of(product: Step) -> tuple[bool, int]:
            left, right = factors_of(product)
            return min(left, right) >= 0, abs(left * right)  # a negative factor has wrapped already

        products = suspects.code.origins(frame.routine).products_behind(step.inputs[0])
        if not products or any(_is_a_hash(each) for each in products):
            return
        product = max(products, key=lambda each: (size_of(each), suspects.code.line_of(each)))
        hazard = Wrap(
            site=suspects.site(step, thread),
            other=suspects.site(product, thread, frame),
            factors=factors_of(product) if size_of(product) >= (True, WRAP // 2) else None,
        )
        suspects.add(Suspect(hazard, (step,), (access,), suspects.is_early(step)))


def _is_a_hash(product: Step) -> bool:
    """No row has such a length."""
    return any(
        isinstance(each, int) and each % 2 and abs(signed(each, 32)) > 2**24 for each in product.inputs[:2]
    )
