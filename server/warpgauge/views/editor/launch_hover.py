"""The hover on a launch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.model import Gpu, Kernel, Launch, Report
from warpgauge.views.editor.blocks import Block, LabelledRows, Table, Title
from warpgauge.views.editor.hint import Freshness, span
from warpgauge.views.editor.hover import freshness_note
from warpgauge.views.text import counted, percent, residency, shortened, size

_MOST_INSTANCES, _MOST_SIZES = 4, 8
_UNKNOWN = "known only at run time"


def launch_hover(launches: Sequence[Launch], report: Report, freshness: Freshness) -> list[Block]:
    """`launches` are those of one line, on the architecture that hints show."""
    by_instance: dict[str, list[Launch]] = {}
    for launch in sorted(launches, key=lambda each: (each.block is None, each.block or 0)):
        by_instance.setdefault(launch.mangled_name, []).append(launch)
    launched = {each.mangled_name: each for each in report.kernels_of(launches)}
    blocks = freshness_note(freshness)
    for name, cases in list(by_instance.items())[:_MOST_INSTANCES]:
        facts = _facts_of_several(cases) if cases[1:] else _facts(cases[0], report.gpu)
        blocks += [
            Title(
                launched[name].label if name in launched else shortened(cases[0].kernel),
                f"launch on {cases[0].arch}",
            ),
            LabelledRows(
                [*facts, *_other_architectures(cases, report), *_what_works(cases, launched.get(name))]
            ),
        ]
        if cases[1:] and (rows := [_row(each) for each in cases if each.block][:_MOST_SIZES]):
            blocks.append(Table([("Block", "Dynamic shared", "Occupancy", "Blocks/SM"), *rows]))
    more = len(by_instance) - _MOST_INSTANCES
    return [*blocks, f"And {more} more instances."] if more > 0 else blocks


def _facts(launch: Launch, gpu: Gpu | None) -> Iterator[tuple[str, str]]:
    yield "Block", _UNKNOWN if launch.block is None else counted(launch.block, "thread")
    yield "Grid", _UNKNOWN if launch.grid is None else counted(launch.grid, "block")
    if launch.dynamic_shared_bytes != 0:
        yield (
            "Dynamic shared",
            _UNKNOWN if launch.dynamic_shared_bytes is None else size(launch.dynamic_shared_bytes),
        )
    if launch.failure:
        yield "Fails", launch.failure
    elif now := launch.occupancy:
        yield "Occupancy", f"{percent(now.occupancy)}: {residency(now)}"
        if launch.grid and gpu and gpu.sm_count and now.blocks_per_sm:
            wave = gpu.sm_count * now.blocks_per_sm
            waves = f"{launch.grid / wave:,.2f}" if launch.grid * 100 >= wave else "under 0.01"
            yield (
                "Waves",
                f"{waves} on {gpu.name} ({gpu.sm_count} SMs take {wave:,} blocks at once)",
            )


def _facts_of_several(cases: Sequence[Launch]) -> Iterator[tuple[str, str]]:
    sizes = [str(each) for each in dict.fromkeys(each.block for each in cases if each.block)]
    named = ", ".join(sizes[:_MOST_SIZES] + ["…"] * (len(sizes) > _MOST_SIZES))
    has_others = any(each.block is None for each in cases)
    yield (
        "Block",
        f"{named} threads" + (f", or a size {_UNKNOWN}" if has_others else "") if sizes else _UNKNOWN,
    )
    if failure := next((each.failure for each in cases if each.failure), None):
        yield "Fails", failure


def _other_architectures(cases: Sequence[Launch], report: Report) -> Iterator[tuple[str, str]]:
    sites = {(each.location, each.mangled_name) for each in cases}
    by_arch: dict[str, list[Launch]] = {}
    for launch in report.launches:
        if launch.arch != cases[0].arch and (launch.location, launch.mangled_name) in sites:
            by_arch.setdefault(launch.arch, []).append(launch)
    for arch, launches in by_arch.items():
        yield f"On {arch}", _outcome(launches, report)


def _outcome(launches: Sequence[Launch], report: Report) -> str:
    if failing := next((each for each in launches if each.failure), None):
        return f"✖ {failing.failure}"
    known = list(dict.fromkeys(each.occupancy for each in launches if each.occupancy))
    if known[1:]:
        return f"{span(int(percent(each.occupancy)[:-1]) for each in known)}%, by the size of the block"
    if known:
        return f"{percent(known[0].occupancy)}: {residency(known[0])}"
    working = [each.max_block for each in report.kernels_of(launches) if not each.emptiness]
    return f"works for blocks of up to {min(working)} threads" if working else "no body"


def _row(launch: Launch) -> tuple[str, ...]:
    shared = "?" if launch.dynamic_shared_bytes is None else size(launch.dynamic_shared_bytes)
    if not launch.occupancy:
        return str(launch.block), shared, "fails" if launch.failure else "?", "0" if launch.failure else "?"
    return str(launch.block), shared, percent(launch.occupancy.occupancy), str(launch.occupancy.blocks_per_sm)


def _what_works(cases: Sequence[Launch], kernel: Kernel | None) -> Iterator[tuple[str, str]]:
    ranges = list(dict.fromkeys(words for each in cases for words in each.works_for))
    if kernel and not kernel.fixes_block and any(each.block is None for each in cases):
        ranges.insert(0, f"blocks of up to {kernel.max_block} threads")
    if ranges:
        yield "Works for", "; ".join(ranges)
    if assumed := dict.fromkeys(words for each in cases for words in each.assumed):
        yield "Assumes", ", ".join(assumed)
