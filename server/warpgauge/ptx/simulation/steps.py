"""Instructions, decoded once into the steps that the simulation runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from operator import itemgetter

from warpgauge.ptx.instructions import Operation
from warpgauge.ptx.simulation.addresses import Space
from warpgauge.ptx.simulation.arithmetic import (
    Compute,
    bits_of,
    computation,
    conversion,
    is_integer,
    types_of,
)
from warpgauge.ptx.simulation.shuffles import shuffle
from warpgauge.ptx.simulation.values import mapped

Operand = int | str  # a number, or the name of a register, a variable or a slot of a parameter

NAME = re.compile(r"[%$A-Za-z_][\w$]*")
_NUMBER = re.compile(r"(-?(?:0[xX][\da-fA-F]{1,16}|[1-9]\d{0,19}|0))U?")
_ADDRESS = re.compile(r"\[\s*([%\w$]+)\s*(?:\+\s*(-?\w+)\s*)?\]")
_SPACES = {each.value: each for each in Space}
_LOADS, _SIZED = ("ld", "ldu"), ("ld", "ldu", "st", "atom", "red")
_MATRICES = ("ldmatrix", "stmatrix")
_MULTIMEM = {"ld_reduce": "ld", "st": "st", "red": "red"}
_EIGHT_BIT_FLOATS = {
    f"{kind}{count}": size for kind in ("e4m3", "e5m2") for count, size in (("", 1), ("x2", 2), ("x4", 4))
}
_BARRIERS = ("bar", "barrier", "membar", "fence")
EXCHANGES = ("shfl", "vote", "match", "redux")  # their last operand names the lanes that take part
_COPY_GROUPS = ("cp.async.commit_group", "cp.async.wait_group", "cp.async.wait_all")
_NEVER_RETURN = ("__assertfail",)


class Kind(Enum):
    COMPUTE = auto()
    MEMORY = auto()
    SYNC = auto()  # lanes wait for each other, or for their copies
    CALL = auto()
    BRANCH = auto()
    RETURN = auto()
    EXIT = auto()
    TRAP = auto()


_ENDS = {"bra": Kind.BRANCH, "brx": Kind.BRANCH, "ret": Kind.RETURN, "exit": Kind.EXIT, "trap": Kind.TRAP}


@dataclass(slots=True, eq=False)
class Step:
    kind: Kind
    operation: Operation
    results: tuple[str, ...] = ()
    # Of a MEMORY step: the base, then what it stores if that is followed, or the stride of a matrix.
    inputs: tuple[Operand, ...] = ()
    compute: Compute | None = None  # None: the results are unknown. Of a load: widens what was read.
    space: Space = Space.GENERIC
    offset: int = 0
    width: int | None = None  # bytes for each lane
    lanes_per_warp: int = 32  # only the first lanes give an address to ldmatrix
    writes: bool = False
    skips_at: int | None = None  # a lane reads nothing where its last input has this value
    is_dynamic_shared: bool = False  # its address is built on an extern __shared__ array
    is_barrier: bool = False
    guard: str = field(init=False)
    # For each input, what it is unless a register holds it: the number itself, or unknown.
    constants: tuple[int | None, ...] = field(init=False)

    def __post_init__(self) -> None:
        self.guard = self.operation.guard or ""
        self.constants = tuple([each if isinstance(each, int) else None for each in self.inputs])


def slot(parameter: str, offset: int, width: int) -> str:
    """A piece of a parameter is kept like a register, under this name."""
    return f"{parameter}+{offset}:{width}"


def decoded(operation: Operation, register_bits: Mapping[str, int]) -> Iterator[Step]:
    """`register_bits` is by a register's name without its number."""
    name, arguments = operation.opcode.partition(".")[0], operation.arguments
    if name in _ENDS:
        yield Step(_ENDS[name], operation, inputs=(_operand(arguments[0], 32),) if arguments[1:] else ())
        return
    if name == "call":
        yield Step(Kind.TRAP if operation.callee in _NEVER_RETURN else Kind.CALL, operation)
        return
    results = tuple(NAME.findall(arguments[0])) if arguments and arguments[0][0] != "[" else ()
    bits = register_bits.get(results[0].rstrip("0123456789"), 0) if results else 0
    if name in EXCHANGES and ".sync" in operation.opcode:
        yield Step(Kind.SYNC, operation, inputs=tuple(_operand(each, 32) for each in arguments[2:]))
    if any(each[0] == "[" for each in arguments):
        yield from _accesses(operation, results, bits, register_bits)
    elif name in _BARRIERS or operation.opcode in _COPY_GROUPS:
        reduces = ".red." in operation.opcode
        inputs = tuple(_operand(each, 32) for each in (arguments[1:-1] if reduces else arguments))
        yield Step(Kind.SYNC, operation, inputs=inputs, is_barrier=name in _BARRIERS)
        yield Step(Kind.COMPUTE, operation, results if reduces else ())
    elif name == "shfl" and results and len(arguments) == 5:
        inputs = (*(_operand(each, 32) for each in arguments[1:4]), "%laneid")
        yield Step(Kind.COMPUTE, operation, results[:1], inputs, shuffle(operation.opcode))
        yield Step(Kind.COMPUTE, operation, results[1:])
    elif operation.opcode == "mov.b64" and len(arguments) == 2 and "{" in operation.operands:
        yield from _halves(operation, results)
    elif results:
        compute, count = computation(operation.opcode, bits) or (None, 0)
        if compute and len(results) == 1 and count == len(arguments) - 1:
            size = bits_of(types_of(operation.opcode)[-1])
            sizes = size, size, size * 2 if ".wide" in operation.opcode else size, size
            inputs = tuple(map(_operand, arguments[1:], sizes))
            yield Step(Kind.COMPUTE, operation, results, inputs, compute)
        else:
            yield Step(Kind.COMPUTE, operation, results)


def _halves(operation: Operation, results: tuple[str, ...]) -> Iterator[Step]:
    """A 64-bit register that is made of two halves, or taken apart."""
    sources = tuple(_operand(each.strip(), 64) for each in operation.arguments[1].strip("{}").split(","))
    operation = replace(operation, opcode="halves.b64")
    if len(sources) == 2 and len(results) == 1:
        yield Step(
            Kind.COMPUTE, operation, results, sources, partial(mapped, lambda low, high: high << 32 | low)
        )
    elif len(sources) == 1 and len(results) == 2:
        yield Step(
            Kind.COMPUTE, operation, results[:1], sources, partial(mapped, lambda whole: whole % 2**32)
        )
        yield Step(Kind.COMPUTE, operation, results[1:], sources, partial(mapped, lambda whole: whole >> 32))
    else:
        yield Step(Kind.COMPUTE, operation, results)


def _operand(text: str, bits: int) -> Operand:
    """What is neither a number nor a name is never written, and so reads as unknown."""
    number = _NUMBER.fullmatch(text)
    return int(number[1], 0) % (1 << bits) if number else text


def _address(text: str) -> tuple[Operand, int]:
    match = _ADDRESS.fullmatch(text)
    offset = _NUMBER.fullmatch(match[2] or "0") if match else None
    return (_operand(match[1], 64), int(offset[1], 0)) if match and offset else (text, 0)


def parts_of(opcode: str) -> list[str]:
    """An access's name and modifiers. multimem is read as a global load, store or reduction."""
    name, *modifiers = (each.partition("::")[0] for each in opcode.split("."))
    if name == "multimem" and modifiers and modifiers[0] in _MULTIMEM:
        return [_MULTIMEM[modifiers[0]], "global", *(each for each in modifiers[1:] if each != "global")]
    return [name, *modifiers]


def _accesses(
    operation: Operation, results: tuple[str, ...], bits: int, register_bits: Mapping[str, int]
) -> Iterator[Step]:
    name, *modifiers = parts_of(operation.opcode)
    arguments, kind = operation.arguments, (types_of(operation.opcode) or ("f0",))[-1]
    addresses = [_address(each) for each in arguments if each[0] == "["]
    size = _EIGHT_BIT_FLOATS.get(modifiers[-1] if modifiers else "") or bits_of(kind) // 8
    is_followed = name in (*_LOADS, "st") and is_integer(kind)
    widen = conversion(kind, kind, bits) if is_followed else None
    stored = (
        [_operand(each.strip(), size * 8) for each in arguments[1].strip("{}").split(",")]
        if name == "st" and arguments[1:]
        else []
    )
    if "param" in modifiers:
        base, offset = addresses[0]
        for index, result in enumerate(results):
            piece = slot(str(base), offset + index * size, size)
            yield Step(Kind.COMPUTE, operation, (result,), (piece,), widen)
        for index, value in enumerate(stored):
            piece = slot(str(base), offset + index * size, size)
            yield Step(Kind.COMPUTE, operation, (piece,), (value,), itemgetter(0) if is_followed else None)
        return
    spaces = [_SPACES[each] for each in modifiers if each in _SPACES]
    if not spaces and "const" not in modifiers and name in (*_SIZED, *_MATRICES, "wmma", "mbarrier"):
        spaces = [Space.GENERIC]
    if not spaces or name.startswith("prefetch"):
        yield Step(Kind.COMPUTE, operation, results)
        return
    for index, (space, (base, offset)) in enumerate(zip(spaces, addresses, strict=False)):
        may_be_local = is_followed and space in (Space.LOCAL, Space.GENERIC)
        step = Step(Kind.MEMORY, operation, results, (base, *(stored if may_be_local else ())), widen)
        step.space, step.offset, step.width = space, offset, _width(name, modifiers, arguments, size)
        step.writes = index == 0 and name not in (*_LOADS, "ldmatrix") and "load" not in modifiers
        if name in _MATRICES:
            matrices = 4 if "x4" in modifiers else 2 if "x2" in modifiers else 1
            step.lanes_per_warp = matrices * (16 if "m16n16" in modifiers else 8)
        if name == "wmma" and arguments[2:]:
            step = replace(step, inputs=(base, _operand(arguments[2], 32)))
        is_source = name == "cp" and index == 1 and step.width
        yield _with_source_size(step, register_bits) if is_source else step


def _with_source_size(step: Step, register_bits: Mapping[str, int]) -> Step:
    """cp.async reads nothing where its src-size is 0, or its predicate ignore-src is true."""
    operands = step.operation.arguments[3 : -1 if "cache_hint" in step.operation.opcode else None]
    if not operands:
        return step
    name = operands[0].lstrip("!")
    ignores = name == operands[0] and register_bits.get(name.rstrip("0123456789")) == 1
    return replace(step, inputs=(step.inputs[0], _operand(name, 32)), skips_at=int(ignores))


def _width(name: str, modifiers: list[str], arguments: list[str], size: int) -> int | None:
    if name in _SIZED:
        return size * next((int(each[1]) for each in modifiers if each in ("v2", "v4", "v8")), 1) or None
    if name == "cp" and "bulk" not in modifiers and arguments[2:]:
        return count if isinstance(count := _operand(arguments[2], 32), int) else None
    return 16 if name in _MATRICES else 8 if name == "mbarrier" else None
