"""The block size at which a kernel's occupancy is shown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from warpgauge.model import Accuracy, Kernel, Launch, Occupancy
from warpgauge.occupancy.calculator import Footprint
from warpgauge.views.text import percent


@dataclass(frozen=True)
class OperatingPoint:
    footprint: Footprint
    occupancy: Occupancy
    chosen_as: str
    unknown_shared: bool  # the kernel takes dynamic shared memory of a size that is not known
    at_most: bool

    def __str__(self) -> str:
        if not self.occupancy.blocks_per_sm:
            return "cannot launch"
        return f"{'≤' if self.at_most else ''}{percent(self.occupancy.occupancy)} @{self.occupancy.block}"


def operating_point(kernel: Kernel, launches: Iterable[Launch]) -> OperatingPoint:
    """The size of all its launches if that can launch; else its launch bound; else the recommended size."""
    own = [each for each in launches if (each.mangled_name, each.arch) == (kernel.mangled_name, kernel.arch)]
    dynamic = [launch.dynamic_shared_bytes for launch in own if not launch.failure]
    unknown_shared = kernel.uses_dynamic_shared and (not dynamic or None in dynamic)
    footprint = Footprint.of(kernel, 0 if unknown_shared else max((each or 0 for each in dynamic), default=0))
    blocks = {launch.block for launch in own}
    choices = [
        (blocks.pop() if len(blocks) == 1 else None, "the size that it is launched with"),
        (footprint.bound, "its launch bound"),
    ]
    usable = (
        (footprint.at(block), why) for block, why in choices if block and 0 < block <= footprint.max_block
    )
    occupancy, chosen_as = next(usable, (footprint.recommended(), "the recommended size"))
    at_most = unknown_shared or kernel.accuracy == Accuracy.LOWER_BOUND
    return OperatingPoint(footprint, occupancy, chosen_as, unknown_shared, at_most)
