"""How a run differs from its baseline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpgauge.model.baselines import (
    Change,
    Comparison,
    Difference,
    Record,
    Slowdown,
    SlowdownKind,
    record_json,
)
from warpgauge.views.formats.as_json import Json
from warpgauge.views.text import counted, limits, one_line, shortened, size

_MOST_NAMED = 10


def _figures(record: Record) -> dict[str, str]:
    return {
        "registers": str(record.registers),
        "spills": size(record.spill_store_bytes),
        "spill loads": size(record.spill_load_bytes),
        "local memory": size(record.local_bytes),
        "stack": size(record.stack_bytes),
        "shared": size(record.static_shared_bytes),
        "occupancy": f"{'≤' * record.occupancy_is_upper_bound}{record.occupancy * 100:.3g}% @{record.block}",
    }


def _slowdown(slowdown: Slowdown) -> str:
    if slowdown.kind == SlowdownKind.DOUBLE_ARITHMETIC:
        return f"new double arithmetic ({counted(int(slowdown.now), 'instruction')})"
    if slowdown.kind == SlowdownKind.LOST_VECTOR_LOADS:
        return f"lost vector loads ({size(int(slowdown.before))} → {size(int(slowdown.now))} a thread)"
    cost = "sectors" if str(slowdown.access).startswith("global") else "wavefronts"
    guess = " with a guessed block" if slowdown.is_guessed else ""
    return f"a {slowdown.access} went from {slowdown.before:g}× to {slowdown.now:g}× the ideal {cost}{guess}"


def _speedup(undone: Slowdown) -> str:
    if undone.kind == SlowdownKind.DOUBLE_ARITHMETIC:
        return "no double arithmetic any more"
    turned = _slowdown(replace(undone, before=undone.now, now=undone.before))
    return turned.replace("lost vector", "more vector")


def _cause_of_lower_occupancy(before: Record, now: Record, limited_by: Sequence[str]) -> str:
    if "registers" in limited_by and now.registers > before.registers:
        return "more registers"
    if "shared_memory" in limited_by and now.static_shared_bytes > before.static_shared_bytes:
        return "more shared memory"
    if now.block != before.block:
        return "another block size"
    return "its dynamic shared memory" if "shared_memory" in limited_by else f"its {limits(limited_by)}"


def _changes(difference: Difference, before: Record, now: Record) -> dict[str, str]:
    """Each figure that differs, in words."""
    old, new = _figures(before), _figures(now)
    changes = {n: f"{n} {old[n]} → {new[n]}" for n in new if old[n] not in (new[n], size(None))}
    if now.occupancy < before.occupancy and difference.limited_by and "occupancy" in changes:
        changes["occupancy"] += f" from {_cause_of_lower_occupancy(before, now, difference.limited_by)}"
    return changes


def described(difference: Difference) -> str:
    before, now = difference.before, difference.now
    if before and now and now.is_empty and not before.is_empty:
        return f"its body is gone (registers {before.registers} → {now.registers})"
    if before and now and before.is_empty and not now.is_empty:
        return f"it has a body now: {described(replace(difference, before=None))}"
    if before and now:
        speeds = *map(_slowdown, difference.slowdowns), *map(_speedup, difference.speedups)
        return ", ".join([*speeds, *_changes(difference, before, now).values()])
    record = now or before
    figures = _figures(record) if record else {}
    names = "registers", "spills", *(["local memory"] if record and record.local_bytes else ()), "occupancy"
    return ", ".join(f"{name} {figures[name]}" for name in names)


def worst_change(difference: Difference) -> str:
    """Of a regression: the one change that most likely made it one."""
    before, now = difference.before, difference.now
    if now and (not before or (before.is_empty and not now.is_empty)):
        spills = now.spill_store_bytes
        return f"new, with {size(spills or now.local_bytes)} of {'spills' if spills else 'local memory'}"
    if not before or not now or (now.is_empty and not before.is_empty):
        return "its body is gone"
    has_grown = {
        "spills": (now.spill_store_bytes or 0) > (before.spill_store_bytes or 0),
        "local memory": (now.local_bytes or 0) > (before.local_bytes or 0),
        "spill loads": (now.spill_load_bytes or 0) > (before.spill_load_bytes or 0),
        "occupancy": now.occupancy < before.occupancy,
    }
    changes = _changes(difference, before, now)
    worse = [changes[name] for name in has_grown if has_grown[name] and name in changes]
    return next(iter([*worse, *map(_slowdown, difference.slowdowns)]), described(difference))


def regression_words(name: str, difference: Difference, ref: str | None) -> list[str]:
    """The message and its details."""
    relation = "Against" if difference.before else "It is not in"
    accepting = "add an ignore comment" if ref else "renew the baseline"
    return [
        f"`{name}` regressed on {difference.arch}: {worst_change(difference)}. Fix that, or {accepting}.",
        f"{relation} {ref or 'the baseline'}: {described(difference)}.",
    ]


def not_compared_note(files: Sequence[str]) -> str:
    more = f"; and {counted(len(files) - _MOST_NAMED, 'more file')}" if files[_MOST_NAMED:] else ""
    return f"Not compared, as this run has no figures for them: {'; '.join(files[:_MOST_NAMED])}{more}."


def in_order(comparison: Comparison) -> list[Difference]:
    return sorted(
        comparison.differences, key=lambda d: (list(Change).index(d.change), d.file, d.signature, d.arch)
    )


def totals(comparison: Comparison) -> str:
    counts = Counter(each.change for each in comparison.differences)
    parts = [f"{counts[change]} {change}" for change in Change if counts[change]]
    parts.append(f"{comparison.unchanged} unchanged")
    return f"Against {comparison.ref or 'the baseline'}: {', '.join(parts)}"


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    yield totals(comparison)
    for each in in_order(comparison):
        yield one_line(
            f"  {each.change:<9}  {each.file}: {shortened(each.signature)} on {each.arch}: {described(each)}"
        )


def comparison_json(comparison: Comparison) -> Json:
    return {
        "path": comparison.path,
        "ref": comparison.ref,
        "unchanged": comparison.unchanged,
        "not_compared": comparison.not_compared,
        "differences": [
            {
                **vars(each),
                "before": each.before and record_json(each.before),
                "now": each.now and record_json(each.now),
                "slowdowns": list(map(vars, each.slowdowns)),
                "speedups": [{**vars(it), "before": it.now, "now": it.before} for it in each.speedups],
            }
            for each in in_order(comparison)
        ],
    }
