"""`shfl.sync`, by which a lane takes a number from another lane of its warp."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.simulation.values import Content, Pattern, Value, Varying, computed, content_of, numbers_of


def shuffle(opcode: str) -> Callable[[Sequence[Value]], Value]:
    """Its operands are the value, the lane or distance, the packed limits, and %laneid."""

    def compute(values: Sequence[Value]) -> Value:
        value, choice, limits, lane_id = values
        if not isinstance(value, Varying):
            return value
        if not isinstance(limits, int) or lane_id is None:
            return None
        return computed(_shuffled, opcode, content_of(value), content_of(choice), limits)

    return compute


def _shuffled(opcode: str, value: tuple[Pattern, int], choice: Content, limits: int) -> list[int | None]:
    threads = range(len(value[0].numbers))
    numbers = numbers_of(value, threads)
    sources = source_lanes(opcode, choice, limits, len(threads))
    return [numbers[each] if each is not None and each in threads else None for each in sources]


def source_lanes(opcode: str, choice: Content, limits: int, threads: int) -> list[int | None]:
    """For each thread, the one whose value it takes. The block may have no such thread."""
    mode = opcode.split(".")[-2]
    return [
        None if by is None else _source(mode, thread, by % WARP_SIZE, limits)
        for thread, by in enumerate(numbers_of(choice, range(threads)))
    ]


def _source(mode: str, thread: int, by: int, limits: int) -> int:
    lane, segment = thread % WARP_SIZE, limits >> 8 & 31
    limit = lane & segment | limits & 31 & ~segment
    source = {"up": lane - by, "down": lane + by, "bfly": lane ^ by}.get(mode, lane & segment | by & ~segment)
    return thread - lane + source if (source >= limit if mode == "up" else source <= limit) else thread
