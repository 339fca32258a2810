"""bounds-ignored: a bound or cap that ptxas dropped."""

from __future__ import annotations

import re
from collections.abc import Iterator

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.places import attribute_location
from warpgauge.model import Code, Finding, Kernel, Severity
from warpgauge.model.facts import PtxasRemarks
from warpgauge.occupancy.architectures import WARP_SIZE, architecture


def run(subject: Subject) -> Iterator[Finding]:
    ptxas = subject.fact(PtxasRemarks)
    for kernel in subject.kernels:
        for remark in ptxas.remarks.get(kernel.mangled_name, ()):
            # A remark about setmaxnreg names no kernel, so it applies only to kernels with that instruction.
            applies = "setmaxnreg" not in remark or kernel.mangled_name in ptxas.using_setmaxnreg
            if applies and (reason := _reason(kernel, remark)):
                attribute, message, *details = reason
                place = attribute_location(kernel, subject.text_of(kernel.path), attribute)
                yield CHECK.finding(place, message, kernel, details=details)


def _reason(kernel: Kernel, remark: str) -> tuple[str, ...] | None:
    """The attribute that ptxas's remark is about, the message, and its details."""
    limits, bounds = architecture(kernel.arch), kernel.bounds
    dropped = f"ptxas ignores the minimum of {bounds.min_blocks} blocks in __launch_bounds__"
    if "setmaxnreg" in remark and "ignored" in remark:
        return _setmaxnreg(kernel, remark)
    if floor := re.search(r"register count of (\d+) to lower bound of (\d+)", remark):
        if bounds.max_registers is None or remark.startswith("For profile"):
            return None  # the cap came from -maxrregcount, not from this kernel
        return "__maxnreg__", (
            f"ptxas raises __maxnreg__({floor[1]}) to {floor[2]} registers, the lowest cap on {kernel.arch}. "
            f"Ask for {floor[2]} or more."
        )
    if "ignored" not in remark:
        return None
    if "of maxntid" in remark:
        return "__launch_bounds__", (
            f"ptxas ignores __launch_bounds__: a block on {kernel.arch} has at most "
            f"{limits.threads_per_block} threads, not {bounds.max_threads}. Lower the bound."
        )
    if "threads per SM" in remark and bounds.min_blocks and bounds.max_threads:
        blocks = limits.warps_per_sm // -(-bounds.max_threads // WARP_SIZE)
        return (
            "__launch_bounds__",
            f"{dropped} on {kernel.arch}: they do not fit an SM. Ask for at most {blocks}.",
            f"{bounds.min_blocks} blocks × {bounds.max_threads} threads are over the "
            f"{limits.warps_per_sm * WARP_SIZE} threads of an SM.",
        )
    if "of minnctapersm" in remark:
        return "__launch_bounds__", (
            f"{dropped}: an SM on {kernel.arch} holds at most {limits.blocks_per_sm} blocks. Ask for fewer."
        )
    if "maxnreg" in remark:
        return "__maxnreg__", (
            f"ptxas ignores __maxnreg__({bounds.max_registers}): a thread has at most "
            f"{limits.registers_per_thread} registers. Lower the cap."
        )
    if re.search("maxntid|minnctapersm|maxclusterrank", remark):
        return "__launch_bounds__", f"ptxas says: {remark.replace(kernel.mangled_name, kernel.label)}"
    return None


def _setmaxnreg(kernel: Kernel, remark: str) -> tuple[str, ...] | None:
    ignored = f"ptxas ignores setmaxnreg in `{kernel.label}`"
    if "C7508" in remark:
        if kernel.bounds.min_blocks or kernel.bounds.max_registers:
            return None
        fix = "Give it __launch_bounds__(threads, blocks) or __maxnreg__"
        return "__launch_bounds__", f"{ignored}, as its register count at entry is open. {fix}."
    if "C7504" in remark:
        return "__launch_bounds__", f"{ignored}, as the code is relocatable. Build this file without -rdc."
    return "__launch_bounds__", f"{ignored}{remark.partition('ignored')[2]}"


CHECK = Check(
    Code.BOUNDS_IGNORED,
    Severity.WARNING,
    "The compiler dropped a bound or a cap",
    run,
    needs=(PtxasRemarks,),
)
