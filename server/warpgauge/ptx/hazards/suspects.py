"""The hazards that one run has met, with what it takes to tell whether they count."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from warpgauge.model.hazards import Action, Cell, Hazard, Race, Site
from warpgauge.ptx.hazards.code import Array, KernelCode
from warpgauge.ptx.simulation.arithmetic import bits_of, types_of
from warpgauge.ptx.simulation.observer import Access, FunctionCall
from warpgauge.ptx.simulation.steps import NAME, Step

MOST_WITNESSES = 4  # of one fault, in case the results of the first are dropped
_MOST_OF_A_KIND = 24
_FIRST_RUNS = 4  # a statement has several accesses; later ones come from the turns of a loop

# By the number of an event: for each register that it writes, the lanes whose value is wrong.
Seeds = dict[int, dict[str, int]]


@dataclass
class Suspect:
    hazard: Hazard
    steps: tuple[Step, ...]  # its one or two, in the order in which they ran
    accesses: tuple[Access, ...] = ()
    is_early: bool = True  # so no bound of a loop has led there
    seeds: Seeds | None = None  # for a read, which does not count if its result is dropped
    needs_proof: bool = False  # it counts only if the result is certain to be used
    cells: tuple[Array, int] | None = None  # it counts only if one of these bytes is read

    @property
    def is_certain(self) -> bool:
        return all(each.is_certain for each in self.accesses)


@dataclass(slots=True)
class Visits:
    """Of one line, by the numbers of their events."""

    first: int
    last: int
    count: int = 0


@dataclass
class Suspects:
    code: KernelCode
    found: dict[object, Suspect] = field(default_factory=dict)
    visits: dict[int, Visits] = field(default_factory=dict)
    frames: dict[Step, FunctionCall] = field(default_factory=dict)  # of each step's latest run in a callee
    number: int = 0  # of the present event

    def visit(self, step: Step, frame: FunctionCall) -> None:
        self.number += 1
        if frame.caller:
            self.frames[step] = frame
        line = self.code.line_of(step)
        visits = self.visits.get(line) or self.visits.setdefault(line, Visits(self.number, self.number))
        visits.last, visits.count = self.number, visits.count + 1

    def runs_of(self, step: Step) -> int:
        return self.visits[self.code.line_of(step)].count

    def is_early(self, step: Step) -> bool:
        return self.runs_of(step) <= _FIRST_RUNS

    def has_run_in_order(self, steps: tuple[Step, ...]) -> bool:
        first, last = (self.visits.get(self.code.line_of(each)) for each in (steps[0], steps[-1]))
        return bool(first and last and first.first <= last.last)

    def site(self, step: Step, thread: int, frame: FunctionCall | None = None) -> Site:
        return Site(self.code.places_of(step, frame or self.frames.get(step)), thread, action_of(step))

    def add(self, suspect: Suspect) -> None:
        """The first witness of a fault stays, unless a later one reaches across warps."""
        if known := self.found.get(suspect.hazard.key):
            if _is_within_warps(known.hazard) and not _is_within_warps(suspect.hazard):
                known.hazard = suspect.hazard
            if known.seeds is not None:
                known.seeds = None if suspect.seeds is None else _joined(known.seeds, suspect.seeds)
        elif sum(type(each.hazard) is type(suspect.hazard) for each in self.found.values()) < _MOST_OF_A_KIND:
            self.found[suspect.hazard.key] = suspect


def _joined(known: Seeds, new: Seeds) -> Seeds:
    for number, by_register in new.items():
        own = known.setdefault(number, {})
        own |= {name: own.get(name, 0) | lanes for name, lanes in by_register.items()}
    return known


def _is_within_warps(hazard: Hazard) -> bool:
    return isinstance(hazard, Race) and hazard.is_within_warps


def action_of(step: Step) -> Action:
    opcode = step.operation.opcode
    if opcode.startswith("bar"):
        return Action.WARP_BARRIER if opcode.startswith("bar.warp") else Action.BARRIER
    if opcode.startswith(("shfl", "vote", "match", "redux")):
        return Action.SHUFFLE if opcode.startswith("shfl") else Action.VOTE
    if opcode.startswith(("atom", "red")):
        return Action.UPDATE
    if not step.writes:
        return Action.READ
    return Action.COPY if opcode.startswith("cp") else Action.WRITE


def cell_of(step: Step, array: Array, address: int | None) -> Cell:
    width, types = step.width or 1, types_of(step.operation.opcode)
    element = min(bits_of(types[-1]) // 8 or 1, width) if types else width
    offset = None if address is None else address - array.base
    return Cell(array.storage, array.name, array.size, offset, width, element)


def seeds_of(step: Step, number: int, lanes_at: Callable[[int, int], int]) -> Seeds | None:
    """`lanes_at` gives the lanes whose bytes are wrong, by an offset into the access and a width."""
    if not step.operation.opcode.startswith(("ld.", "ldu.", "atom.")) or not step.width:
        return None
    names = NAME.findall(step.operation.arguments[0])
    size = step.width // len(names)
    return {number: {name: lanes_at(index * size, size) for index, name in enumerate(names)}}
