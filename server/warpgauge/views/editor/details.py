"""What a hover adds to the findings on its line."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence

from warpgauge.model import Access, Code, Finding, MemorySpace
from warpgauge.views.editor.blocks import Block, Chart, Details, LabelledRows
from warpgauge.views.text import shortened

_LONGEST_DETAIL, _MOST_DETAILS, _MOST_PLACES = 240, 8, 5
_ASSUMED, _SPILL_TRAFFIC = "Assumed: ", "It stores them"
_CODES = {MemorySpace.GLOBAL: Code.UNCOALESCED_ACCESS, MemorySpace.SHARED: Code.BANK_CONFLICT}


def with_details(
    blocks: Sequence[Block],
    findings: Iterable[Finding],
    accesses: Sequence[Access] = (),
    in_the_box: Container[Finding] = (),
    is_whole: bool = False,
) -> list[Block]:
    """The blocks, with each finding's details after the main figures and the picture.

    `accesses` are the line's, whose own hovers have their findings' details. The editor itself shows the
    message and the related lines of the findings `in_the_box`. Unless `is_whole`, what is long is cut.
    """
    rows = [row for block in blocks if isinstance(block, LabelledRows) for row in block.rows]
    described = {_CODES[each.space] for each in accesses if each.matters}
    added: list[Block] = []
    for finding in findings:
        if finding.code in described:
            added += [] if finding in in_the_box else [Details(finding.code, finding.message, (), (), False)]
            continue
        lines = list(_unsaid(finding, rows))
        rows += [("Assumes", each) for each in lines if each.startswith(_ASSUMED)]
        is_in_the_box = finding in in_the_box
        places = [] if is_in_the_box else [(each.location, each.message) for each in finding.related]
        if not (lines or places):
            continue
        whole = [finding.message, *lines], places
        if not is_whole:
            lines = [shortened(each, _LONGEST_DETAIL) for each in lines[:_MOST_DETAILS]]
            places = places[:_MOST_PLACES]
        message = finding.message if is_whole else shortened(finding.message, _LONGEST_DETAIL)
        is_cut = whole != ([message, *lines], places)
        added.append(Details(finding.code, None if is_in_the_box else message, lines, places, is_cut))
    if is_whole:
        return [*blocks, *added]
    at = next((index + 1 for index, block in enumerate(blocks) if isinstance(block, Chart)), len(blocks))
    return [*blocks[:at], *added, *blocks[at:]]


def _unsaid(finding: Finding, rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    assumed = " ".join(value for name, value in rows if name == "Assumes")
    cut_message = finding.message.removesuffix("…")
    for detail in finding.details:
        if cut_message != finding.message and detail.startswith(cut_message):
            yield "…" + detail.removeprefix(cut_message)
        elif detail.startswith(_ASSUMED):
            parts = detail.removeprefix(_ASSUMED).removesuffix(".").split("; ")
            if unsaid := [each for each in parts if each not in assumed]:
                yield f"{_ASSUMED}{'; '.join(unsaid)}."
        elif not (detail.startswith(_SPILL_TRAFFIC) and "Spills" in dict(rows)):
            yield detail
