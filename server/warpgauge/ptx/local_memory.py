"""Why a function keeps something in local memory, found by following its frame's addresses in PTX.

Nothing found here is a register spill: ptxas makes spills later, so PTX has none.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from warpgauge.model import Location
from warpgauge.model.facts import Index, Indexing, LocalObject
from warpgauge.ptx.flow import Flow
from warpgauge.ptx.instructions import REGISTER, Operation
from warpgauge.ptx.module import Function, Module

_DEPOT = re.compile(r"__local_depot\d+\[(\d{1,12})\]")
_PADDED_DEPOT = re.compile(r"\.align (?![124] )\d+ \.b8\s+__local_depot")
_AGGREGATE = re.compile(r"\.b8\s+([\w$]+_param_(\d{1,4}))\[(\d{1,9})\]")
_FRAME_ADDRESS = re.compile(r"%SPL?,\s*(\d{1,12})")
_MOVES_ADDRESS = ("add.", "sub.", "or.", "mov.", "cvta.", "cvt.", "selp.", "mad.")
_MOVES_VALUE = ("mov.", "cvt.", "prmt.", "bfi.", "bfe.", "shl.", "shr.", "or.", "and.")
_ACCESS = re.compile(r"(?:ld|st|atom|red)\.(?!.*(?:global|shared|const))")
# The table that sin, cos and tan use for large arguments. Their inlined code has the user's line number.
_TRIGONOMETRY_TABLE, _TRIGONOMETRY_BYTES = "__cudart_i2opi", 48
MOST_PADDING = 16
# Functions of the math library and of the device runtime, which nvcc adds to a module or links with it.
# Under -rdc the user's own static functions start with __nv_static_.
_LIBRARY = re.compile(r"__internal_|__nv_(?!static_)|__cuda|cuda[A-Z]|vprintf$|__assertfail$")


@dataclass(frozen=True)
class _Access:
    operation: Operation
    index: Index
    callee: str | None = None
    calls: tuple[Location, ...] = ()  # the lines that lead to the callee, innermost first


@dataclass(frozen=True)
class Variable:
    """A part of a frame that holds the code's own data."""

    size_bytes: int
    accessed_at: frozenset[Location]
    escapes: bool  # its address goes to a function, so it cannot move to registers


def declared_bytes(function: Function) -> int:
    depot = _DEPOT.search(function.body)
    return int(depot[1]) if depot else 0


def uses_library_frame(function: Function) -> bool:
    """Whether some of the frame may be there for printf or a math function. False is certain."""
    return (
        bool(_LIBRARY.match(function.name)) or "call" in function.body or _TRIGONOMETRY_TABLE in function.body
    )


class LocalMemory:
    def __init__(self, module: Module, is_users: Callable[[str], bool]) -> None:
        self._module, self._is_users = module, is_users
        self._codes: dict[str, Flow] = {}

    def objects(self, kernel: Function) -> Iterator[LocalObject]:
        """Local-memory objects of user code in the kernel and its callees. `passed_to` is a mangled name."""
        for function in self._module.with_callees(kernel):
            depot, origin = _DEPOT.search(function.body), self._module.origin(function)
            if depot and origin and self._is_users(origin[0]):
                yield from self._objects_in(function, int(depot[1]))

    def frame_bytes(self, kernel: Function) -> int:
        """The local memory that the PTX declares for the kernel and all its callees."""
        return sum(map(declared_bytes, self._module.with_callees(kernel)))

    def variables(self, function: Function) -> Iterator[Variable]:
        """What one function's frame holds, except for the sake of printf or a math function."""
        if _LIBRARY.match(function.name) or not (frame_bytes := declared_bytes(function)):
            return
        for size, bases, accesses in self._slots(function, frame_bytes):
            given_to = set(self._callees_given(function.name, bases))
            own = [each for each in accesses if not (each.callee and _LIBRARY.match(each.callee))]
            # The compiler may let a library's buffer and an array share a slot; an array has an index.
            is_library = given_to and all(map(_LIBRARY.match, given_to)) and not any(e.index for e in own)
            if not is_library:
                places = frozenset(place for each in own for place in each.operation.places[:1])
                yield Variable(size, places, bool(given_to))

    def _callees_given(self, name: str, bases: list[str]) -> Iterator[str]:
        code = self._code(name)
        for address in code.derived(bases, lambda opcode: opcode.startswith(_MOVES_ADDRESS)):
            for number in code.readers.get(address, ()):
                if code.operations[number].opcode.startswith("st.param") and (
                    call := code.call_after(number)
                ):
                    yield call.callee or ""

    def _code(self, name: str) -> Flow:
        if name not in self._codes:
            self._codes[name] = Flow(self._module, self._module.functions[name])
        return self._codes[name]

    def _objects_in(self, function: Function, frame_bytes: int) -> Iterator[LocalObject]:
        for size, _, accesses in self._slots(function, frame_bytes):
            if found := self._object(function, size, accesses):
                yield found

    def _slots(self, function: Function, frame_bytes: int) -> Iterator[tuple[int, list[str], list[_Access]]]:
        """The size, addresses and accesses of each part of a frame, without the slow path of sin and cos."""
        code = self._code(function.name)
        bases: dict[int, list[str]] = {}
        for operation in code.operations:
            if operation.opcode.startswith("add.") and (match := _FRAME_ADDRESS.fullmatch(operation.inputs)):
                bases.setdefault(int(match[1]), []).extend(operation.results)
        direct = [
            code.operations[number] for name in ("%SP", "%SPL") for number in code.readers.get(name, ())
        ]
        from_table = self._loaded(function, _TRIGONOMETRY_TABLE, lambda opcode: not opcode.startswith("ld"))
        # A debug build reaches a scalar from the frame's own address.
        bases.setdefault(0, [])
        starts = sorted(bases)
        for start, end in zip(starts, [*starts[1:], frame_bytes], strict=False):
            accesses = list(self._accesses(function.name, bases[start]))
            accesses += [
                _Access(op, Index.CONSTANT) for op in direct if op.address[0] and start <= op.address[1] < end
            ]
            library = {
                each.operation.places for each in accesses if from_table.intersection(each.operation.stored)
            }
            if library and end - start <= _TRIGONOMETRY_BYTES:
                continue
            accesses = [each for each in accesses if each.operation.places not in library]
            yield end - start, bases[start], accesses

    def _object(self, function: Function, size: int, accesses: list[_Access]) -> LocalObject | None:
        indexed = {
            Indexing(
                (*own, *self._users_own(each.calls)),
                each.index,
                is_store=each.operation.opcode.startswith("st."),
                in_callee=bool(each.callee),
                in_library=own[0] != each.operation.places[0],
            )
            for each in accesses
            if each.index and (own := self._users_own(each.operation.places))
        }
        found = LocalObject(
            size,
            tuple(sorted(indexed, key=_likeliest_first)),
            passed_to=next((each.callee for each in accesses if each.callee), None),
            is_unpadded=size == declared_bytes(function) and not _PADDED_DEPOT.search(function.body),
        )
        stores = [each for each in accesses if each.operation.opcode.startswith("st.") and not each.callee]
        for symbol, number, size_text in _AGGREGATE.findall(function.header) if function.is_entry else ():
            if 0 <= size - (parameter_bytes := int(size_text)) < MOST_PADDING:
                loaded = self._loaded(function, symbol, lambda opcode: opcode.startswith(_MOVES_VALUE))
                copies = [each for each in stores if loaded.issuperset(each.operation.stored)]
                if any(each.index for each in copies) or 2 * sum(map(_bytes_of, copies)) > parameter_bytes:
                    written = sum(
                        each.operation.opcode.startswith(("st.", "atom.", "red.")) for each in accesses
                    )
                    return replace(
                        found,
                        size_bytes=parameter_bytes,
                        parameter=int(number),
                        is_written=written > len(copies),
                    )
        return found if indexed else None

    def _users_own(self, places: tuple[Location, ...]) -> tuple[Location, ...]:
        return tuple(place for place in places if self._is_users(place.path))

    def _loaded(self, function: Function, symbol: str, through: Callable[[str], bool]) -> set[str]:
        """The registers whose value comes from the memory at a symbol."""
        if symbol not in function.body:
            return set()
        code = self._code(function.name)
        bases = code.derived(code.addresses_of(symbol), lambda opcode: opcode.startswith(_MOVES_ADDRESS)) | {
            symbol
        }
        loads = (
            each for each in code.operations if each.opcode.startswith("ld.") and each.address[0] in bases
        )
        return code.derived((register for each in loads for register in each.results), through)

    def _accesses(
        self, name: str, registers: list[str], index: Index = Index.CONSTANT, callers: tuple[str, ...] = ()
    ) -> Iterator[_Access]:
        """The loads and stores through these addresses and all that are computed from them."""
        code = self._code(name)
        known = dict.fromkeys(registers, index)
        waiting = list(known)
        while waiting:
            address = waiting.pop()
            for operation in (code.operations[number] for number in code.readers.get(address, ())):
                if operation.opcode.startswith(_MOVES_ADDRESS):
                    level = max(known[address], _index_added(code, operation, address))
                    new = [each for each in operation.results if known.get(each, -1) < level]
                    known.update(dict.fromkeys(new, level))
                    waiting += new
        for address, level in known.items():
            for number in code.readers.get(address, ()):
                operation = code.operations[number]
                if operation.opcode.startswith("st.param"):
                    yield from self._in_callee(code, number, level, (*callers, name))
                elif _ACCESS.match(operation.opcode) and operation.address[0] == address:
                    is_open = level == Index.FIXED_LOOP and not code.follows_fixed_loops(address)
                    yield _Access(operation, Index.OPEN_LOOP if is_open else level)

    def _in_callee(
        self, code: Flow, number: int, index: Index, callers: tuple[str, ...]
    ) -> Iterator[_Access]:
        slot, offset = code.operations[number].address
        call = code.call_after(number)
        name = call and call.callee
        if (
            call
            and name
            and name in self._module.functions
            and name not in callers
            and slot.startswith("param")
        ):
            wanted = f"{name}_param_{slot.removeprefix('param')}", offset
            loads = (each for each in self._code(name).operations if each.address == wanted)
            registers = [register for each in loads for register in each.results]
            yield from (
                replace(each, callee=name, calls=(*each.calls, *call.places))
                for each in self._accesses(name, registers, index, callers)
            )


def _likeliest_first(indexing: Indexing) -> tuple[object, ...]:
    places = [(each.path, each.line) for each in reversed(indexing.places)]
    return -indexing.index, places, not indexing.is_store, indexing.in_callee, indexing.in_library


def _index_added(code: Flow, operation: Operation, address: str) -> Index:
    others = set(REGISTER.findall(operation.inputs)) - {address}
    if others:
        return Index.DATA if others & code.varying else Index.FIXED_LOOP
    is_stepped = any(map(code.is_stepped, operation.results))
    return Index.FIXED_LOOP if is_stepped else Index.CONSTANT


def _bytes_of(store: _Access) -> int:
    bits = re.search(r"\.[busf](\d{1,3})$", store.operation.opcode)
    return len(store.operation.stored) * int(bits[1]) // 8 if bits else 0
