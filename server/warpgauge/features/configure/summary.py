"""What `configure` did, in words and as JSON."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from warpgauge.builds.model import Answer
from warpgauge.features.configure.configuring import Result

_MOST_NAMED = 8


def summary_json(result: Result) -> dict[str, object]:
    return {
        "succeeded": result.has_succeeded,
        "builds": [
            {
                "system": each.question.system,
                "script": each.question.script,
                "ran": [each.ran] if each.ran else [],
                "files": sorted(each.calls),
                "stored": result.has_succeeded and each is result.answers[-1],
                "failure": each.failure or None,
                "output": each.output,
                "assumed_gpu": each.assumed_gpu or None,
                "stand_ins": _stand_ins(each),
                "kept_out": each.written,
                "written": [],
            }
            for each in result.answers
        ],
        "not_asked": result.not_asked,
    }


def summary_text(result: Result) -> str:
    root, source = result.request.root, result.request.source
    lines = [line for answer in result.answers for line in _lines(answer, root)]
    if not result.has_succeeded:
        wanted = os.path.relpath(source, root) if source else "a CUDA file"
        lines.append(f"No command for {wanted}. If the build needs options or a target, put them after --.")
    elif result.answers[-1].question.is_configured:
        lines.append("This build and its options are remembered, until warpgauge configure --forget.")
    if result.not_asked:
        lines.append(
            f"Not asked: {_named(result.not_asked, root)}. Name a script, or use --system, to ask it."
        )
    return "".join(f"{line}\n" for line in lines)


def _stand_ins(answer: Answer) -> list[str]:
    calls = (call for listed in answer.calls.values() for call in listed)
    return list(dict.fromkeys(each.what for call in calls for each in call.stand_ins))


def _lines(answer: Answer, root: str) -> Iterator[str]:
    name, count = os.path.relpath(answer.question.script, root), len(answer.calls)
    if answer.ran:
        yield f"Ran: {answer.ran}"
    yield from (f"  | {line}" for line in answer.output.splitlines())
    if answer.failure:
        yield f"{name} {answer.failure}."
    if count:
        gave = f"{name} gave commands for {count} CUDA file{'s' * (count != 1)}"
        yield f"{gave}{' all the same' if answer.failure else ''}: {_named(sorted(answer.calls), root)}."
    elif not answer.failure:
        yield f"{name} compiles no CUDA file."
    yield from (f"Marked where it reaches: {what}." for what in _stand_ins(answer)[:_MOST_NAMED])
    if answer.assumed_gpu:
        yield f"There is no GPU here, so the build was told of an {answer.assumed_gpu}."
    if answer.written:
        yield f"Written into the copy, not into the project: {_named(answer.written, root)}."


def _named(paths: Sequence[str], root: str) -> str:
    more = f" and {len(paths) - _MOST_NAMED} more" if paths[_MOST_NAMED:] else ""
    return ", ".join(os.path.relpath(path, root) for path in paths[:_MOST_NAMED]) + more
