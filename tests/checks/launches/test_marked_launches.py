import logging
from pathlib import Path

import pytest

from markers import CASES, analyzed, programs
from reports import is_short_and_whole
from warpgauge.toolchain import host_code

TOOLS = Path(__file__).parents[3] / ".tools"


@programs("launches")
@pytest.mark.parametrize("route", ["quick", "cudafe"])
def test_launches(path, route, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("WARPGAUGE_CACHE_DIR", str(tmp_path))
    caplog.set_level(logging.INFO)
    if route == "cudafe":
        monkeypatch.setattr(host_code, "plain_host_code", lambda *_: None)
    report, expected = analyzed(path)
    needs_cudafe = route == "quick" and path.stem in (
        "broken_host_code",
        "missing_type",
        "misspelt_name",
        "not_inlinable",
    )
    assert ("goes through cudafe++" in caplog.text) == needs_cudafe, caplog.text
    assert launches_by_line(report) == expected


@pytest.mark.parametrize(
    "name", ["lists", "global_tables", "named_values", "indirect_calls", "not_understood", "forms"]
)
@pytest.mark.parametrize("version", ["oldest", "newest"])
def test_another_gcc_gives_the_same(version, name):
    compiler = TOOLS / f"gcc-{version}/bin/x86_64-conda-linux-gnu-g++"
    assert compiler.exists(), "make test installs it"
    report, expected = analyzed(CASES / "launches" / f"{name}.cu", f"-ccbin={compiler}", "-std=c++17")
    assert launches_by_line(report) == expected


def launches_by_line(report):
    """As a marker lists them: the block size, then a failure's severity (or `may`) and cause."""
    kinds = {"launch-will-fail": None, "launch-may-fail": "may"}
    verdicts = {f.location: kinds[f.code] or f.severity for f in report.diagnostics if f.code in kinds}
    assert [f.text for f in report.diagnostics if f.code in kinds and not is_short_and_whole(f)] == []
    found = {}
    for launch in sorted(report.launches, key=lambda launch: (launch.block or 0, bool(launch.failure))):
        failure = f" {verdicts[launch.location]} {launch.cause}" if launch.failure else ""
        found.setdefault(launch.location.line, []).append(f"{launch.block or '?'}{failure}")
    for place in verdicts.keys() - {launch.location for launch in report.launches if launch.failure}:
        found.setdefault(place.line, []).append(verdicts[place])
    return {line: ", ".join(each) for line, each in found.items()}
