"""How much of a kernel's stack holds the code's own variables.

ptxas reports one frame, which also holds spills and the buffers of printf and math functions. PTX declares
the variables apart from spills, but ptxas may still move one to registers.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from warpgauge.binary.disassembly import Instruction
from warpgauge.model import Kernel
from warpgauge.ptx.local_memory import LocalMemory, declared_bytes, uses_library_frame
from warpgauge.ptx.module import Function, Module
from warpgauge.toolchain.compiled import Entry

_LOCAL_ACCESS = re.compile(r"\b(?:LDL|STL)\b")
_ALLOCA = re.compile(r"\balloca\.u\d")
_LIBRARY_SYMBOL = re.compile(rb"vprintf|__assertfail|__cudart_i2opi|__cudaCDP|cudaLaunchDevice")


def local_accesses(instructions: Iterable[Instruction]) -> list[Instruction]:
    """The loads and stores of local memory that are not spills."""
    return [each for each in instructions if not each.is_spill and _LOCAL_ACCESS.search(each.text)]


class LocalBytes:
    def __init__(self, modules: Sequence[Module], is_debug: bool) -> None:
        """`modules` are the kernels' own, then those that are linked with it."""
        self._memories = {module: LocalMemory(module, bool) for module in modules}
        self._is_debug = is_debug

    def of(self, entry: Entry, instructions: Sequence[Instruction] = ()) -> int | None:
        """None where the size is chosen at run time, or only `instructions` could tell and are not given."""
        if not entry.stack_bytes:
            return 0
        functions = self._reached(entry.mangled_name)
        if any("alloca" in each.body and _ALLOCA.search(each.body) for each, _ in functions):
            return None
        framed = [(function, memory) for function, memory in functions if declared_bytes(function)]
        declared = sum(declared_bytes(function) for function, _ in framed)
        spills = sum(each.spill_store_bytes for each in (entry.usage.frame, *entry.usage.callees.values()))
        # Spills take at most the bytes that they store, so a stack this large has room for all the rest.
        all_stayed = self._is_debug or entry.stack_bytes - spills >= declared
        if all_stayed and not any(uses_library_frame(function) for function, _ in framed):
            return declared
        variables = [each for function, memory in framed for each in memory.variables(function)]
        if all_stayed or all(each.escapes for each in variables):
            return sum(each.size_bytes for each in variables)
        if not instructions:
            return None
        accessed = {place for each in local_accesses(instructions) for place in each.places[:1]}
        kept = (each for each in variables if each.escapes or each.accessed_at & accessed)
        return min(sum(each.size_bytes for each in kept), entry.stack_bytes)

    def _reached(self, kernel: str) -> list[tuple[Function, LocalMemory]]:
        found: dict[tuple[Module, str], Function] = {}
        waiting = [(next(iter(self._memories)), kernel)]
        while waiting:
            caller, name = waiting.pop()
            exporters = (m for m in self._memories if name in m.functions and m.functions[name].is_exported)
            module = caller if name in caller.functions else next(exporters, None)
            if module and (module, name) not in found:
                found[module, name] = module.functions[name]
                waiting += [(module, callee) for callee in module.reached(module.functions[name])]
        return [(function, self._memories[module]) for (module, _), function in found.items()]


def local_bytes_in_cubin(kernel: Kernel, instructions: Sequence[Instruction], elf: bytes) -> int | None:
    """A cubin does not divide its frames, so this is known only where they hold one kind of thing."""
    if not kernel.stack_bytes:
        return 0
    if kernel.spill_store_bytes:
        may_hold_more = local_accesses(instructions) or any("CALL" in each.text for each in instructions)
        return None if may_hold_more else 0
    return None if kernel.spill_store_bytes is None or _LIBRARY_SYMBOL.search(elf) else kernel.stack_bytes
