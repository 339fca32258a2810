"""All that is known about a kernel or a launch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.model import (
    Accuracy,
    Compilation,
    FailingCard,
    Kernel,
    Launch,
    Preview,
    Report,
    Template,
    Verdict,
)
from warpgauge.model.kernels import most_demanding
from warpgauge.occupancy.calculator import Footprint
from warpgauge.views import arithmetic
from warpgauge.views.editor.blocks import Block, Chart, LabelledRows, Places, Table, Title
from warpgauge.views.editor.hint import Freshness
from warpgauge.views.operating_point import OperatingPoint, operating_point
from warpgauge.views.provenance import provenance, variant_in_words
from warpgauge.views.roles import shares_by_warpgroup, shares_in_words, tensor_memory_in_words
from warpgauge.views.stack import stack_levels, stack_size
from warpgauge.views.text import counted, percent, residency, shortened, size

_MOST_ROWS, _MOST_REASONS = 24, 4
_FRESHNESS = {
    Freshness.UPDATING: "These figures are from before the last change; new ones are on their way.",
    Freshness.PROVISIONAL: "Provisional: from a compile of only what it uses. The full compile is running.",
    Freshness.STALE: "Stale: the code does not compile now, and these are its last figures.",
}


def kernel_hover(
    instances: Sequence[Kernel], report: Report, freshness: Freshness, extra: Sequence[tuple[str, str]] = ()
) -> list[Block]:
    """`instances` are those of one signature, on every architecture.

    The most demanding is shown in detail.
    """
    shown = [kernel for kernel in instances if kernel.arch == report.arch] or instances
    kernel = most_demanding(shown)
    launches = report.launches_of(kernel)
    point = operating_point(kernel, launches)
    detail = f"{kernel.arch} · the largest of {len(shown)} instances" if shown[1:] else kernel.arch
    blocks: list[Block] = [Title(kernel.label, detail)]
    blocks += freshness_note(freshness)
    if kernel.caveat:
        kind = "A lower bound" if kernel.accuracy == Accuracy.LOWER_BOUND else "Approximate"
        blocks.append(f"{kind}: {kernel.caveat}.")
    blocks.append(
        LabelledRows(
            [
                *_resources(kernel, point, launches),
                *_occupancy(kernel, point),
                *_other_architectures(kernel, instances, report),
                *extra,
                *_not_checked(kernel),
                *_history(kernel, point, report),
            ]
        )
    )
    if not (kernel.fixes_block or kernel.emptiness):
        blocks.append(Chart(point.footprint.by_block_size(), point.occupancy.block))
    if len(instances) > len({each.arch for each in instances}):
        blocks += _instances(instances, report)
    compilation = report.compilation_of(kernel)
    blocks += [*_remarks(kernel, point, launches, compilation), *provenance(compilation, kernel.path)]
    lines = [(each.location, shortened(" ".join(each.flags), 200)) for each in compilation.flag_lines]
    return [*blocks, Places(lines[:_MOST_ROWS])] if lines else blocks


def template_hover(template: Template, report: Report) -> list[Block]:
    if template.awaits_run:
        return [
            Title(template.name, template.lacks),
            "Triton compiles a function when it first runs, so nothing shows before that. Then the figures "
            "come from Triton's cache, or from torch.compile's. TRITON_CACHE_DIR can name another.",
        ]
    return [
        Title(template.name, "not instantiated"),
        "The compiler makes code only for the instances that are used. To see figures, launch this template, "
        "give its parameters defaults, or use the action that names the instances to show.",
        *provenance(report.compilations[0], report.path),
    ]


def preview_hover(preview: Preview, report: Report, freshness: Freshness) -> list[Block]:
    which = "its default arguments" if preview.has_defaults else "the instances that its comment names"
    notes: list[Block] = [f"Nothing instantiates this template. This is a preview of {which}."]
    notes += (f"{shortened(name)} does not compile: {cause}" for name, cause in preview.failures)
    if not preview.kernels:
        return [Title(preview.template.name, "not instantiated"), *notes]
    title, *rest = kernel_hover(preview.kernels, report, freshness)
    return [title, *notes, *rest]


def _resources(
    kernel: Kernel, point: OperatingPoint, launches: Sequence[Launch]
) -> Iterator[tuple[str, str]]:
    yield "Registers", arithmetic.allocation(Footprint.of(kernel))
    if shares := shares_by_warpgroup(kernel, launches):
        yield "Shares", shares_in_words(shares, kernel.registers)
    spills = "none"
    if kernel.spill_store_bytes or kernel.spill_load_bytes:
        spills = f"{size(kernel.spill_store_bytes)} stored, {size(kernel.spill_load_bytes)} loaded"
        spills += "".join(
            f"; {size(c.store_bytes)} of it in {shortened(c.name, 40)}" for c in kernel.callee_spills[:3]
        )
    yield "Spills", spills
    stack = f"stack {stack_size(kernel)}" + (
        " (not a spill)" if kernel.stack_bytes and spills == "none" else ""
    )
    is_static = not (point.unknown_shared or point.footprint.dynamic_shared_bytes)
    shared = f"shared {size(kernel.static_shared_bytes) if is_static else point.shared_in_words}"
    barriers = [] if kernel.barriers is None else [counted(kernel.barriers, "barrier")]
    yield "Memory", " · ".join([stack, shared, f"constant {size(kernel.constant_bytes)}", *barriers])
    if kernel.tensor_memory:
        yield "Tensor memory", tensor_memory_in_words(kernel.tensor_memory)
    if variant := kernel.triton:
        yield "Triton", f"{variant_in_words(variant)}, for {kernel.signature}"
    if kernel.call_stack:
        yield "Calls", stack_levels(kernel.call_stack)
    bounds = kernel.bounds
    given = [
        bounds.max_threads and f"at most {bounds.max_threads} threads",
        bounds.min_blocks and f"at least {counted(bounds.min_blocks, 'block')} per SM",
        bounds.max_registers and f"at most {bounds.max_registers} registers",
        bounds.required_block and "blocks of {}×{}×{}".format(*bounds.required_block),
        bounds.cluster and "clusters of {}×{}×{}".format(*bounds.cluster),
    ]
    if any(given):
        yield "Bounds", ", ".join(each for each in given if each)


def failing_card_rows(failing: Sequence[FailingCard]) -> list[tuple[str, str]]:
    cards: dict[str, list[str]] = {}
    for each in failing:
        cards.setdefault(each.reason, []).append(each.card)
    rows = [("Fails on", f"{', '.join(dict.fromkeys(some))}: {reason}") for reason, some in cards.items()]
    return rows[:_MOST_REASONS]


def _occupancy(kernel: Kernel, point: OperatingPoint) -> Iterator[tuple[str, str]]:
    if kernel.emptiness:
        target = kernel.emptiness.has_body_on
        yield "Occupancy", f"none, as it has no body here{f'; {target} has it' if target else ''}"
        return
    now, best = point.occupancy, point.footprint.recommended()
    yield (
        "Occupancy",
        f"{point}: {residency(now)}",
    )
    advice = f"{best.block} recommended ({percent(best.occupancy)}); up to {kernel.max_block} can launch"
    yield "Block size", "fixed by the kernel's code" if kernel.fixes_block else advice
    if cliffs := arithmetic.cliffs(point.footprint, now.block):
        yield "Next cliff", " · ".join(cliffs)


def _other_architectures(
    shown: Kernel, instances: Sequence[Kernel], report: Report
) -> Iterator[tuple[str, str]]:
    """The same instance on each, or the most demanding where an architecture lacks it."""
    for arch in dict.fromkeys(each.arch for each in instances if each.arch != shown.arch):
        there = [each for each in instances if each.arch == arch]
        kernel = next((each for each in there if each.identity == shown.identity), most_demanding(there))
        point = operating_point(kernel, report.launches_of(kernel))
        figures = [f"{kernel.registers} registers"]
        figures += [f"spills {size(kernel.spill_store_bytes)}"] if kernel.spill_store_bytes else []
        figures.append("no body" if kernel.emptiness else f"{point}: {residency(point.occupancy)}")
        name = "" if kernel.identity == shown.identity else f"{shortened(kernel.label, 40)}: "
        yield f"On {arch}", name + " · ".join(figures)


def _not_checked(kernel: Kernel) -> Iterator[tuple[str, str]]:
    """Without shared memory or a barrier, little could have been found."""
    if kernel.hazards_not_checked and (
        kernel.static_shared_bytes or kernel.uses_dynamic_shared or kernel.barriers
    ):
        yield "Hazards", f"not checked: {'; '.join(kernel.hazards_not_checked)}"


def _history(kernel: Kernel, point: OperatingPoint, report: Report) -> Iterator[tuple[str, str]]:
    if before := kernel.before:
        then = point.occupancy_of(before)
        pairs = {
            "registers": (before.registers, kernel.registers),
            "spills": (size(before.spill_store_bytes), size(kernel.spill_store_bytes)),
            "stack": (size(before.stack_bytes), size(kernel.stack_bytes)),
            "shared": (size(before.static_shared_bytes), size(kernel.static_shared_bytes)),
            "blocks per SM": (then.blocks_per_sm, point.occupancy.blocks_per_sm),
        }
        if changes := [f"{name} {old} → {new}" for name, (old, new) in pairs.items() if old != new]:
            yield "Change", f"{', '.join(changes)} since {report.compared_with}"
    if checked := kernel.verification:
        measured = ", ".join(
            f"{counted(each.measured_blocks, 'block')} @{each.block}"
            if each.measured_blocks
            else f"{each.block} refused"
            for each in checked.launches
        )
        outcome = f"measured {measured}" if checked.status == Verdict.VERIFIED else checked.reason
        verdict = "not verified" if checked.status == Verdict.SKIPPED else checked.status
        yield "GPU", f"{verdict} on {checked.gpu}: {outcome}"


def _instances(instances: Sequence[Kernel], report: Report) -> list[Block]:
    kept = instances
    if len(instances) > _MOST_ROWS:
        kept = sorted(
            instances, key=lambda k: (k.arch != report.arch, -(k.spill_store_bytes or 0), -k.registers)
        )
    points = ((kernel, operating_point(kernel, report.launches_of(kernel))) for kernel in kept[:_MOST_ROWS])
    rows = [
        (
            variant_in_words(kernel.triton) if kernel.triton else shortened(kernel.label, 40),
            kernel.arch,
            str(kernel.registers),
            size(kernel.spill_store_bytes),
            point.shared,
            str(point),
        )
        for kernel, point in points
    ]
    table = Table([("Instance", "Arch", "Regs", "Spills", "Shared", "Occupancy"), *rows])
    left_out = len(instances) - len(rows)
    return [table, f"And {left_out} more; warpgauge check lists them all."] if left_out else [table]


def _remarks(
    kernel: Kernel, point: OperatingPoint, launches: Sequence[Launch], compilation: Compilation
) -> Iterator[str]:
    is_launched = point.occupancy.block in {each.block for each in launches}
    if kernel.role_instructions and not (point.footprint.bound or kernel.triton or is_launched):
        yield "The block size is a guess: the kernel has no launch bound, and no launch of a known size."
    elif point.occupancy.block != point.footprint.recommended().block:
        yield f"Occupancy is shown at {point.chosen_as}."
    if kernel.tensor_memory and kernel.tensor_memory.keeps_permit and point.occupancy.blocks_per_sm > 1:
        yield "Without tcgen05.relinquish_alloc_permit, an SM may start no second block until the first ends."
    if point.unknown_shared:
        yield "Occupancy is an upper bound: the size of the kernel's dynamic shared memory is not known."
    if (footprint := point.footprint).shared_bytes_per_sm < footprint.arch.shared_bytes_per_sm:
        left = size(footprint.shared_bytes_per_sm)
        yield f"Its carve-out of {footprint.carveout}% leaves an SM {left} of shared memory."
    if kernel.launches_kernels:
        yield "The kernels that this one launches have their own figures; the two do not add up."
    if kernel.registers == point.footprint.arch.registers_per_thread:
        yield f"This is the ceiling: {arithmetic.thread_limit(point.footprint)}."
    if cap := compilation.register_cap:
        if kernel.bounds.max_threads or kernel.bounds.max_registers:
            yield f"The kernel's attribute overrides -maxrregcount={cap}."
        elif kernel.registers < cap:
            yield f"-maxrregcount={cap} is a ceiling, not a target: the kernel needs only {kernel.registers}."


def freshness_note(freshness: Freshness) -> list[Block]:
    return [_FRESHNESS[freshness]] if freshness else []
