"""What the findings about hazards have in common: their grouping, their places and their words."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Generic, TypeVar

from warpgauge.checks.check import Check, Subject, TextOf
from warpgauge.checks.places import code_location, name_location
from warpgauge.model import Finding, Kernel, Location, Related
from warpgauge.model.facts import Hazards
from warpgauge.model.hazards import Action, Cell, Hazard, Site, Storage
from warpgauge.source.arrays import candidates
from warpgauge.source.shared_arrays import element_at

Kind = TypeVar("Kind", bound=Hazard)
VERBS = {Action.READ: "reads", Action.WRITE: "writes", Action.UPDATE: "updates", Action.COPY: "copies into"}
_MOST_RELATED = 6


@dataclass(frozen=True)
class Witness(Generic[Kind]):
    hazard: Kind
    kernel: Kernel
    assumes: tuple[str, ...]
    text_of: TextOf

    def place(self, site: Site) -> Location:
        """In the kernel's own file if it can be, since a header's operator says little."""
        places = sorted(site.places, key=lambda each: each.path != self.kernel.path)
        if not places:
            return name_location(self.kernel, self.text_of(self.kernel.path))
        return code_location(places[0], self.text_of(places[0].path))

    def line(self, site: Site) -> str:
        """Such as "line 9", as seen from the finding."""
        place, own = self.place(site), self.place(self.hazard.site)
        if place == own:
            return "this line"
        return f"line {place.line}" + f" of {PurePath(place.path).name}" * (place.path != own.path)

    def thread(self, number: int) -> str:
        x, y, z = self.hazard.block
        index = number % x, number // x % y, number // (x * y)
        return str(index if z > 1 else index[:2] if y > 1 else number)

    def block(self) -> str:
        x, y, z = index = self.hazard.block_index
        return str(index if z else (x, y)) if y or z else f"{x:,}"

    def who(self) -> str:
        """Such as "Thread 3 of block 1"."""
        hazard = self.hazard
        return f"Thread {self.thread(hazard.site.thread)}" + f" of block {self.block()}" * any(
            hazard.block_index
        )

    def array_name(self, cell: Cell) -> str | None:
        if cell.storage != Storage.LOCAL or not self.hazard.site.places:
            return cell.array
        names = {each.declared.variable.name for each in candidates(self.hazard.site.places, self.text_of)}
        return names.pop() if len(names) == 1 else None

    def array(self, cell: Cell) -> str:
        name = self.array_name(cell)
        unnamed = {Storage.LOCAL: "its local arrays", Storage.GLOBAL: "its buffer"}
        return f"`{name}`" if name else unnamed.get(cell.storage, "shared memory")

    def element(self, cell: Cell, offset: int | None = None) -> str:
        """Such as "`tile[32]`", or else by its byte."""
        name, offset = self.array_name(cell), cell.offset if offset is None else offset
        if offset is None:
            return f"an element of {self.array(cell)}"
        if name and cell.storage != Storage.LOCAL:  # other arrays of the frame may come first
            for place in self.hazard.site.places:
                if written := element_at(
                    self.text_of(place.path), place.line, name, cell.array_bytes, offset
                ):
                    return f"`{written}`"
        return f"byte {offset:,} of {self.array(cell)}"

    def finding(
        self, check: Check, message: str, details: Iterable[str], related: Iterable[tuple[Site, str]] = ()
    ) -> Finding:
        place, notes = self.place(self.hazard.site), dict[Location, str]()
        for site, note in related:
            notes.setdefault(self.place(site), note)
        notes.pop(place, None)
        if callers := [each for each in self.hazard.site.places if each.path == place.path][1:]:
            notes.setdefault(code_location(callers[-1], self.text_of(place.path)), "called from here")
        assumed = f"Assumed: {'; '.join(self.assumes)}." if self.assumes else ""
        others = [Related(*each) for each in notes.items()][:_MOST_RELATED]
        return check.finding(place, message, self.kernel, others, [*details, assumed])


def witnesses(subject: Subject, kind: type[Kind]) -> list[Witness[Kind]]:
    kernels = {each.mangled_name: each for each in subject.kernels}
    return [
        Witness(each.hazard, kernels[each.mangled_name], each.assumes, subject.text_of)
        for each in subject.fact(Hazards).found
        if isinstance(each.hazard, kind)
    ]


def of_one_cause(
    found: Sequence[Witness[Kind]], marks_of: Callable[[Witness[Kind]], Iterable[Hashable]]
) -> Iterator[list[Witness[Kind]]]:
    """Groups of one kernel's hazards that are linked by marks in common, in the order in which they ran."""
    groups: list[tuple[set[Hashable], list[int]]] = []
    for number, witness in enumerate(found):
        marks: set[Hashable] = {(witness.kernel.mangled_name, mark) for mark in marks_of(witness)}
        linked = [each for each in groups if each[0] & marks]
        groups = [each for each in groups if each not in linked]
        groups.append(
            (marks.union(*(own for own, _ in linked)), [number, *(n for _, own in linked for n in own)])
        )
    for numbers in sorted(sorted(own) for _, own in groups):
        yield [found[number] for number in numbers]
