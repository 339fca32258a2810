"""Programs that carry their expectations as `//:` comments. A line without one expects nothing."""

import re
from pathlib import Path

import pytest

import warpgauge

CASES = Path(__file__).parent / "cases"


def programs(folder):
    return pytest.mark.parametrize("path", sorted((CASES / folder).glob("*.cu")), ids=lambda path: path.stem)


def analyzed(path):
    """The report, and the marker of each line."""
    text = path.read_text()
    header = dict(re.findall(r"^// (arch|flags): (.*)", text, re.MULTILINE))
    report = warpgauge.analyze(path, header.get("arch", "sm_90"), flags=header.get("flags", "").split())
    lines = enumerate(text.split("\n"), 1)
    return report, {number: line.partition("//: ")[2] for number, line in lines if "//: " in line}
