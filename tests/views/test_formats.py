import json
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from markdown_it import MarkdownIt

from programs import PROGRAMS, write

SARIF_SCHEMA = json.loads((Path(__file__).parents[1] / "data/sarif/sarif-schema-2.1.0.json").read_text())
AWKWARD = "src/a b,c:100% <b>|[x](y).cu"
ERROR = (
    'static_assert(false, "[here](http://example.invalid) {0} <img src=x> | 100%0A ::stop-commands::x");\n'
)


def project(tmp_path):
    spills = (PROGRAMS / "bounds_spill.cu").read_text()
    write(tmp_path, {AWKWARD: spills, "src/broken.cu": "#error " + ERROR, ".git/HEAD": ""})
    return {"cwd": tmp_path / "src", "status": 1}


@pytest.mark.quick
def test_sarif(run, tmp_path):
    log = json.loads(run("check", ".", "--arch=sm_90", "--format=sarif", **project(tmp_path)).stdout)
    jsonschema.validate(log, SARIF_SCHEMA)
    spill, error = log["runs"][0]["results"]
    place = spill["locations"][0]["physicalLocation"]
    assert (spill["ruleId"], spill["level"], place["region"]["startLine"]) == ("register-spill", "warning", 5)
    assert unquote(uri := place["artifactLocation"]["uri"]) == AWKWARD and " " not in uri
    assert spill["relatedLocations"]
    assert "\\[here\\](" in error["message"]["text"] and "{{0}}" in error["message"]["text"]


def test_github_annotations_and_summary(run, tmp_path):
    summary = write(tmp_path, {"summary.md": "earlier step\n\n"})
    output = run("check", ".", "--arch=sm_90", "--format=github", "--summary", summary, **project(tmp_path))
    spill, error = output.stdout.splitlines()
    assert spill.startswith("::warning file=src/a b%2Cc%3A100%25 <b>|[x](y).cu,line=5,col=")
    assert error.startswith("::error file=src/broken.cu,line=1") and "100%250A" in error
    html = MarkdownIt().enable("table").render(summary.read_text())
    assert html.startswith("<p>earlier step") and "<td>src/a b,c:100% &lt;b&gt;|[x](y).cu:5</td>" in html
    assert "<img" not in html and "<a " not in html and "<td>236 B</td>" in html
