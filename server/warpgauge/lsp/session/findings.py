"""A run's findings, together with the texts that their places refer to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from warpgauge.checks.check import TextOf
from warpgauge.model import Code, Finding, Location
from warpgauge.source.line_shifts import moved_place, nearest_line

_STALE, _WHY_STALE = "(stale) ", "This is from before the file stopped compiling."


@dataclass(frozen=True)
class PlacedFindings:
    findings: tuple[Finding, ...] = ()
    texts: Mapping[str, str] = field(default_factory=dict)
    follows_edits: bool = True  # else a finding stays until the next save, even if its words are edited

    @classmethod
    def of(cls, findings: tuple[Finding, ...], text_of: TextOf, follows_edits: bool) -> PlacedFindings:
        paths = {each.location.path for each in findings}
        paths |= {each.location.path for finding in findings for each in finding.related}
        return cls(findings, {path: text_of(path) for path in paths}, follows_edits)

    @property
    def paths(self) -> set[str]:
        return {finding.location.path for finding in self.findings}

    def now(self, text_of: TextOf, path: str | None = None) -> Iterator[Finding]:
        """The findings, or those in one file, at their places in the present texts."""
        for finding in self.findings:
            if path in (None, finding.location.path) and (place := self._moved(finding.location, text_of)):
                related = ((each, self._moved(each.location, text_of)) for each in finding.related)
                kept = tuple(replace(each, location=moved) for each, moved in related if moved)
                yield replace(finding, location=place, related=kept)

    def _moved(self, place: Location, text_of: TextOf) -> Location | None:
        old, new = self.texts[place.path], text_of(place.path)
        moved = moved_place(place, old, new)
        return (
            moved if moved or self.follows_edits else Location(place.path, nearest_line(place.line, old, new))
        )


def is_about_kernels(finding: Finding) -> bool:
    """Whether only a compile that succeeds can renew the finding."""
    return finding.code not in (Code.COMPILE_ERROR, Code.BAD_SETTING)


def marked_stale(finding: Finding) -> Finding:
    if _WHY_STALE in finding.details:
        return finding
    whole = finding.uncut()
    return replace(whole, details=(*whole.details, _WHY_STALE)).saying(_STALE + whole.message)
