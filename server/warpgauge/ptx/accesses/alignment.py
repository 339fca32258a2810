"""What ptxas can prove of the low bits of each register."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from warpgauge.ptx.simulation.program import Program, Routine
from warpgauge.ptx.simulation.steps import Operand, Step

WIDEST = 16
Residue = tuple[int, int]  # a power of two up to WIDEST, and what the value leaves when divided by it
_NOTHING: Residue = 1, 0


def shared_offsets(program: Program, routines: Sequence[Routine]) -> dict[str, int]:
    """Where ptxas puts each array. Dynamic shared memory is aligned."""
    offsets, end = {}, 0
    for name, array in program.static_shared.items():
        if any(name in each.names for each in routines):
            offsets[name] = end + -end % array.alignment
            end = offsets[name] + array.size
    return {name: 0 for each in routines for name in each.names if name in program.variables} | offsets


class Residues:
    def __init__(self, routine: Routine, offsets: Mapping[str, int]) -> None:
        steps = [step for block in routine.blocks for step in block.steps if step.results]
        self._written = {name for step in steps for name in step.results}
        self._known: dict[Operand, Residue] = {name: (WIDEST, at % WIDEST) for name, at in offsets.items()}
        has_changed = True
        while has_changed:
            has_changed = False
            for step in steps:
                if not (new := self._result(step)):
                    continue
                for name in step.results:
                    old = self._known.get(name)
                    self._known[name] = _common(old, new) if old else new
                    has_changed |= self._known[name] != old

    def is_aligned(self, base: Operand, offset: int, width: int) -> bool:
        modulus, rest = self._of(base) or _NOTHING
        return modulus >= width and (rest + offset) % width == 0

    def _of(self, operand: Operand) -> Residue | None:
        """None for a register whose writers have not been seen yet."""
        if isinstance(operand, int):
            return WIDEST, operand % WIDEST
        return self._known.get(operand, None if operand in self._written else _NOTHING)

    def _result(self, step: Step) -> Residue | None:
        name, opcode = step.operation.opcode.partition(".")[0], step.operation.opcode
        if not step.compute or name in ("ld", "ldu") or ".hi" in opcode:
            return _NOTHING
        inputs = [residue for each in step.inputs if (residue := self._of(each))]
        if len(inputs) < len(step.inputs):
            return None
        if name in ("mov", "cvt", "cvta"):
            return inputs[0]
        if name in ("add", "sub"):
            return _sum(inputs[0], (inputs[1][0], inputs[1][1] if name == "add" else -inputs[1][1]))
        if name in ("mul", "mad", "mul24", "mad24"):
            return _sum(_product(inputs[0], inputs[1]), inputs[2] if inputs[2:] else (WIDEST, 0))
        if name == "shl":
            by = step.inputs[1]
            return _product(
                inputs[0], (WIDEST, 2 ** min(by, 4) % WIDEST) if isinstance(by, int) else _NOTHING
            )
        if name in ("and", "or", "xor"):
            return _bitwise(name, *inputs)
        return _common(inputs[0], inputs[1]) if name in ("selp", "min", "max") else _NOTHING


def _factor(residue: Residue) -> int:
    """The largest power of two that is known to divide it."""
    modulus, rest = residue
    return rest & -rest or modulus


def _sum(a: Residue, b: Residue) -> Residue:
    modulus = min(a[0], b[0])
    return modulus, (a[1] + b[1]) % modulus


def _product(a: Residue, b: Residue) -> Residue:
    modulus = min(a[0] * _factor(b), b[0] * _factor(a), WIDEST)
    return modulus, a[1] * b[1] % modulus


def _bitwise(name: str, a: Residue, b: Residue) -> Residue:
    modulus = min(a[0], b[0])
    if name == "and" and (zeros := max(_factor(a), _factor(b))) > modulus:
        return zeros, 0
    return modulus, {"and": a[1] & b[1], "or": a[1] | b[1], "xor": a[1] ^ b[1]}[name] % modulus


def _common(a: Residue, b: Residue) -> Residue:
    modulus = _factor(_sum(a, (b[0], -b[1])))
    return modulus, a[1] % modulus
