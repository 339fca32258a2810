"""Memory accesses in words."""

from __future__ import annotations

from warpgauge.model.accesses import Access, AccessPattern, MemorySpace, WarpSample, ratio_text


def cost(access: Access) -> str:
    if access.ratio is None:
        return "?"
    if access.space == MemorySpace.GLOBAL:
        return f"{ratio_text(access.ratio)}× sectors"
    return "no conflict" if ratio_text(access.ratio) == "1" else f"{ratio_text(access.ratio)}-way conflict"


def unit(access: Access) -> str:
    return "sector" if access.space == MemorySpace.GLOBAL else "wavefront"


def pattern(sample: WarpSample) -> str:
    if sample.pattern == AccessPattern.SAME:
        return "all lanes use one address"
    if sample.pattern == AccessPattern.CONTIGUOUS:
        return "contiguous"
    if sample.pattern == AccessPattern.STRIDED:
        return f"a stride of {sample.stride or 0:,} bytes from lane to lane"
    if sample.pattern == AccessPattern.ROWS:
        within = f"with a stride of {sample.stride:,} bytes" if sample.stride else "on one address"
        return f"runs of {sample.run} lanes {within}, {sample.row_stride or 0:,} bytes apart"
    return "irregular"
