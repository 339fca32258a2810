"""What to try: the values of a sweep or a preview, from the command line or from a comment.

// warpgauge: sweep(BM = {64, 128}, T = {float, half}) where(BM * sizeof(T) <= 256) block(BM)
// warpgauge: show(BM = 64, T = float)
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from warpgauge.model import WarpgaugeError
from warpgauge.source.notations import clauses_in, notations
from warpgauge.source.signatures import Signature, signatures
from warpgauge.source.templates import list_at, template_arguments, template_parameters

MOST_COMBINATIONS = 500_000
MOST_SHOWN = 16
_ASSIGNMENT = re.compile(r"\s*([^\W\d]\w*)\s*=\s*(.*?)\s*", re.DOTALL)
_RANGE = re.compile(r"(-?\d{1,18}) ?\.\. ?(-?\d{1,18})")
# A value goes into the code and onto a command line, where it must stay one type or one expression.
_VALUE = re.compile(r"(?!.*/[/*])[\w :<>,.+\-*/%()&|^~!]{1,200}")
_CLAUSES = ("sweep", "where", "block", "shared", "sort")


@dataclass(frozen=True)
class SweepSpec:
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    where: tuple[str, ...] = ()  # a variant meets them all
    block: str = ""
    shared: str = ""  # bytes of dynamic shared memory
    sort: str = ""

    def overridden_by(self, other: SweepSpec) -> SweepSpec:
        """Other values make another sweep, to which none of this one's clauses apply."""
        if other.values:
            return other
        return SweepSpec(
            self.values,
            self.where + other.where,
            other.block or self.block,
            other.shared or self.shared,
            other.sort or self.sort,
        )

    @property
    def count(self) -> int:
        return math.prod(map(len, self.values.values()))

    def combinations(self) -> Iterator[dict[str, str]]:
        return (dict(zip(self.values, each, strict=True)) for each in product(*self.values.values()))


def listed(text: str) -> list[str]:
    spans, end = list_at(text, 0)
    if end < len(text):
        raise WarpgaugeError(f"{text[end]} is not expected in {text.strip()!r:.60}; put operators in ( )")
    return [" ".join(span.of(text).split()) for span in spans]


def values_of(assignments: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Each is `NAME=a,b`, `NAME = {a, b}` or `NAME=1..8`."""
    found: dict[str, tuple[str, ...]] = {}
    for assignment in assignments:
        match = _ASSIGNMENT.fullmatch(assignment)
        if not match or not (written := listed(re.sub(r"(?s)\A\{(.*)\}\Z", r"\1", match[2]))):
            raise WarpgaugeError(
                f"values are written as BM=64,128 or BM = {{64, 128}}, not {assignment!r:.60}"
            )
        if match[1] in found:
            raise WarpgaugeError(f"{match[1]} is given twice")
        found[match[1]] = tuple(dict.fromkeys(each for item in written for each in _expanded(item)))
    return found


def _expanded(item: str) -> Iterable[str]:
    if ends := _RANGE.fullmatch(item):
        numbers = range(int(ends[1]), int(ends[2]) + 1)
        if not 0 < len(numbers) <= MOST_COMBINATIONS:
            raise WarpgaugeError(
                f"{item} has {len(numbers):,} values, and 1 to {MOST_COMBINATIONS:,} are allowed"
            )
        return map(str, numbers)
    if not _VALUE.fullmatch(item) or item.count("(") != item.count(")"):
        raise WarpgaugeError(f"{item!r:.60} is not a number, a type or a name")
    return [item]


def written_sweep(text: str, signature: Signature) -> SweepSpec | None:
    found = notations(text, signature, "sweep")
    return _sweep_in(found[-1].text) if found else None


def _sweep_in(notation: str) -> SweepSpec:
    clauses = clauses_in(notation, _CLAUSES, "sweep(BM = {64, 128}) or where(BM > 64)", repeatable="where")
    inside, block, shared, sort = (clauses.get(word, [""])[0].strip() for word in _CLAUSES if word != "where")
    if not (values := values_of(listed(inside))):
        raise WarpgaugeError("sweep needs values, as in sweep(BM = {64, 128})")
    return SweepSpec(values, tuple(clauses.get("where", ())), block, shared, sort)


def shown_instances(text: str, signature: Signature) -> list[tuple[str, ...]]:
    """The template arguments of each instance that the kernel's `show` comments name."""
    found = (_shown_in(each.text, text, signature) for each in notations(text, signature, "show"))
    return list(dict.fromkeys(arguments for each in found for arguments in each))[:MOST_SHOWN]


def _shown_in(notation: str, text: str, signature: Signature) -> list[tuple[str, ...]]:
    parameters = template_parameters(text, signature)
    inside = clauses_in(notation, ("show",), "show(BM = 64)")["show"][0]
    spec = SweepSpec(values_of(listed(inside)))
    if unknown := [name for name in spec.values if name not in [each.name for each in parameters]]:
        raise WarpgaugeError(f"{unknown[0]} is not a template parameter of {signature.name}")
    if spec.count > MOST_SHOWN:
        raise WarpgaugeError(f"that makes {spec.count:,} instances, and {MOST_SHOWN} are shown at most")
    return [template_arguments(parameters, each) for each in spec.combinations()]


def unreadable_comments(text: str) -> Iterator[tuple[int, str]]:
    """The line of each `sweep` or `show` comment that cannot be used, and why."""
    for signature in signatures(text) if re.search(r"warpgauge:\s*(?:sweep|show)\b", text) else ():
        for word in ("sweep", "show"):
            for each in notations(text, signature, word):
                try:
                    _sweep_in(each.text) if word == "sweep" else _shown_in(each.text, text, signature)
                except WarpgaugeError as error:
                    yield each.line, f"{word} cannot be read: {error}"
