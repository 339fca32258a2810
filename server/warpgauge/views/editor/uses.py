"""The hint and the hover on a line that leads to the kernels of another file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from warpgauge.model import Accuracy, Location, Report, Use
from warpgauge.model.kernels import most_demanding
from warpgauge.views.editor.blocks import Block, Places
from warpgauge.views.editor.hint import Freshness, Hint, Tone, empty_hint, launch_hint, resources_hint, span
from warpgauge.views.editor.hover import kernel_hover
from warpgauge.views.operating_point import OperatingPoint, operating_point
from warpgauge.views.text import counted, percent

_MOST_PLACES = 4
_MOST_IN_A_RANGE = 3  # kernels, not counting their instances


def use_hint(uses: Sequence[Use], report: Report) -> Hint:
    """For the uses on one line, on one architecture."""
    kernels, launches = report.kernels_of(uses), [each for use in uses for each in use.launches]
    if any(each.failure for each in launches) and (failing := launch_hint(launches, kernels)):
        return failing
    every = _with_bodies(uses, report)
    uses = _main_uses(every, report)
    kernels, launches = report.kernels_of(uses), [each for use in uses for each in use.launches]
    points = _points(uses, report)
    parts = [*resources_hint(kernels), *_shared(points)]
    if working := [each for each in points if not each.is_empty]:
        percents = span(int(percent(each.occupancy.occupancy)[:-1]) for each in working)
        at_most = "≤" * any(each.at_most for each in working)
        parts.append(f"{at_most}{percents}% @{span(each.occupancy.block for each in working)}")
    parts += empty_hint(kernels)
    parts += [f"+{counted(len(every) - len(uses), 'kernel')}"] * (len(every) > len(uses))
    parts += ["assumed"] * any(each.assumed for each in launches)
    parts += ["approx"] * any(each.accuracy == Accuracy.APPROXIMATE for each in kernels)
    spills = any(each.spill_store_bytes for each in kernels)
    return Hint(" · ".join(parts), Tone.WARNING if spills or not working else Tone.NORMAL)


def with_shared(hint: Hint, uses: Sequence[Use], report: Report) -> Hint:
    """A launch's hint, with the shared memory of those of its kernels that the file does not show."""
    parts = hint.label.split(" · ")
    if " regs" not in parts[0]:
        return hint
    end = next((n for n, part in enumerate(parts) if part.endswith(("%", "assumed", "approx"))), len(parts))
    return replace(hint, label=" · ".join([*parts[:end], *_shared(_points(uses, report)), *parts[end:]]))


def use_hover(
    uses: Sequence[Use], report: Report, freshness: Freshness, extra: Sequence[tuple[str, str]]
) -> list[Block]:
    """The kernels' own hover, with only the launches that this line leads to."""
    largest, places_of_uses = most_demanding(report.kernels_of(uses)), {each.location for each in uses}
    uses = [
        *uses,
        *(use for use in report.uses if use.location in places_of_uses and use.arch != largest.arch),
    ]
    launches = tuple(each for use in uses for each in use.launches)
    kernels = report.kernels_of(uses)
    rows = [("Fails", each.failure) for each in launches if each.failure and each.arch == largest.arch][:1]
    if assumed := dict.fromkeys(words for each in launches for words in each.assumed):
        rows.append(("Assumes", ", ".join(assumed)))
    blocks = kernel_hover(kernels, replace(report, launches=launches), freshness, [*rows, *extra])
    places = {Location(largest.path, largest.line or 1): "the kernel"}
    places |= {each.location: "its launch" for each in launches if each.kernel_key == largest.key}
    return [*blocks, Places(list(places.items())[:_MOST_PLACES])]


def _with_bodies(uses: Sequence[Use], report: Report) -> Sequence[Use]:
    """Without the instances that a library leaves out on purpose, unless it has no others."""
    kernels = report.kernels_of(uses)
    stubs = {each.key for each in kernels if each.emptiness and not each.emptiness.has_body_on}
    return [each for each in uses if each.kernel_key not in stubs] or uses


def _main_uses(uses: Sequence[Use], report: Report) -> Sequence[Use]:
    """A range over a kernel and its many small helpers says nothing, so the largest stands for them."""
    kernels = report.kernels_of(uses)
    if len({(each.path, each.line) for each in kernels}) <= _MOST_IN_A_RANGE:
        return uses
    largest = most_demanding(kernels)
    instances = {each.key for each in kernels if (each.path, each.line) == (largest.path, largest.line)}
    return [each for each in uses if each.kernel_key in instances]


def _points(uses: Sequence[Use], report: Report) -> list[OperatingPoint]:
    """One for each block size that a line launches a kernel with, if all are known."""
    points = []
    for use in uses:
        for kernel in report.kernels_of([use]):
            blocks = {each.block for each in use.launches}
            groups = [[each for each in use.launches if each.block == block] for block in blocks]
            is_sized = bool(blocks) and None not in blocks
            points += [operating_point(kernel, each) for each in (groups if is_sized else [use.launches])]
    return points


def _shared(points: Sequence[OperatingPoint]) -> list[str]:
    """Rounded. A kernel without shared memory is left out of the range."""
    sizes = [each.footprint.shared_bytes for each in points if each.footprint.shared_bytes]
    is_unknown = any(each.unknown_shared for each in points)
    if not sizes:
        return ["shared ?"] * is_unknown
    in_kib = f"{span(max(1, round(each / 1024)) for each in sizes)} KiB"
    return [f"shared {in_kib if max(sizes) >= 1024 else f'{span(sizes)} B'}{' + ?' * is_unknown}"]
