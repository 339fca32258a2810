"""The instructions of chosen kernels, each with the registers that are live at it."""

from __future__ import annotations

from collections.abc import Sequence

from warpgauge.base.jobs import Job
from warpgauge.binary.disassembly import Instruction, disassemble, live_registers
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import Kernel, WarpgaugeError

CountedInstructions = list[tuple[Instruction, int | None]]


def machine_code(code: DeviceCode, kernels: Sequence[Kernel], job: Job) -> dict[str, CountedInstructions]:
    """Each kernel's instructions, by mangled name, followed by those of its separately compiled callees."""
    reached = {
        name: [name, *sorted(code.module.reached(code.module.functions[name]))]
        for name in (kernel.mangled_name for kernel in kernels)
    }
    listed = with_live_registers(
        code.cubin(list(reached), job), {n for each in reached.values() for n in each}, job
    )
    return {
        name: [line for each in names for line in listed.get(each, ())] for name, names in reached.items()
    }


def with_live_registers(cubin: bytes, functions: set[str], job: Job) -> dict[str, CountedInstructions]:
    try:
        live = live_registers(cubin, functions, job)
    except WarpgaugeError:  # nvdisasm cannot follow every jump
        live = {}
    return {
        name: [(each, live.get(name, {}).get(each.offset)) for each in instructions]
        for name, instructions in disassemble(cubin, functions, job).items()
    }
