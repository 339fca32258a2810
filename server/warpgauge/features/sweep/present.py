"""How a sweep stands to the code as it is now: which row the code has, and whether the rows still hold."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence

from warpgauge.features.bench.language.value_types import value_type
from warpgauge.features.sweep.applying import change_for
from warpgauge.features.sweep.space import Expressions, Values
from warpgauge.features.sweep.subject import Swept
from warpgauge.source.edits.changes import applied
from warpgauge.source.notations import notations
from warpgauge.source.signatures import signatures
from warpgauge.source.text import with_blanks, without_comments


def present_values(swept: Swept, tried: Mapping[str, Sequence[str]]) -> Values | None:
    """The tried value that the code gives each name. None if it gives some name another."""
    expressions = Expressions(swept, ())
    arguments = {
        parameter.name: each for parameter, each in zip(swept.parameters, swept.instance, strict=False)
    }

    def meaning(written: str) -> object:
        worked_out = expressions.written(written, {}) or written
        return value_type(worked_out) or worked_out.replace(" ", "")

    found = {}
    for name, values in tried.items():
        present = meaning(arguments.get(name, name))
        if (value := next((each for each in values if meaning(each) == present), None)) is None:
            return None
        found[name] = value
    return found


def fingerprint(swept: Swept, tried: Mapping[str, Sequence[str]], is_timed: bool) -> str:
    """Of all that the rows rest on. Applying a row leaves it alone, and so do comments and other kernels."""
    edits = change_for(swept, {name: values[0] for name, values in tried.items()}).edits
    codes = [
        _code(applied(text, edits.get(path, ())), swept.kernel.name) for path, text in swept.texts.items()
    ]
    signature, words = swept.kernel.signature, ["sweep", *["bench"] * is_timed]
    comments = [each.text for word in words if signature for each in notations(swept.text, signature, word)]
    options = [
        each
        for each in swept.options
        if each.name != "D" or (each.value or "").partition("=")[0] not in tried
    ]
    shown_instance = swept.fixed(tried) if swept.is_unused else None
    parts = codes, comments, options, shown_instance, swept.analysis.code_for().arch
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _code(text: str, kernel_name: str) -> list[str]:
    other_bodies = [each.body for each in signatures(text) if each.name != kernel_name]
    lines = with_blanks(without_comments(text), other_bodies).split("\n")
    return [" ".join(line.split()) for line in lines if line.strip()]
