"""The probe: a kernel's own code, behind a prologue that counts resident blocks and then exits.

The kernel's code is kept so that the probe needs the same SM resources as the kernel. That code never runs:
it is behind a flag in global memory that nothing sets, which the compiler cannot know.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from warpgauge.ptx.module import Function, Module

STATE = "__warpgauge_state"
# STATE's 32-bit words: the flag that is never set, nanoseconds to wait, the peak count of resident blocks,
# then the current count for each SM.
HOLD_WORD, PEAK_WORD, _FIRST_COUNT_WORD = 1, 2, 3
_MOST_SMS = 1024
# 32 registers limit occupancy on no architecture, and ptxas cannot fit some instructions under a lower cap.
_FEWEST_REGISTERS = 32

# The other threads wait at the barrier, so no warp exits before thread 0 has decremented the SM's count.
# The wait loop also counts its iterations, so it ends even if the timer does not advance.
_PROLOGUE = f"""{{
	{{
	.reg .pred %wg_p;
	.reg .b32 %wg_a, %wg_b, %wg_start, %wg_hold, %wg_turns;
	.reg .b64 %wg_count, %wg_offset;
	ld.volatile.global.u32 %wg_a, [{STATE}];
	setp.ne.u32 %wg_p, %wg_a, 0;
	@%wg_p bra $warpgauge_never;
	mov.u32 %wg_a, %tid.x;
	setp.ne.u32 %wg_p, %wg_a, 0;
	@%wg_p bra $warpgauge_leave;
	mov.u32 %wg_a, %smid;
	and.b32 %wg_a, %wg_a, {_MOST_SMS - 1};
	mul.wide.u32 %wg_offset, %wg_a, 4;
	mov.u64 %wg_count, {STATE};
	add.u64 %wg_count, %wg_count, %wg_offset;
	atom.global.add.u32 %wg_a, [%wg_count+{4 * _FIRST_COUNT_WORD}], 1;
	add.u32 %wg_a, %wg_a, 1;
	red.global.max.u32 [{STATE}+{4 * PEAK_WORD}], %wg_a;
	ld.volatile.global.u32 %wg_hold, [{STATE}+{4 * HOLD_WORD}];
	mov.u32 %wg_start, %globaltimer_lo;
	mov.u32 %wg_turns, 0;
$warpgauge_wait:
	add.u32 %wg_turns, %wg_turns, 1;
	mov.u32 %wg_b, %globaltimer_lo;
	sub.u32 %wg_b, %wg_b, %wg_start;
	max.u32 %wg_b, %wg_b, %wg_turns;
	setp.lt.u32 %wg_p, %wg_b, %wg_hold;
	@%wg_p bra $warpgauge_wait;
	red.global.add.s32 [%wg_count+{4 * _FIRST_COUNT_WORD}], -1;
	membar.gl;
$warpgauge_leave:
	bar.sync 0;
	exit;
$warpgauge_never:
	}}
"""
_ADDRESS_SIZE = re.compile(r"^\.address_size\s+64", re.MULTILINE)
_BOUNDS = re.compile(r"\.(?:maxntid|reqntid|minnctapersm|maxnreg)\s[\d,\s]+|\.blocksareclusters")
# A word next to a dot is part of an instruction such as add.u32, even if a C kernel is also named `add`.
_SYMBOL = re.compile(r"(?<![\w$.%])[A-Za-z_$][\w$]*+(?!\.)")
_WIDE_ALIGNMENT = re.compile(r"(\.param\s+\.align\s+)(?:32|64|\d{3,})")


def probe_header(entry: Function, registers: int) -> str:
    """The entry's header with a register cap in place of its launch bounds.

    PTX does not allow both. Without bounds, the probe fails to launch only for lack of resources.
    """
    header = _BOUNDS.sub("", entry.header)
    if entry.bounds.needs_cluster and not entry.bounds.cluster:
        # pycuda cannot give a cluster's size at launch.
        header = re.sub(r"\.maxclusterrank\s+\d+", "", header) + "\n.reqnctapercluster 1, 1, 1"
    # With an alignment above 16 bytes, a parameter's offset depends on the architecture.
    header = _WIDE_ALIGNMENT.sub(r"\g<1>16", header)
    return f"{header}\n.maxnreg {max(registers, _FEWEST_REGISTERS)}\n"


def _register_filler(registers: int) -> str:
    """PTX that never runs, but makes ptxas use the whole cap: without launch bounds it might use less."""
    if registers <= _FEWEST_REGISTERS:
        return ""
    loads = (
        f"ld.volatile.global.u32 %wg{n}, [{STATE}+{4 * (_FIRST_COUNT_WORD + n)}];" for n in range(registers)
    )
    stores = (
        f"st.volatile.global.u32 [{STATE}+{4 * (_FIRST_COUNT_WORD + n)}], %wg{n};" for n in range(registers)
    )
    return "\n\t".join(["\t{", f".reg .b32 %wg<{registers}>;", *loads, *stores, "}\n"])


def probe_name(name: str, linked: bool) -> str:
    """The probe's name. Renamed if `linked`, or the linker could pick another file's template instance."""
    return f"{name}__warpgauge_probe" if linked else name


def probe_ptx(module: Module, registers: Mapping[str, int], linked: bool) -> str:
    """The module with each entry in `registers` turned into a probe, capped at that register count."""
    parts, position = [], 0
    for entry in module.entries:
        if entry.name in registers:
            parts += [module.text[position : entry.start], probe_header(entry, registers[entry.name])]
            parts += [_PROLOGUE, _register_filler(registers[entry.name])]
            position = entry.start + len(entry.header) + 1
    state = f"\n.visible .global .align 4 .u32 {STATE}[{_FIRST_COUNT_WORD + _MOST_SMS}];"
    text = _ADDRESS_SIZE.sub(lambda match: match[0] + state, "".join([*parts, module.text[position:]]), 1)
    if not linked:
        return text
    return _SYMBOL.sub(lambda word: probe_name(word[0], word[0] in registers), text)
