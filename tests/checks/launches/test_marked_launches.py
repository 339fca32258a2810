import logging

import pytest

from markers import analyzed, programs
from warpgauge.toolchain.launches import plain_host


@programs("launches")
@pytest.mark.parametrize("route", ["quick", "cudafe"])
def test_launches(path, route, monkeypatch, caplog, tmp_path):
    """A marker lists a line's launches: the block size, then a failure's severity (or `may`) and cause."""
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
    kinds = {"launch-will-fail": None, "launch-may-fail": "may"}
    verdicts = {f.location: kinds[f.code] or f.severity for f in report.diagnostics if f.code in kinds}
    found = {}
    for launch in sorted(report.launches, key=lambda launch: (launch.block or 0, bool(launch.failure))):
        failure = f" {verdicts[launch.location]} {launch.cause}" if launch.failure else ""
        found.setdefault(launch.location.line, []).append(f"{launch.block or '?'}{failure}")
    for place in verdicts.keys() - {launch.location for launch in report.launches if launch.failure}:
        found.setdefault(place.line, []).append(verdicts[place])
    assert {line: ", ".join(each) for line, each in found.items()} == expected
