import pytest

import warpgauge
from programs import EXPECTED, PROGRAMS


@pytest.mark.parametrize(
    "case", EXPECTED, ids=lambda case: " ".join([case["file"], case["arch"], *case["flags"]])
)
def test_figures_are_nvccs(case, monkeypatch):
    monkeypatch.chdir(PROGRAMS)
    report = warpgauge.analyze(case["file"], case["arch"], flags=case["flags"])
    found = {
        k.name: (
            k.path,
            k.line,
            k.registers,
            k.stack_bytes,
            k.spill_store_bytes,
            k.spill_load_bytes,
            k.static_shared_bytes,
        )
        for k in report.kernels
    }
    assert found == {
        k["name"]: (
            str(PROGRAMS / k.get("file", case["file"])),
            k["line"],
            k["registers"],
            k["stack_bytes"],
            k["spill_store_bytes"] + k.get("callee_spill_store_bytes", 0),
            k["spill_load_bytes"] + k.get("callee_spill_load_bytes", 0),
            k["static_shared_bytes"],
        )
        for k in case["kernels"]
    }
    assert {kernel.accuracy for kernel in report.kernels} == {"exact"}
    assert [{"name": t.name, "line": t.line} for t in report.not_instantiated] == case.get(
        "not_instantiated", []
    )
    errors = [finding.location.line for finding in report.diagnostics if finding.code == "compile-error"]
    assert errors == ([case["nvcc_error_line"]] if "nvcc_error_line" in case else [])
