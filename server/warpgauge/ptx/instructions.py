"""The instructions of a PTX function, each with the source line that it was made from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from warpgauge.model import Location
from warpgauge.ptx.module import Function, Module

_STATEMENT = re.compile(
    r"^\s*(?:\.loc\s+(\d{1,9}) (\d{1,9}) (\d{1,9})(?:.*inlined_at (\d{1,9}) (\d{1,9}) (\d{1,9}))?"
    r"|(?:@!?%?\w+\s+)?([a-z][\w.:]*)\s*([^;]*);)",
    re.MULTILINE,
)
REGISTER = re.compile(r"%\w+")


@dataclass(frozen=True)
class Operation:
    opcode: str  # such as ld.local.u32
    operands: str
    places: tuple[
        Location, ...
    ]  # its own line, then each call that it was inlined at; none if it has no line

    @property
    def results(self) -> list[str]:
        """The registers that it writes."""
        return [] if self.operands.startswith("[") else REGISTER.findall(self._cut[0])

    @property
    def inputs(self) -> str:
        return self.operands if self.operands.startswith("[") else self._cut[1]

    @property
    def _cut(self) -> tuple[str, str]:
        first, _, rest = self.operands.partition("}," if self.operands.startswith("{") else ",")
        return first, rest.strip()

    @property
    def address(self) -> tuple[str, int]:
        """The base and the constant offset between its brackets."""
        match = re.search(r"\[([^\]+]+)(?:\+(-?\d{1,12}))?\]", self.operands)
        return (match[1], int(match[2] or 0)) if match else ("", 0)

    @property
    def stored(self) -> list[str]:
        return re.findall(r"[-%\w$]+", self.operands.partition("]")[2])

    @property
    def callee(self) -> str | None:
        match = (
            re.match(r"(?:\([^)]*\),\s*)?([\w$%]+)", self.operands)
            if self.opcode.startswith("call")
            else None
        )
        return match[1] if match else None


def operations(module: Module, function: Function) -> Iterator[Operation]:
    chains: dict[tuple[str, ...], tuple[Location, ...]] = {}
    places: tuple[Location, ...] = ()
    for match in _STATEMENT.finditer(function.body):
        if match[7]:
            yield Operation(match[7], match[8].strip(), places)
            continue
        places = (Location(module.files.get(int(match[1]), ""), int(match[2])),) if int(match[2]) else ()
        if match[4] and places:
            caller = Location(module.files.get(int(match[4]), ""), int(match[5]))
            places += chains.get(match.group(4, 5, 6), (caller,))
        chains[match.group(1, 2, 3)] = places
