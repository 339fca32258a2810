"""Keeps the documented commands, links and settings true."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from warpgauge.cli.main import parse
from warpgauge.model import Code
from warpgauge.settings import schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def steps(page):
    """Each command in the page's console blocks, with the output that is shown under it."""
    parts = [part for block in blocks(page, "console") for part in re.split(r"(?m)^\$ ", block)[1:]]
    return [part.split("\n", 1) for part in parts]


def outputs(commands, folder):
    """Runs the commands in one shell, as a reader would, so that `cd` and `$?` carry over."""
    script = [f'warpgauge() {{ {shlex.quote(sys.executable)} -m warpgauge "$@"; }}', "exec 2>&1"]
    script += [f"{command}\nstatus=$?; printf '\\0'; (exit $status)" for command in commands]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "server")}
    shell = subprocess.run(
        ["bash", "-c", "\n".join(script)], cwd=folder, env=environment, capture_output=True, text=True
    )
    return re.sub(r"(?m) +$", "", shell.stdout).split("\0")[:-1]


@pytest.mark.parametrize("page", [page for page in PAGES if steps(page)], ids=lambda page: page.name)
def test_the_output_shown_is_the_products(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "checkout/examples")
    printed = outputs([command for command, _ in steps(page)], tmp_path / "checkout")
    for (command, shown), output in zip(steps(page), printed, strict=True):
        if page.name == "figures.md":  # it shows only the lines that answer each question
            assert shown in output, command
        else:
            assert shown == output, command


@pytest.mark.quick
def test_every_documented_command_parses():
    text = "\n".join(block for page in PAGES for block in blocks(page, "(?:sh|console|yaml)")).replace(
        "\\\n", ""
    )
    commands = re.findall(
        r"^[ $-]*(?:run: )?warpgauge ((?:'[^'\n]*'|[^>|\n])*)",
        re.sub(r"\$\{\{.*?\}\}", "1", text),
        re.MULTILINE,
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


@pytest.mark.quick
def test_links_lead_somewhere():
    links = [
        (page, target) for page in PAGES for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
    assert [code for code in Code if not (ROOT / f"docs/findings/{code}.md").exists()] == []


@pytest.mark.quick
def test_links_to_sections_lead_to_headings():
    for page in PAGES:
        for target, section in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text()):
            text = (page.parent / target if target else page).read_text()
            headings = re.findall(r"(?m)^#+ (.*)", text.lower())
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert section in anchors, (page.name, target)


@pytest.mark.quick
def test_every_setting_is_listed_with_its_default():
    page = (ROOT / "docs/settings.md").read_text()
    for key, entry in schema().items():
        assert f"| `{key}` | `{json.dumps(entry['default'])}` | {entry['description']} |" in page
