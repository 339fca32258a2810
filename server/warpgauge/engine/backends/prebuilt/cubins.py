"""The figures of one cubin's kernels."""

from __future__ import annotations

import os
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.binary.containers import EmbeddedCode, resources, spill_bytes
from warpgauge.binary.cubin import read_cubin
from warpgauge.binary.disassembly import disassemble
from warpgauge.binary.names import demangle
from warpgauge.engine.figures import kernel_of
from warpgauge.engine.local_bytes import local_bytes_in_cubin
from warpgauge.model import (
    ArchOrigin,
    Caveat,
    CaveatKind,
    Compilation,
    FlagOrigin,
    Kernel,
    Location,
    WarpgaugeError,
)
from warpgauge.occupancy.architectures import architecture
from warpgauge.toolchain.compiled import Entry
from warpgauge.toolchain.usage import StackFrame, Usage

# The kernels that the device link adds for dynamic parallelism.
_DEVICE_RUNTIME = ("memcpy_3d_device<", "memset_3d_device<")
_FIRST_KNOWN_TO_TAG_SPILLS = (12, 9)
_NOTE = "A binary does not tell how its kernels are launched: occupancy leaves out dynamic shared memory."


def cubin_figures(
    path: str, part: EmbeddedCode, job: Job, *, with_lines: bool = True
) -> tuple[Compilation, list[Kernel]]:
    """`path` is the file that held the cubin. Finding a kernel's source line takes the slow disassembler."""
    elf = part.path.read_bytes()
    cubin, used = read_cubin(elf), resources(part, job)
    if unlisted := cubin.kernels.keys() - used.keys():
        raise WarpgaugeError(f"cuobjdump reported {min(unlisted)} in a form that warpgauge does not know")
    arch = cubin.target(part.arch)
    # Separately compiled callees have their own code, and the cubin does not say which kernels call them.
    apart = used.keys() - cubin.kernels.keys()
    wanted = [
        n
        for n, each in cubin.kernels.items()
        if (cubin.has_lines and with_lines)
        or ((cubin.has_lines or each.is_annotated) and used[n].stack_bytes != 0)
    ]
    tags_spills = tuple(map(int, cubin.compiler.split(".")[:2])) >= _FIRST_KNOWN_TO_TAG_SPILLS
    notes = [_NOTE]
    try:
        code = disassemble(elf, [*wanted, *apart], job)
    except WarpgaugeError as error:  # as for architectures that nvdisasm has dropped
        code, tags_spills = {}, False
        notes.append(f"Spills and lines are not known: {error}.")
    callees_spill = any(any(spill_bytes(code.get(name, ()))) for name in apart)
    limits, names = architecture(arch), demangle(cubin.kernels, job)
    reserved = limits.reserved_shared_bytes if limits.number >= 90 and not cubin.is_relocatable else 0
    kernels = []
    for name, facts in cubin.kernels.items():
        if not cubin.is_relocatable and names[name].short.startswith(_DEVICE_RUNTIME):
            continue
        own, instructions = used[name], code.get(name, ())
        frame = StackFrame(own.stack_bytes or 0, *spill_bytes(instructions))
        shared = max(own.shared_bytes - reserved, 0)
        usage = Usage(own.registers, frame, frame.stack_bytes, shared, own.constant_bytes, facts.barriers)
        place = next((each.places[-1] for each in instructions if each.places), None)
        place = place if place and os.path.isfile(place.path) else None
        entry = Entry(name, names[name], place or Location(path, 1), usage, facts.bounds, (), False, False)
        kernel = replace(kernel_of(entry, arch), line=place.line if place else None)
        calls_apart = callees_spill and (
            name not in code or any("CALL.ABS" in each.text for each in instructions)
        )
        if own.stack_bytes != 0 and (calls_apart or not (tags_spills or frame.spill_store_bytes)):
            kernel = replace(kernel, spill_store_bytes=None, spill_load_bytes=None)
        is_whole = own.stack_bytes is not None and not cubin.is_relocatable
        local = local_bytes_in_cubin(kernel, instructions, elf) if is_whole else None
        kernel = replace(kernel, local_bytes=local)
        kernels.append(kernel.with_caveats(Caveat(CaveatKind.NOT_LINKED)) if cubin.is_relocatable else kernel)
    kernels.sort(key=lambda kernel: (kernel.path, kernel.line or 0, kernel.signature))
    compilation = Compilation(
        path,
        arch,
        cubin.compiler,
        flags=(),
        flags_from=FlagOrigin.BINARY,
        arch_from=ArchOrigin.BINARY,
        notes=tuple(notes),
        flag_origins=(FlagOrigin.BINARY,),
        is_prebuilt=True,
    )
    return compilation, kernels
