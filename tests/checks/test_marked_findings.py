"""A finding's case is one file in cases/findings. Nothing needs to list it."""

import pytest

from markers import analyzed, programs
from reports import is_short_and_whole

pytestmark = pytest.mark.quick


# None of these is a spill, and calling it one would send the reader after registers.
NEVER_A_SPILL = ("argument-copy", "bounds-ignored", "local-array")


@programs("findings")
def test_findings(path):
    """A marker is a code, and words of its message or details. A line may have several, ordered by code."""
    report, expected = analyzed(path)
    markers = [
        (line, *marker.strip().partition(" ")[::2])
        for line, text in expected.items()
        for marker in text.split("//: ")
    ]
    findings = sorted(report.diagnostics, key=lambda f: (f.location.line, f.code))
    assert [(f.location.line, f.code) for f in findings] == [marker[:2] for marker in markers]
    for finding, (_, _, words) in zip(findings, markers, strict=True):
        assert words in finding.text.replace("`", "")
        assert is_short_and_whole(finding), finding.text
        if finding.code in NEVER_A_SPILL:
            assert "spill" not in finding.text
