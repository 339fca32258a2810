"""A sweep as text, Markdown, JSON and CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict

from warpgauge.model.sweeps import Sweep
from warpgauge.views.formats.as_json import SCHEMA, Json
from warpgauge.views.sweeps.table import UNBEATEN, Row, columns, remark, summary, title
from warpgauge.views.text import aligned_lines, markdown, one_line, shortened

_OF_THE_KERNEL = """name registers spill_store_bytes spill_load_bytes stack_bytes local_bytes
    static_shared_bytes accuracy"""


def _cells(sweep: Sweep, rows: Sequence[Row]) -> list[list[str]]:
    shown = columns(sweep)
    body = ([UNBEATEN * row.is_unbeaten, *(each.text(row.variant) for each in shown)] for row in rows)
    return [["", *(each.heading for each in shown)], *body]


def sweep_text(sweep: Sweep, rows: Sequence[Row]) -> str:
    """The reason that a variant cannot be used stands in place of the figures that it lacks."""
    heading, *lines = aligned_lines(_cells(sweep, rows))
    remarks = (shortened(remark(row.variant), 200) for row in rows)
    body = (f"{line}  ✖ {why}" if why else line for line, why in zip(lines, remarks, strict=True))
    return "".join(f"{one_line(line)}\n" for line in (title(sweep), "", heading, *body, "", *summary(sweep)))


def sweep_markdown(sweep: Sweep, rows: Sequence[Row]) -> str:
    table, remarks = _cells(sweep, rows), [remark(row.variant) for row in rows]
    if any(remarks):
        table = [[*cells, why] for cells, why in zip(table, ["Problem", *remarks], strict=True)]
    heading, *body = (f"| {' | '.join(map(markdown, cells))} |" for cells in table)
    grid = "\n".join([heading, "|" + " --- |" * len(table[0]), *body])
    return "\n\n".join([f"### {markdown(title(sweep))}", grid, *map(markdown, summary(sweep))]) + "\n"


def sweep_json(sweep: Sweep, rows: Sequence[Row]) -> Json:
    return {
        "schema": SCHEMA,
        **{name: getattr(sweep, name) for name in ("kernel", "path", "line", "arch", "combinations")},
        "pruned": sweep.combinations - sweep.planned,
        "fixed": dict(sweep.fixed),
        "finished": sweep.is_finished,
        "seconds": round(sweep.seconds, 2),
        "gpu": sweep.gpu,
        "winner": dict(sweep.ranking[0].values) if sweep.ranking else None,
        "notes": sweep.notes,
        "variants": [_variant(row) for row in rows],
    }


def _variant(row: Row) -> Json:
    variant = row.variant
    access, loop, timing = variant.worst_access, variant.inner_loop, variant.timing
    return {
        "values": dict(variant.values),
        **{name: getattr(variant.kernel, name, None) for name in _OF_THE_KERNEL.split()},
        "dynamic_shared_bytes": variant.dynamic_shared_bytes,
        **{name: getattr(variant.occupancy, name, None) for name in ("block", "blocks_per_sm", "occupancy")},
        "failure": variant.failure,
        "refusal": variant.refusal,
        "unbeaten": row.is_unbeaten,
        "worst_access": access
        and {
            **{name: getattr(access, name) for name in ("ratio", "space", "operation", "assumes")},
            "path": access.location.path,
            "line": access.location.line,
        },
        "inner_loop": loop
        and {
            "instructions": loop.instructions,
            "math_share": variant.math_share,
            "counts": {kind.replace(" ", "_"): count for kind, count in loop.counts.items()},
        },
        "rank": row.rank,
        "timing": timing and asdict(timing),
    }


def sweep_csv(sweep: Sweep, rows: Sequence[Row]) -> str:
    plain = [
        *_OF_THE_KERNEL.split()[1:],
        "dynamic_shared_bytes",
        "block",
        "blocks_per_sm",
        "occupancy",
        "unbeaten",
    ]
    nested = {"worst_access": ("ratio", "space", "line"), "inner_loop": ("instructions", "math_share")}
    if sweep.gpu:
        plain, nested = [*plain, "rank"], {**nested, "timing": ("median_us", "spread_us", "wrong", "failure")}
    pairs = [(group, name) for group, names in nested.items() for name in names]
    writer = csv.writer(written := io.StringIO(), lineterminator="\n")
    writer.writerow([*sweep.names, *plain, *map("_".join, pairs), "failure"])
    for each in map(_variant, rows):
        inner = ((each[group] or {}).get(name) for group, name in pairs)
        writer.writerow(
            map(_cell, [*each["values"].values(), *map(each.get, plain), *inner, each["failure"]])
        )
    return written.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    is_formula = value.startswith(("=", "+", "-", "@")) and not value[1:].replace(".", "", 1).isdecimal()
    return "'" * is_formula + one_line(value)
