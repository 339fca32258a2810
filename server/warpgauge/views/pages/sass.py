"""Machine code or PTX under its source lines."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from warpgauge.binary.mix import kernel_mix
from warpgauge.model import CodeLine, Kernel, Location
from warpgauge.views.formats.as_json import SCHEMA, Json
from warpgauge.views.pages.links import Line, LinkedText, linked
from warpgauge.views.pages.mix import mix_json, mix_lines
from warpgauge.views.stack import stack_size
from warpgauge.views.text import counted, fits_page, shortened, size


def listing_text(kernel: Kernel, lines: Sequence[CodeLine], as_ptx: bool) -> str:
    return listing_page(kernel, lines, as_ptx, narrow=False).text


def listing_page(kernel: Kernel, lines: Sequence[CodeLine], as_ptx: bool, narrow: bool = True) -> LinkedText:
    """With `narrow`, the figures and the marks of spills stay within a pane beside the source."""
    return linked((*_heading(kernel, lines, as_ptx, narrow), *_body(lines, 24 if narrow else 48)))


def _heading(kernel: Kernel, lines: Sequence[CodeLine], as_ptx: bool, narrow: bool) -> Iterator[str]:
    name = f"// {kernel.label} on {kernel.arch}:"
    figures = (
        f"{counted(kernel.registers, 'register')}, "
        f"spills {size(kernel.spill_store_bytes)}, stack {stack_size(kernel)}"
    )
    whole = f"{name} {figures}"
    yield from (name, f"// {figures}") if narrow and not fits_page(whole) else (whole,)
    if as_ptx:
        yield "// These registers are virtual: ptxas allocates the real ones, and spills only then."
    else:
        spills = sum(line.is_spill for line in lines)
        yield f"// {counted(len(lines), 'instruction')}, {spills} of them for spills."
        yield "// Columns: offset, live registers, instruction."
    if kernel.caveat:
        yield f"// This may not be the code of your own build: {kernel.caveat}."
    if not as_ptx:
        mix = kernel_mix(lines)
        yield from (f"// {line}".rstrip() for line in mix_lines(mix, kernel.path, narrow))
        if routines := sum(line.text != "NOP" for line in lines) - mix.whole.instructions:
            yield f"// Not counted: {routines} in the compiler's own routines."


def _body(lines: Sequence[CodeLine], code_width: int) -> Iterator[str | Line]:
    """The listing's lines.

    ptxas also labels each spill, so only labels that an instruction names are shown.
    """
    targets = {line.text.partition("`(")[2].partition(")")[0] for line in lines}
    place, function = None, None
    yield ""
    for line in lines:
        if line.function != function:
            yield from ("", f"// ---- {line.function}, not inlined ----" if line.function else "// ----")
        texts = []
        if line.place and line.place != place:
            texts.append(f"// {source_heading(line.place, line.source)}")
        place, function = line.place, line.function
        if line.label and line.label in targets:
            texts.append(f"{line.label}:")
        texts.append(line.text if line.offset is None else _instruction(line, code_width))
        yield from (Line(text, line.place, line.callers) for text in texts)


def source_heading(place: Location, source: str) -> str:
    return f"{os.path.basename(place.path)}:{place.line}  {shortened(source, 140)}"


def _instruction(line: CodeLine, code_width: int) -> str:
    mark = "" if not line.is_spill else "// spill" if "STL" in line.text else "// spill, reloaded"
    return (
        f"    /*{line.offset:04x}*/ {line.live_registers or '':>4}  {line.text:{code_width}} {mark}".rstrip()
    )


def listing_json(kernel: Kernel, lines: Sequence[CodeLine], as_ptx: bool) -> Json:
    return {
        "schema": SCHEMA,
        "kernel": kernel.name,
        "arch": kernel.arch,
        "language": "ptx" if as_ptx else "sass",
        "mix": None if as_ptx else mix_json(kernel_mix(lines)),
        "code": list(map(line_json, lines)),
    }


def line_json(line: CodeLine) -> Json:
    names = ("text", "offset", "label", "function", "live_registers", "is_spill")
    place = {"path": line.place and line.place.path, "line": line.place and line.place.line}
    return {name: getattr(line, name) for name in names} | place
