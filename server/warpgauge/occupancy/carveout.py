"""The part of an SM's L1 cache that a kernel's preference makes shared memory, as in cuda_occupancy.h."""

from __future__ import annotations

from collections.abc import Sequence

from warpgauge.model.facts import CACHE_CONFIG, AttributeCall
from warpgauge.occupancy.architectures import Architecture

_PREFERRED_CARVEOUT = 9  # of cudaFuncAttribute
_BY_CACHE_CONFIG = {1: 100, 2: 0, 3: 50}  # cudaFuncCachePreferShared, L1 and Equal
_FIRST_WITH_CARVEOUT = 70
_SIZES_KIB = (0, 8, 16, 32, 64, 100, 132, 164, 196)
_OTHER_SIZES_KIB = {75: (32,)}


def shared_bytes_of_sm(arch: Architecture, carveout: int | None, block_bytes: int) -> int:
    """The smallest size that the hardware has and that holds both the preferred percentage and one block."""
    whole = arch.shared_bytes_per_sm
    if carveout is None or arch.number < _FIRST_WITH_CARVEOUT:
        return whole
    wanted = max(whole * carveout // 100, block_bytes)
    sizes = (each * 1024 for each in _OTHER_SIZES_KIB.get(arch.number, _SIZES_KIB))
    return min([whole, *(each for each in sizes if each >= wanted)])


def preferred_carveout(attributes: Sequence[AttributeCall]) -> int | None:
    """The percentage that a kernel's attribute calls agree on. It overrides a cache configuration."""
    values = {each.value for each in attributes if each.attribute == _PREFERRED_CARVEOUT} or {
        _BY_CACHE_CONFIG.get(each.value or 0) for each in attributes if each.attribute == CACHE_CONFIG
    }
    value = values.pop() if len(values) == 1 else None
    return value if value is not None and 0 <= value <= 100 else None
