"""Every `finding` of expected.json, the quiet ones too."""

import logging

import pytest

import warpgauge
from programs import EXPECTED, PROGRAMS
from reports import FAILS, SPILLS, is_short_and_whole, summary

# By case: each finding's line, code and severity, and words of its message. The other cases are quiet.
FINDINGS = {
    "too_many_registers.cu sm_90": [
        (
            25,
            *FAILS,
            "1024 threads × 80 registers = 81,920",
            "at most 768",
            "__launch_bounds__(1024)",
            "cudaErrorLaunchOutOfResources",
        )
    ],
    "too_many_registers.cu sm_90 -DBOUNDED": [
        (10, *SPILLS, "236 bytes", "allows 64 registers", "__launch_bounds__(1024)")
    ],
    "indexed_array.cu sm_90": [(11, "local-array", "information", "counts takes 128 bytes", "at run time")],
    "argument_copy.cu sm_90": [
        (12, "argument-copy", "information", "curve to 512 bytes", "__grid_constant__")
    ],
    "bounds_spill.cu sm_90": [(5, *SPILLS, "236 bytes", "allows 32 registers", "__launch_bounds__(1024, 2)")],
    "bounds_spill.cu sm_86": [(5, "bounds-ignored", "warning", "2 blocks × 1024 threads", "1536")],
    "cap_precedence.cu sm_90": [(27, *SPILLS, "400 bytes", "__maxnreg__(48) allows 48")],
    "cap_precedence.cu sm_90 -maxrregcount=32": [
        (19, *SPILLS, "-maxrregcount=32 allows 32", "__launch_bounds__ on smooth_bounded (76 registers)"),
        (27, *SPILLS, "__maxnreg__(48) overrides -maxrregcount=32"),
    ],
    "rdc/kernel.cu sm_90 -rdc=true": [(11, *FAILS, "179", "at most 256")],
    "debug_build.cu sm_90 -G": [(22, *FAILS, "89", "at most 640", "Only the debug build (-G)")],
    "shared_opt_in.cu sm_90": [
        (20, *FAILS, "49152", "1024 static", "48 KiB", "at most 48128", "cudaErrorInvalidValue")
    ],
    "callee_spill.cu sm_90": [(20, *SPILLS, "340 bytes", "all in ring_energy")],
    "clusters.cu sm_90": [(9, *FAILS, "30", "cluster size 4", "cudaErrorInvalidClusterSize")],
    "templates.cu sm_90": [(4, *SPILLS, "relax<272> spills 364", "the hardware allows 255 registers")],
    "cmake_project/src/filter.cu sm_90 -DFILTER_TAPS=80 -Icmake_project/include": [
        (9, *FAILS, "at most 640")
    ],
    "quiet_gemm.cu sm_90": [
        (14, "bank-conflict", "information", "8× the wavefronts", "a_tile"),
        (29, "uncoalesced-access", "information", "This store takes 8× the sectors", "32 bytes apart"),
    ],
    "host_error.cu sm_90": [(11, "compile-error", "error", "cudaDeviceSynchronise")],
    "missing_header.cu sm_90": [(3, "compile-error", "error", "imagestore/writer.h")],
}


def name_of(case):
    return " ".join([case["file"], case["arch"], *case["flags"]])


@pytest.mark.parametrize("case", EXPECTED, ids=name_of)
def test_each_case_gives_its_findings_and_no_others(case, monkeypatch, caplog):
    monkeypatch.chdir(PROGRAMS)
    report = warpgauge.analyze(case["file"], case["arch"], flags=case["flags"])
    expected = FINDINGS.get(name_of(case), [])
    assert summary(report) == [each[:3] for each in expected]
    for finding, (_, _, _, *words) in zip(report.diagnostics, expected, strict=True):
        assert [each for each in words if each not in finding.text.replace("`", "")] == []
        assert is_short_and_whole(finding), finding.text
    spills = [f for f in report.diagnostics if f.code == "register-spill"]
    assert {f.location.line: sorted(each.location.line for each in f.related) for f in spills} == {
        kernel["line"]: kernel["spill_lines"] for kernel in case["kernels"] if "spill_lines" in kernel
    }
    lines = enumerate((PROGRAMS / case["file"]).read_text().split("\n"), 1)
    assert [each.location.line for each in report.launches if each.block] == [
        n for n, line in lines if "<<<" in line
    ]
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
