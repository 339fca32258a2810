import json
import shlex
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from markdown_it import MarkdownIt

from programs import PROGRAMS, SCALE, TOO_WIDE, ring, write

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
    assert spill["relatedLocations"] and "loads 232 bytes back" in spill["message"]["text"]
    for rule in log["runs"][0]["tool"]["driver"]["rules"]:
        assert rule["fullDescription"]["text"] and len(rule["help"]["markdown"]) > 100
        assert ".md)" not in rule["help"]["markdown"]
    assert "\\[here\\](" in error["message"]["text"] and "{{0}}" in error["message"]["text"]


def test_github_annotations_and_summary(run, tmp_path):
    summary = write(tmp_path, {"summary.md": "earlier step\n\n"})
    output = run("check", ".", "--arch=sm_90", "--format=github", "--summary", summary, **project(tmp_path))
    error, spill = output.stdout.splitlines()
    assert spill.startswith("::warning file=src/a b%2Cc%3A100%25 <b>|[x](y).cu,line=5,col=")
    assert error.startswith("::error file=src/broken.cu,line=1") and "100%250A" in error
    html = MarkdownIt().enable("table").render(summary.read_text())
    assert html.startswith("<p>earlier step") and "<td>src/a b,c:100% &lt;b&gt;|[x](y).cu:5</td>" in html
    assert "<img" not in html and "<a " not in html and "<td>236 B</td>" in html


@pytest.mark.quick
def test_concise_has_a_line_for_each_finding_and_nothing_else(run, tmp_path):
    spill, error = run(
        "check", ".", "--arch=sm_90", "--format=concise", **project(tmp_path)
    ).stdout.splitlines()
    assert spill.startswith(f"{AWKWARD[4:]}:5:") and spill.endswith("values alive. [register-spill]")
    assert error.startswith("broken.cu:1:1: error: ")
    assert run("check", write(tmp_path, {"clean.cu": SCALE}), "--format=concise").stdout == ""


def test_annotations_stay_within_githubs_limit_and_lose_nothing(run, tmp_path):
    launches = "".join(f"void run{n}(float* p) {{ scale<<<1, {2000 + n}>>>(p, 2); }}\n" for n in range(14))
    write(tmp_path, {"a.cu": SCALE + "\n" + launches, "z.cu": TOO_WIDE})
    lines = run("check", ".", "--format=github", status=1).stdout.splitlines()
    errors = [each for each in lines if each.startswith("::error")]
    assert len(errors) == 10 and "6 more errors (launch-will-fail)" in errors[-1]
    assert any("file=z.cu" in each for each in errors)
    assert sum(each.startswith("error: a.cu:") for each in lines) == 6


TILED = """__global__ void tiled(float* p) {
    __shared__ float t[%d];
    t[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = t[(int)p[0]];
}
void run(float* p) { tiled<<<8, 256>>>(p); }
"""


def test_the_summary_says_why_it_fails_and_how_to_accept_that(run, tmp_path):
    check = ["check", "a b", "--arch=sm_80", "--arch=sm_86", "--baseline=b.json", "--format=markdown"]
    write(tmp_path, {"a b/t.cu": TILED % 256, "a b/r.cu": ring()})
    run("baseline", *check[1:4], "--output=b.json")
    assert run(*check).stdout.startswith("## ✅ warpgauge passes")
    write(tmp_path, {"a b/t.cu": TILED % 12000, "a b/r.cu": ring(cells=80)})
    summary = run(*check, status=1).stdout
    assert summary.startswith("## ❌ warpgauge fails: 2 regressions\n\n- `ring` regressed on sm\\_")
    changes, kernels = summary.split("<details>")
    tiled, registers = (
        [row for row in changes.splitlines() if row.startswith(f"| regressed | {name}")]
        for name in ("tiled", "ring")
    )
    assert [row.count("from more shared memory") for row in tiled] == [2]
    assert ["from more registers" in row for row in registers] == [True]
    assert (kernels.count("| tiled |"), kernels.count("| ring |")) == (1, 1)
    accepted = run(*check, "--set", 'severity = { regression = "off" }').stdout
    assert accepted.startswith("## ✅") and "The regressions below are accepted" in accepted
    run(*shlex.split(summary.partition("```text\n")[2].splitlines()[0])[1:])
    run(*check)
