"""How a kernel's machine code differs from a commit's."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.binary.mix import kernel_mix
from warpgauge.model.machine_code import CodeChange, CodeLine
from warpgauge.views.formats.as_json import Json
from warpgauge.views.pages.links import Line, LinkedText, linked
from warpgauge.views.pages.mix import changed_mix_lines, mix_json
from warpgauge.views.pages.sass import line_json, listing_json, source_heading
from warpgauge.views.text import counted, shortened, size


def changes_text(change: CodeChange) -> str:
    return changes_page(change).text


def changes_page(change: CodeChange) -> LinkedText:
    """A unified diff, with the figures before it as comments."""
    return linked((*(f"# {line}".rstrip() for line in _summary(change)), *_differences(change)))


def _summary(change: CodeChange) -> Iterator[str]:
    before, now = change.before, change.now
    yield f"{now.label} on {now.arch}, against {change.ref}"
    for name, old, new in (
        ("registers", str(before.registers), str(now.registers)),
        ("spills", size(before.spill_store_bytes), size(now.spill_store_bytes)),
        ("stack", size(before.stack_bytes), size(now.stack_bytes)),
        ("shared", size(before.static_shared_bytes), size(now.static_shared_bytes)),
    ):
        yield f"{name} {old}" + (f" → {new}" if new != old else "")
    if before.signature != now.signature:
        yield f"It was {shortened(before.signature, 160)}."
    if now.caveat:
        yield f"This may not be the code of your own build: {now.caveat}."
    if not change.as_ptx:
        yield from changed_mix_lines(kernel_mix(change.old_lines), kernel_mix(change.new_lines), now.path)
    marks = [mark for hunk in change.hunks for mark, _ in hunk.lines]
    yield ""
    if marks:
        yield f"{counted(marks.count('-'), 'instruction')} removed and {marks.count('+')} added."
        yield "Renamed registers are ignored; a new order is not."
    else:
        yield "The code is the same, but for the names of registers."


def _differences(change: CodeChange) -> Iterator[str | Line]:
    """A removed instruction leads nowhere, since its source line is the commit's."""

    def marked(text: str, mark: str, line: CodeLine) -> Line:
        return Line(text, None if mark == "-" else line.place, line.callers)

    for hunk in change.hunks:
        changed = (each for each in hunk.lines if each[0] != " " and each[1].place)
        mark, first = min(changed, key=lambda each: each[0], default=("", CodeLine("")))
        yield ""
        yield marked(f"@@ {source_heading(first.place, first.source)}", mark, first) if first.place else "@@"
        yield from (marked(f"{mark}   {each.text}", mark, each) for mark, each in hunk.lines)


def changes_json(change: CodeChange) -> Json:
    against = {
        "ref": change.ref,
        "signature": change.before.signature,
        "registers": change.before.registers,
        "mix": None if change.as_ptx else mix_json(kernel_mix(change.old_lines)),
        "hunks": [
            [{"change": mark.strip(), **line_json(line)} for mark, line in hunk.lines]
            for hunk in change.hunks
        ],
    }
    return {**listing_json(change.now, change.new_lines, change.as_ptx), "against": against}
