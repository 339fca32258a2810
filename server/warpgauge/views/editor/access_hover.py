"""The hover on a load or a store."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.model.accesses import Access, MemorySpace
from warpgauge.source.subscripts import Subscript, is_declared_shared, subscripts
from warpgauge.views.accesses import cost, pattern, unit
from warpgauge.views.editor.blocks import Block, LabelledRows, Title
from warpgauge.views.editor.hint import Freshness
from warpgauge.views.editor.hover import freshness_note
from warpgauge.views.editor.lanes import Lanes
from warpgauge.views.text import counted, percent, shortened


def pointed_at(accesses: Sequence[Access], code: str, line: int, offset: int) -> list[Access]:
    """Of a line's accesses, the costliest first, the one at this offset in the line.

    Where there is none, as on the hint, those of one kernel that are costly, or else all of that kernel's.
    """
    written = subscripts(code, line)
    for subscript in reversed(written):
        is_under_pointer = subscript.span.start <= offset < subscript.span.end
        if is_under_pointer and (access := _made_by(subscript, accesses, code)):
            return [access]
    worst = accesses[0]
    return [
        each for each in accesses if (each.mangled_name, each.matters) == (worst.mangled_name, worst.matters)
    ]


def _made_by(subscript: Subscript, accesses: Sequence[Access], code: str) -> Access | None:
    """A name that is not declared __shared__ is mostly global, but may be a pointer into shared memory."""
    alike = [each for each in accesses if each.operation in subscript.operations]
    in_shared = [each for each in alike if each.space == MemorySpace.SHARED]
    if is_declared_shared(subscript.name, code):
        return next(iter(in_shared), None)
    return next((each for each in alike if each not in in_shared), next(iter(in_shared), None))


def access_hover(
    shown: Sequence[Access], on_line: Sequence[Access], code: str, line: int, freshness: Freshness
) -> list[Block]:
    """The line's other accesses are only named."""
    blocks: list[Block] = []
    written = subscripts(code, line)
    for access in shown:
        width = f" · {access.width} B a lane" if access.width else ""
        blocks.append(Title(_name(access), f"{shortened(access.kernel_label, 50)}{width}"))
        blocks += freshness_note(freshness) if access is shown[0] else []
        blocks.append(LabelledRows(list(_facts(access))))
        if access.sample:
            blocks.append(Lanes.of(access, access.sample))
            names = {each.name for each in written if _made_by(each, on_line, code) == access}
            if len(names) > 1 and not access.array:
                blocks.append(f"The line's {_name(access)}s count together. The picture is of the costliest.")
    rows = []
    if assumes := dict.fromkeys(words for each in shown if each.ratio for words in each.assumes):
        rows.append(("Assumes", "; ".join(assumes)))
    if others := [_in_brief(each, shown[0]) for each in on_line if each not in shown]:
        rows.append(("Also here", "; ".join(others)))
    return [*blocks, LabelledRows(rows)] if rows else blocks


def _name(access: Access) -> str:
    name = f"{access.space} {access.operation}"
    return f"{name} · {shortened(access.array, 30)}" if access.array else name


def _in_brief(access: Access, shown: Access) -> str:
    kernel = "" if access.mangled_name == shown.mangled_name else f" in {shortened(access.kernel_label, 30)}"
    return f"{access.space} {access.operation}, {cost(access) if access.ratio else 'cost unknown'}{kernel}"


def _facts(access: Access) -> Iterator[tuple[str, str]]:
    if not (sample := access.sample):
        yield "Cost", f"unknown, because {access.unknown}"
        return
    words = f"{cost(access)}: this warp takes {counted(sample.actual, unit(access))}"
    words += f" where {sample.ideal} would do" if sample.actual > sample.ideal else ", the fewest possible"
    yield "Cost", words
    guess = f", for a guess of {' and '.join(access.stride_parameters)}" if access.stride_parameters else ""
    yield "Pattern", pattern(sample) + guess
    if access.waste_share >= 0.005:
        yield "Wastes", f"{percent(access.waste_share)} of the kernel's {unit(access)}s"
