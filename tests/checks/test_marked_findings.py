from markers import analyzed, programs


@programs("findings")
def test_findings(path):
    """A marker is a code, and words of its message."""
    report, expected = analyzed(path)
    markers = [(line, *marker.split(" ", 1)) for line, marker in expected.items()]
    assert [(f.location.line, f.code) for f in report.diagnostics] == [marker[:2] for marker in markers]
    for finding, (_, _, words) in zip(report.diagnostics, markers, strict=True):
        assert words in finding.message
        assert "spill" not in finding.message
