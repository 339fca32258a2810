"""The probe: a kernel's own code, behind a prologue that counts resident blocks and then exits.

The code stays so that the probe takes from an SM what the kernel takes. It would run only if a word
of the probe's state were not zero; the compiler cannot know that nothing ever sets it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from warpgauge.ptx.module import Function, Module

STATE = "__warpgauge_state"
# Its words: the flag that is never set, nanoseconds to wait, the peak, then a count for each SM.
HOLD_WORD, PEAK_WORD, _FIRST_COUNT_WORD = 1, 2, 3
_MOST_SMS = 1024
# So few limit nothing on any architecture, and ptxas cannot fit some instructions under a lower cap.
_FEWEST_REGISTERS = 32

# The other threads wait at the barrier, so no part of a block leaves before it is counted out.
# The wait also counts its turns, and so ends even if the timer stands still.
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
# With a dot, a word is part of an instruction, even where a C kernel is called `add` too.
_SYMBOL = re.compile(r"(?<![\w$.%])[A-Za-z_$][\w$]*+(?!\.)")
_WIDE_ALIGNMENT = re.compile(r"(\.param\s+\.align\s+)(?:32|64|\d{3,})")


def probe_header(entry: Function, registers: int) -> str:
    """Bounds cannot stand beside a cap. Without them, the probe is refused only for what it takes."""
    header = _BOUNDS.sub("", entry.header)
    if entry.bounds.needs_cluster and not entry.bounds.cluster:
        # pycuda cannot give a cluster's size at launch.
        header = re.sub(r"\.maxclusterrank\s+\d+", "", header) + "\n.reqnctapercluster 1, 1, 1"
    # Beyond 16 bytes, a parameter's place depends on the architecture.
    header = _WIDE_ALIGNMENT.sub(r"\g<1>16", header)
    return f"{header}\n.maxnreg {max(registers, _FEWEST_REGISTERS)}\n"


def _ballast(registers: int) -> str:
    """Never run. Without its bounds ptxas may use fewer registers, and this makes it use all of the cap."""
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
    """Another file may hold the same template instance, and the linker must not choose that for ours."""
    return f"{name}__warpgauge_probe" if linked else name


def probe_ptx(module: Module, registers: Mapping[str, int], linked: bool) -> str:
    """The module with a probe for each entry in `registers`, capped at its count there."""
    parts, position = [], 0
    for entry in module.entries:
        if entry.name in registers:
            parts += [module.text[position : entry.start], probe_header(entry, registers[entry.name])]
            parts += [_PROLOGUE, _ballast(registers[entry.name])]
            position = entry.start + len(entry.header) + 1
    state = f"\n.visible .global .align 4 .u32 {STATE}[{_FIRST_COUNT_WORD + _MOST_SMS}];"
    text = _ADDRESS_SIZE.sub(lambda match: match[0] + state, "".join([*parts, module.text[position:]]), 1)
    if not linked:
        return text
    return _SYMBOL.sub(lambda word: probe_name(word[0], word[0] in registers), text)
