"""The threads' local memory, through which a debug build passes many of its integers."""

from __future__ import annotations

from warpgauge.ptx.simulation.values import Lanes, Value, merged

_WIDEST = 16


class LocalCells:
    """Follows only what all lanes keep at one address."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self.cells: dict[int, tuple[int, Value]] = {}  # the width and the value, by address

    def load(self, address: int, width: int) -> Value:
        stored_width, value = self.cells.get(address, (0, None))
        return value if stored_width == width else None

    def store(self, address: int, width: int, value: Value, lanes: Lanes) -> None:
        value = merged(self.load(address, width), value, lanes, self._threads)
        for start in range(address - _WIDEST, address + width):
            if start in self.cells and start + self.cells[start][0] > address:
                del self.cells[start]
        if value is not None:
            self.cells[address] = width, value

    def forget(self) -> None:
        self.cells = {}
