"""Keeps the documented commands, links and settings true."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from warpgauge.cli.main import parse
from warpgauge.model import Code
from warpgauge.settings import schema

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("block", blocks(ROOT / "docs/figures.md", "console"), ids=lambda block: block[12:50])
def test_the_output_shown_is_the_products(block):
    command, *shown = block.splitlines()
    words = [sys.executable, "-m", *shlex.split(command)[1:]]
    output = subprocess.run(words, cwd=ROOT, capture_output=True, text=True).stdout
    assert "\n".join(shown) in "\n".join(line.rstrip() for line in output.splitlines())


def test_every_documented_command_parses():
    text = "\n".join(block for page in PAGES for block in blocks(page, "(?:sh|console|yaml)")).replace(
        "\\\n", ""
    )
    commands = re.findall(
        r"^[ $-]*(?:run: )?warpgauge ([^>|\n]*)", re.sub(r"\$\{\{.*?\}\}", "1", text), re.MULTILINE
    )
    assert len(commands) > 10
    for command in commands:
        assert parse(shlex.split(command, comments=True)).run, command


def test_the_python_example_runs():
    [example] = blocks(ROOT / "docs/reference.md", "python")
    output = subprocess.run(
        [sys.executable, "-c", example], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert "launch-will-fail" in output.stdout


def test_links_lead_somewhere():
    links = [
        (page, target) for page in PAGES for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
    assert [code for code in Code if not (ROOT / f"docs/findings/{code}.md").exists()] == []


def test_every_setting_is_listed_with_its_default():
    page = (ROOT / "docs/projects.md").read_text()
    for key, entry in schema().items():
        assert f"| `{key}` | `{json.dumps(entry['default'])}` | {entry['description']} |" in page
