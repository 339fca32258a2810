"""How a run differs from its baseline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from warpgauge.model.baselines import Change, Comparison, Difference, Record
from warpgauge.views.formats.as_json import Json
from warpgauge.views.text import counted, one_line, shortened, size

EXCUSED = "This fails the check once the baseline is renewed."


def _figures(record: Record) -> dict[str, str]:
    return {
        "registers": str(record.registers),
        "spills": size(record.spill_store_bytes),
        "spill loads": size(record.spill_load_bytes),
        "local memory": size(record.local_bytes),
        "stack": size(record.stack_bytes),
        "shared": size(record.static_shared_bytes),
        "occupancy": f"{record.occupancy * 100:.3g}% @{record.block}",
    }


def described(difference: Difference) -> str:
    if difference.before and difference.now:
        then, now = _figures(difference.before), _figures(difference.now)
        if difference.before.accuracy is None:  # version 1 did not record these
            del now["spill loads"], now["local memory"]
        return ", ".join(f"{name} {then[name]} → {now[name]}" for name in now if then[name] != now[name])
    record = difference.now or difference.before
    figures = _figures(record) if record else {}
    names = "registers", "spills", *(["local memory"] if record and record.local_bytes else ()), "occupancy"
    return ", ".join(f"{name} {figures[name]}" for name in names)


def regression_message(name: str, difference: Difference) -> str:
    fault = "spills" if difference.now and difference.now.spill_store_bytes else "uses local memory"
    verdict = "is worse than in the baseline" if difference.before else f"is not in the baseline, and {fault}"
    return f"{name} on {difference.arch} {verdict}: {described(difference)}."


def renewal_note(path: str, excused: int) -> str:
    worse = (
        f" Worse, perhaps only as this release sees it, and so passed: {counted(excused, 'kernel')}."
        if excused
        else ""
    )
    return (
        "The baseline has records of version 1: local memory is not compared, and what only this release "
        f"finds does not fail.{worse} To renew it, run warpgauge baseline on the same paths "
        f"with --output {path}."
    )


def in_order(comparison: Comparison) -> list[Difference]:
    return sorted(
        comparison.differences, key=lambda d: (list(Change).index(d.change), d.file, d.signature, d.arch)
    )


def totals(comparison: Comparison) -> str:
    counts = Counter(each.change for each in comparison.differences)
    parts = [f"{counts[change]} {change}" for change in Change if counts[change]]
    return f"Against the baseline: {', '.join([*parts, f'{comparison.unchanged} unchanged'])}"


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    yield totals(comparison)
    for each in in_order(comparison):
        yield one_line(
            f"  {each.change:<9}  {each.file}: {shortened(each.signature)} on {each.arch}: {described(each)}"
        )


def comparison_json(comparison: Comparison) -> Json:
    return {
        "path": comparison.path,
        "unchanged": comparison.unchanged,
        "differences": [
            vars(each) | {"before": each.before and vars(each.before), "now": each.now and vars(each.now)}
            for each in in_order(comparison)
        ],
    }
