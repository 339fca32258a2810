"""What a simulation reports while it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from warpgauge.ptx.simulation.addresses import Space
from warpgauge.ptx.simulation.flow import BasicBlock
from warpgauge.ptx.simulation.program import Routine
from warpgauge.ptx.simulation.steps import Operand, Step
from warpgauge.ptx.simulation.values import Lanes, Value, in_lanes


@dataclass(eq=False)
class FunctionCall:
    """A kernel or a device function while it runs."""

    routine: Routine
    registers: dict[Operand, Value]  # by name; no number is a key
    depth: int
    caller: FunctionCall | None = None
    call: Step | None = None  # the caller's

    def read(self, operand: Operand) -> Value:
        return operand if isinstance(operand, int) else self.registers.get(operand)


@dataclass(frozen=True, eq=False)
class Fork:
    """One run of a branch whose condition is not known."""

    routine: Routine
    guard: str


Arms = tuple[tuple[Fork, int], ...]  # each fork around some code, with the block that is being tried after it


@dataclass(slots=True)  # a frozen one takes several times as long to make
class Access:
    """One run of an instruction that reads or writes memory."""

    step: Step
    frame: FunctionCall
    space: Space  # GENERIC only where the address is not known
    lanes: Lanes
    address: Value  # within the space, for all lanes of the block
    arms: Arms
    is_certain: bool  # False under a condition that is not known
    has_known_lanes: bool  # any unknown condition around it holds for all of a warp or for none

    @property
    def addresses(self) -> Sequence[int | None]:
        """In the order of `lanes`."""
        return in_lanes(self.address, self.lanes)


class Observer:
    """Is told of each event in lockstep, which is an order that no GPU need keep."""

    def access(self, access: Access) -> None:
        """Of global or shared memory."""

    def local_access(self, access: Access) -> None:
        """Of a thread's own frames."""

    def sync(self, step: Step, frame: FunctionCall, lanes: Lanes, is_certain: bool) -> None:
        """A barrier, an exchange within a warp, or a wait for copies."""

    def ran(self, block: BasicBlock, frame: FunctionCall, lanes: Lanes, arms: Arms) -> None:
        """After the steps of a basic block, and before its branch."""

    def end(self, lanes: Lanes, is_trap: bool) -> None:
        """These lanes are certain to do nothing more. A lane may be named again."""

    def allows_skipping(self, steps: Sequence[Step], lanes: Lanes, turns: int) -> bool:
        """Whether so many turns of a loop with these steps may be skipped."""
        return True

    def passed_over(self, steps: Sequence[Step], frame: FunctionCall, lanes: Lanes) -> None:
        """These accesses, syncs and calls may have run any number of times without being reported."""

    def repeat(self, count: int, times: int) -> None:
        """The last `count` accesses stand for so many turns of a loop."""
