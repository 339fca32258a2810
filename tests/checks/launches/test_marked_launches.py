import logging

import pytest

from markers import analyzed, programs
from warpgauge.toolchain.launches import plain_host


@programs("launches")
@pytest.mark.parametrize("route", ["quick", "cudafe"])
def test_launches(path, route, monkeypatch, caplog, tmp_path):
    """A marker lists each launch of its line: the block size, and for a failure its severity and cause."""
    monkeypatch.setenv("WARPGAUGE_CACHE_DIR", str(tmp_path))
    caplog.set_level(logging.INFO)
    if route == "cudafe":
        monkeypatch.setattr(plain_host, "plain_host_code", lambda *_: None)
    report, expected = analyzed(path)
    needs_cudafe = route == "quick" and path.stem in (
        "broken_host_code",
        "missing_type",
        "misspelt_name",
        "not_inlinable",
    )
    assert ("goes through cudafe++" in caplog.text) == needs_cudafe, caplog.text
    severities = {f.location: f.severity for f in report.diagnostics if f.code == "launch-will-fail"}
    found = {}
    for launch in sorted(report.launches, key=lambda launch: launch.block or 0):
        failure = f" {severities.pop(launch.location)} {launch.cause}" if launch.failure else ""
        found.setdefault(launch.location.line, []).append(f"{launch.block or '?'}{failure}")
    for place, severity in severities.items():
        found.setdefault(place.line, []).append(severity)
    assert {line: ", ".join(each) for line, each in found.items()} == expected
