"""Programs that carry their expectations as `//:` comments. A line without one expects nothing."""

import logging
import re
from pathlib import Path

import pytest

import warpgauge
from warpgauge.toolchain.launches import plain_host

HERE = Path(__file__).parent


def programs(folder):
    return pytest.mark.parametrize("path", sorted((HERE / folder).glob("*.cu")), ids=lambda path: path.stem)


def analyzed(path):
    """The report, and the marker of each line."""
    text = path.read_text()
    header = dict(re.findall(r"^// (arch|flags): (.*)", text, re.MULTILINE))
    report = warpgauge.analyze(path, header.get("arch", "sm_90"), flags=header.get("flags", "").split())
    lines = enumerate(text.split("\n"), 1)
    return report, {number: line.partition("//: ")[2] for number, line in lines if "//: " in line}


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


@programs("memory")
def test_findings(path):
    """A marker is a code, and words of its message."""
    report, expected = analyzed(path)
    markers = [(line, *marker.split(" ", 1)) for line, marker in expected.items()]
    assert [(f.location.line, f.code) for f in report.diagnostics] == [marker[:2] for marker in markers]
    for finding, (_, _, words) in zip(report.diagnostics, markers, strict=True):
        assert words in finding.message
        assert "spill" not in finding.message
