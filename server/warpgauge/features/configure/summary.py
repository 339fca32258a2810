"""What `configure` did, in words and as JSON."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from warpgauge.features.configure.asking import Attempt, Outcome

_MOST_NAMED = 8


def summary_json(outcome: Outcome) -> dict[str, object]:
    return {
        "succeeded": outcome.has_succeeded,
        "builds": [
            {
                "system": each.script.system,
                "script": each.script.path,
                "ran": each.commands,
                "files": each.files,
                "stored": each.is_stored,
                "failure": each.failure,
                "output": each.complaints,
                "assumed_gpu": each.pretended_arch,
                "kept_out": each.kept_out,
                "written": each.written,
            }
            for each in outcome.attempts
        ],
        "not_asked": [script.path for script in outcome.not_asked],
    }


def summary_text(outcome: Outcome) -> str:
    root, source = outcome.request.root, outcome.request.source
    lines = [line for attempt in outcome.attempts for line in _lines(attempt, root)]
    if not outcome.has_succeeded:
        wanted = os.path.relpath(source, root) if source else "a CUDA file"
        lines.append(
            f"No new command for {wanted}. If the build needs options or a target, put them after --."
        )
    if others := [script.path for script in outcome.not_asked]:
        lines.append(f"Not asked: {_named(others, root)}. Name a script, or use --system, to ask it.")
    return "".join(f"{line}\n" for line in lines)


def _lines(attempt: Attempt, root: str) -> Iterator[str]:
    name, count = os.path.relpath(attempt.script.path, root), len(attempt.files)
    yield from (f"  | {line}" for line in attempt.complaints.splitlines())
    if attempt.failure:
        yield f"{name} {attempt.failure}."
    if count:
        gave = f"{name} gave commands for {count} CUDA file{'s' * (count != 1)}"
        yield f"{gave}{' all the same' if attempt.failure else ''}: {_named(attempt.files, root)}."
    elif not attempt.failure:
        yield f"{name} compiles no CUDA file."
    if attempt.is_stored:
        yield "They are kept outside the project, until warpgauge configure --forget."
    if attempt.earlier_stays:
        yield "The earlier result is kept."
    if attempt.is_stored and attempt.pretended_arch:
        yield f"There is no GPU here; a build that asked for one was told {attempt.pretended_arch}."
    if attempt.kept_out:
        yield f"Written into the copy, not into the project: {_named(attempt.kept_out, root)}."
    if attempt.written:
        yield f"Written into the project: {', '.join(os.path.relpath(p, root) for p in attempt.written)}."


def _named(paths: Sequence[str], root: str) -> str:
    more = f" and {len(paths) - _MOST_NAMED} more" if paths[_MOST_NAMED:] else ""
    return ", ".join(os.path.relpath(path, root) for path in paths[:_MOST_NAMED]) + more
