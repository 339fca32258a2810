"""Adds up what the accesses of one simulated block cost, line by line."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from math import gcd

from warpgauge.model import MemorySpace, WhyUnknown
from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.accesses.costs import WAVEFRONT_BYTES, Rule, Warp, cost
from warpgauge.ptx.accesses.sites import Row, Site
from warpgauge.ptx.simulation.addresses import Space
from warpgauge.ptx.simulation.observer import Access, Observer
from warpgauge.ptx.simulation.values import Content, Lanes, Pattern, Value, Varying, numbers_of, remembered

_COUNTED_AS = {space: space for space in Space} | {Space.GENERIC: Space.GLOBAL}
_SECTORS = Rule.SECTORS  # the rule of every global site, and of no shared one
# Gives one object for all the sites that cost alike, so that their costs are computed once.
_site_without_rows = lru_cache(maxsize=None)(Site)


@dataclass(frozen=True, eq=False)
class BlockCost:
    """What one run of an instruction costs for all the warps of a block."""

    warps: int
    actual: int
    ideal: int
    worst: tuple[int, int, Warp] | None = None  # the costliest warp, after its actual and ideal
    unknown: WhyUnknown | None = None


@dataclass(slots=True)
class _Runs:
    """The runs of one instruction that have the same cost."""

    site: Site
    cost: BlockCost
    start: int  # the first lane's address in the first run
    count: int = 0


@dataclass
class Total:
    requests: float = 0
    actual: float = 0
    ideal: float = 0
    unknown: WhyUnknown | None = None
    is_reliable: bool = True
    sample: tuple[Site, BlockCost] | None = None
    weight_of_sample: tuple[float, float] = (-1, 0)
    addresses: set[int] = field(default_factory=set)  # one from each request

    def add(self, other: Total, times: float) -> None:
        self.requests += other.requests * times
        self.actual += other.actual * times
        self.ideal += other.ideal * times
        self.unknown = self.unknown or other.unknown
        self.is_reliable &= other.is_reliable
        self.addresses |= other.addresses
        weight = other.weight_of_sample[0] * times, other.weight_of_sample[1] * times
        if other.sample and weight > self.weight_of_sample:
            self.sample, self.weight_of_sample = other.sample, weight

    def add_runs(self, site: Site, cost: BlockCost, times: float) -> None:
        self.requests += cost.warps * times
        self.actual += cost.actual * times
        self.ideal += cost.ideal * times
        self.unknown = self.unknown or cost.unknown
        self.is_reliable &= site.is_reliable
        weight = (cost.actual - cost.ideal) * times, cost.actual * times
        if cost.worst and weight > self.weight_of_sample:
            self.sample, self.weight_of_sample = (site, cost), weight


class Tally(Observer):
    def __init__(self, sites: Mapping[tuple[int, Space], Site]) -> None:
        self._sites = sites
        self._seen: list[_Runs | None] = []  # for each access in order
        self._times: list[int] = []  # how many turns of its loops each access stands for
        self._runs: dict[object, _Runs] = {}
        self.highest_shared: set[int] = set()  # the last address of each shared request that is certain

    def access(self, access: Access) -> None:
        space, address, lanes = access.space, access.address, access.lanes
        site = self._sites.get((id(access.step.operation), _COUNTED_AS[space]))
        self._times.append(1)
        if not site:
            self._seen.append(None)
            return
        # Costs repeat with every 128 bytes, so the turns of a loop are worked out once.
        if isinstance(address, Varying):
            key: object = site, address.origin, address.shift % WAVEFRONT_BYTES, lanes, access.has_known_lanes
        else:
            key = site, address is None, lanes, access.has_known_lanes
        if not (runs := self._runs.get(key)):
            runs = self._runs[key] = self._first_run(site, access)
        self._seen.append(runs)

    def _first_run(self, site: Site, access: Access) -> _Runs:
        address, lanes = access.address, access.lanes
        if isinstance(address, Varying):
            content: Content = address.pattern, address.shift % WAVEFRONT_BYTES
            first = address.pattern.numbers[lanes[0]]
            start = 0 if first is None else first + address.shift
        else:
            content, start = address and address % WAVEFRONT_BYTES, address or 0
        if site.rule is not _SECTORS and access.is_certain:
            self.highest_shared.add(_highest(address, lanes))
        kind = _site_without_rows((), site.rule, site.width, True, True, site.is_retried, site.is_combined)
        return _Runs(site, remembered(_block_cost, kind, content, lanes, access.has_known_lanes), start)

    def repeat(self, count: int, times: int) -> None:
        start = len(self._times) - count
        self._times[start:] = [each * times for each in self._times[start:]]

    def totals(self) -> dict[Row, Total]:
        """To be called once, after the block has run."""
        for seen, times in zip(self._seen, self._times, strict=True):
            if seen:
                seen.count += times
        totals: dict[Row, Total] = {}
        of_site: dict[Site, list[tuple[Total, bool]]] = {}  # the total of each row, and whether it is shared
        for runs in self._runs.values():
            site = runs.site
            if site not in of_site:
                of_site[site] = [
                    (totals.setdefault(row, Total()), row[1] == MemorySpace.SHARED) for row in site.rows
                ]
            for total, is_shared in of_site[site]:
                total.add_runs(site, runs.cost, runs.count / len(site.rows))
                if is_shared and runs.cost.worst:
                    total.addresses.add(runs.start)
        return totals


def _highest(address: Value, lanes: Lanes) -> int:
    if not isinstance(address, Varying):
        return address or 0
    if len(lanes) == len(address.pattern.numbers):
        return address.high
    highest = remembered(_highest_in, address.pattern, lanes)
    return 0 if highest is None else highest + address.shift


def _highest_in(pattern: Pattern, lanes: Lanes) -> int | None:
    return max((number for number in numbers_of((pattern, 0), lanes) if number is not None), default=None)


def _block_cost(site: Site, address: Content, lanes: Lanes, has_known_lanes: bool) -> BlockCost:
    addresses = numbers_of(address, lanes)
    by_warp = dict[int, list[int | None]]()
    if len(addresses) % WARP_SIZE == 0 and lanes[-1] == len(addresses) - 1:
        warps = [tuple(addresses[at : at + WARP_SIZE]) for at in range(0, len(addresses), WARP_SIZE)]
    else:
        for lane, address in zip(lanes, addresses, strict=True):
            if lane // WARP_SIZE not in by_warp:
                by_warp[lane // WARP_SIZE] = [None] * WARP_SIZE
            by_warp[lane // WARP_SIZE][lane % WARP_SIZE] = address
        warps = [tuple(each) for each in by_warp.values()]
    if not site.width or None in addresses:
        unit = 32 if site.rule == Rule.SECTORS else WAVEFRONT_BYTES
        least = max(len(addresses) * (site.width or 16) // unit, len(warps))
        if site.width and len(addresses) == len(warps):  # a lone lane costs the same wherever it points
            alone = tuple(0 if lane == lanes[0] % WARP_SIZE else None for lane in range(WARP_SIZE))
            return BlockCost(len(warps), len(warps), len(warps), (1, 1, alone))
        return BlockCost(
            len(warps), least, least, None, WhyUnknown.DATA if site.width else WhyUnknown.NO_RULE
        )
    if gcd(*filter(None, addresses)) % site.width:  # this would fault, so a value must be wrong
        return BlockCost(len(warps), len(warps), len(warps), None, WhyUnknown.GUESSES)
    rule = Rule.SHARED_STORE if site.is_combined else site.rule
    costs = [(*cost(rule, each, site.width), each) for each in warps]
    actual, ideal = sum(each[0] for each in costs), sum(each[1] for each in costs)
    # Whichever lanes take part, one sector or wavefront stays one.
    if not has_known_lanes and actual > len(warps):
        return BlockCost(len(warps), ideal, ideal, None, WhyUnknown.CONDITION)
    if site.is_retried and any(cost(Rule.SHARED_ATOMIC, each, site.width)[0] > n for n, _, each in costs):
        return BlockCost(len(warps), ideal, ideal, None, WhyUnknown.NO_RULE)
    return BlockCost(len(warps), actual, ideal, max(costs, key=lambda each: (each[0] - each[1], each[0])))
