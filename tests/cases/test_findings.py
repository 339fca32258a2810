"""Every `finding` of expected.json, the quiet ones too, and what surrounds a finding."""

import csv
import logging
import os
import re
from pathlib import Path

import pytest

import warpgauge
from programs import EXPECTED, PROGRAMS, SCALE, ring, write
from warpgauge.binary import disassembly
from warpgauge.toolchain.compiler import Compiler
from warpgauge.toolchain.launches import host_calls

FAILS, SPILLS = ("launch-will-fail", "error"), ("register-spill", "warning")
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
        (10, *SPILLS, "236 bytes", "cap of 64", "__launch_bounds__(1024)")
    ],
    "indexed_array.cu sm_90": [(11, "local-array", "information", "counts takes 128 bytes", "at run time")],
    "argument_copy.cu sm_90": [
        (12, "argument-copy", "information", "curve to 512 bytes", "__grid_constant__")
    ],
    "bounds_spill.cu sm_90": [(5, *SPILLS, "236 bytes", "cap of 32", "__launch_bounds__(1024, 2)")],
    "bounds_spill.cu sm_86": [(5, "bounds-ignored", "warning", "2 blocks × 1024 threads", "1536")],
    "cap_precedence.cu sm_90": [(27, *SPILLS, "400 bytes", "from __maxnreg__(48).")],
    "cap_precedence.cu sm_90 -maxrregcount=32": [
        (19, *SPILLS, "from -maxrregcount=32", "__launch_bounds__ on smooth_bounded (76 registers)"),
        (27, *SPILLS, "from __maxnreg__(48), which overrides -maxrregcount=32"),
    ],
    "rdc/kernel.cu sm_90 -rdc=true": [(11, *FAILS, "179", "at most 256")],
    "debug_build.cu sm_90 -G": [(22, *FAILS, "89", "at most 640", "Only the debug build (-G)")],
    "shared_opt_in.cu sm_90": [
        (20, *FAILS, "49152", "1024 static", "48 KiB", "at most 48128", "cudaErrorInvalidValue")
    ],
    "callee_spill.cu sm_90": [(20, *SPILLS, "340 bytes", "all in ring_energy")],
    "clusters.cu sm_90": [(9, *FAILS, "30", "cluster size 4", "cudaErrorInvalidClusterSize")],
    "templates.cu sm_90": [(4, *SPILLS, "relax<272> spills 364", "255 registers comes from the hardware")],
    "cmake_project/src/filter.cu sm_90 -DFILTER_TAPS=80 -Icmake_project/include": [
        (9, *FAILS, "at most 640")
    ],
    "host_error.cu sm_90": [(11, "compile-error", "error", "cudaDeviceSynchronise")],
    "missing_header.cu sm_90": [(3, "compile-error", "error", "imagestore/writer.h")],
}
TOO_WIDE = ring(cells=72) + "void run(float* p) {\n    ring<<<1, 1024>>>(p, 1);\n}\n"
NEEDS_OPT_IN = """\
extern __shared__ float tile[];
__global__ void tiled(float* p) { p[0] = tile[threadIdx.x]; }
void run(float* p) { tiled<<<1, 32, 65536>>>(p); }
"""


def name_of(case):
    return " ".join([case["file"], case["arch"], *case["flags"]])


def summary(report):
    return [(each.location.line, each.code, each.severity) for each in report.diagnostics]


@pytest.mark.parametrize("case", EXPECTED, ids=name_of)
def test_each_case_gives_its_findings_and_no_others(case, monkeypatch, caplog):
    monkeypatch.chdir(PROGRAMS)
    report = warpgauge.analyze(case["file"], case["arch"], flags=case["flags"])
    expected = FINDINGS.get(name_of(case), [])
    assert summary(report) == [each[:3] for each in expected]
    for finding, (_, _, _, *words) in zip(report.diagnostics, expected, strict=True):
        assert [each for each in words if each not in finding.message] == []
    spills = [f for f in report.diagnostics if f.code == "register-spill"]
    assert {f.location.line: [each.location.line for each in f.related] for f in spills} == {
        kernel["line"]: kernel["spill_lines"] for kernel in case["kernels"] if "spill_lines" in kernel
    }
    lines = enumerate((PROGRAMS / case["file"]).read_text().split("\n"), 1)
    assert [each.location.line for each in report.launches if each.block] == [
        n for n, line in lines if "<<<" in line
    ]
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_verdicts_are_those_of_an_h200():
    tests = Path(__file__).parents[1]
    report = warpgauge.analyze(tests / "gpu" / "launches.cu", "sm_90", flags=["-rdc=true"])
    predicted = {launch.location.line: "cudaSuccess" for launch in report.launches}
    predicted |= {f.location.line: re.search(r"CUDA returns (\w+)", f.message)[1] for f in report.diagnostics}
    column = "cuda_12_9" if report.compilations[0].compiler < "13" else "cuda_13_0"
    rows = csv.DictReader((tests / "data" / "h200-launch-errors.csv").read_text().splitlines())
    assert predicted == {int(row["line"]): row[column] for row in rows}


def test_a_launch_carries_its_values_occupancy_and_cause():
    wide, narrow = warpgauge.analyze(PROGRAMS / "too_many_registers.cu", "sm_90").launches
    assert (wide.cause, wide.limit, wide.blocks_per_sm, wide.occupancy) == ("registers", 768, 0, None)
    assert (narrow.grid, narrow.block, narrow.dynamic_shared_bytes, narrow.blocks_per_sm) == (16, 640, 0, 1)
    assert (narrow.location.line, narrow.location.column, narrow.location.end_column) == (29, 5, 28)


def test_a_failure_that_comes_from_an_argument_names_the_caller(tmp_path):
    text = SCALE + "void go(float* p, int threads) { scale<<<1, threads>>>(p, 2); }\n"
    text += "void narrow(float* p) { go(p, 64); }\nvoid wide(float* p) { go(p, 2048); }\n"
    (finding,) = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90").diagnostics
    assert (finding.location.line, "call from wide." in finding.message) == (4, True)


def test_an_indexed_array_points_at_its_index_and_declaration():
    (finding,) = warpgauge.analyze(PROGRAMS / "indexed_array.cu", "sm_90").diagnostics
    assert (finding.location.column, finding.location.end_column) == (9, 20)
    assert [each.location.line for each in finding.related] == [7]


def test_a_debug_build_has_no_local_arrays():
    assert not warpgauge.analyze(PROGRAMS / "indexed_array.cu", "sm_90", flags=["-G"]).diagnostics


def test_an_array_that_ptxas_keeps_in_registers_is_not_blamed_for_the_frame_of_a_spill(tmp_path):
    few = "float few[4] = {cells[0], cells[1], cells[2], cells[3]};\n    cells[0] = few[steps];\n    float v["
    text = ring(attribute="__maxnreg__(24)").replace("float v[", few)
    assert summary(warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90")) == [(1, *SPILLS)]


def test_an_array_and_a_spill_of_one_kernel_are_told_apart_in_a_header(tmp_path):
    header = "__device__ inline void count(float* p) {\n    int bins[128] = {};\n"
    header += "    bins[int(p[0])] = 1;\n    p[1] = bins[int(p[2])];\n}\n"
    text = '#include "count.cuh"\n' + ring(attribute="__maxnreg__(24)").replace(
        "float v[", "count(cells); float v["
    )
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text, "count.cuh": header}), "sm_90")
    found = [(os.path.basename(f.location.path), f.location.line, f.code) for f in report.diagnostics]
    assert found == [("count.cuh", 3, "local-array"), ("k.cu", 2, "register-spill")]


def test_instances_share_one_spill_that_names_the_worst(tmp_path):
    text = "template <int N>\n" + ring(cells="N", attribute="__maxnreg__(32)")
    text += "".join(f"template __global__ void ring<{n}>(float*, int);\n" for n in (8, 60, 40))
    (finding,) = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90").diagnostics
    assert finding.message.startswith("ring<60> spills")
    assert "1 more of its instances" in finding.message


def test_each_architecture_has_its_own_verdict(tmp_path):
    text = NEEDS_OPT_IN.replace("65536", "120000").replace(
        "{ tiled<<<",
        "{ cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 120000); tiled<<<",
    )
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), ["sm_90", "sm_86"])
    assert [(each.arch, each.blocks_per_sm) for each in report.launches] == [("sm_90", 1), ("sm_86", 0)]
    assert [each.arch for each in report.diagnostics] == ["sm_86"]


def test_an_opt_in_in_another_file_makes_a_warning(tmp_path):
    other = "__global__ void tiled(float*);\nvoid set_up() { cudaFuncSetAttribute(tiled, kOptIn, 65536); }\n"
    path = write(tmp_path, {"k.cu": NEEDS_OPT_IN, "set_up.cu": other, "warpgauge.toml": ""})
    (finding,) = warpgauge.analyze(path, "sm_90").diagnostics
    assert finding.severity == "warning"
    assert "set_up.cu" in finding.message


def test_approximate_figures_make_a_warning(tmp_path):
    text = (
        '#include "generated.h"\n#ifdef FAST\n#endif\n'
        + TOO_WIDE
        + "void wider(float* p) { ring<<<1, 2048>>>(p, 1); }\n"
    )
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90")
    assert report.kernels[0].accuracy == "approximate"
    assert [f.severity for f in report.diagnostics if f.code == "launch-will-fail"] == ["warning", "error"]


def test_a_lower_bound_that_fails_is_an_error(tmp_path):
    text = "extern __device__ void nowhere();\n" + TOO_WIDE.replace("float v[", "nowhere(); float v[")
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90", flags=["-rdc=true"])
    assert report.kernels[0].accuracy == "lower-bound"
    assert summary(report) == [(15, *FAILS)]


def test_a_comment_or_a_setting_silences_a_launch(tmp_path):
    path = write(tmp_path, {"k.cu": TOO_WIDE})
    assert summary(warpgauge.analyze(path, "sm_90")) == [(14, *FAILS)]
    assert summary(warpgauge.analyze(path, "sm_90", severity={"launch-will-fail": "hint"})) == [
        (14, "launch-will-fail", "hint")
    ]
    silenced = TOO_WIDE.replace("    ring<<<", "    // warpgauge: ignore[launch-will-fail]\n    ring<<<")
    assert summary(warpgauge.analyze(path, "sm_90", text=silenced)) == []


@pytest.fixture
def host_passes(monkeypatch):
    passes, real = [], Compiler.host_codes
    monkeypatch.setattr(Compiler, "host_codes", lambda *given: passes.append(given) or real(*given))
    return passes


def test_the_host_pass_runs_again_only_when_host_code_changes(tmp_path, host_passes):
    text = '#include "size.h"\n' + SCALE + "void run(float* p) { scale<<<1, SIZE>>>(p, 2); }\n"
    path = write(tmp_path, {"k.cu": text, "size.h": "#define SIZE 64\n"})

    def launches(text):
        return [
            (each.location.line, each.block) for each in warpgauge.analyze(path, "sm_90", text=text).launches
        ]

    assert launches(text) == [(5, 64)]
    assert launches("// a comment\n\n" + text) == [(7, 64)]
    assert launches(text.replace("factor;\n", "factor;\n    out[0] = 0;\n")) == [(6, 64)]
    assert len(host_passes) == 1
    assert launches(text.replace("SIZE", "2 * SIZE")) == [(5, 128)]
    assert launches(text) == [(5, 64)]
    assert len(host_passes) == 2
    write(tmp_path, {"size.h": "#define SIZE 96\n"})
    assert launches(text) == [(5, 96)]


def test_the_host_pass_runs_once_for_all_architectures_and_never_without_a_launch(tmp_path, host_passes):
    warpgauge.analyze(write(tmp_path, {"none.cu": SCALE + "// scale<<<1, 1>>>\n"}), "sm_90")
    assert not host_passes
    report = warpgauge.analyze(write(tmp_path, {"k.cu": TOO_WIDE}), ["sm_80", "sm_90"], cache_mb=0)
    assert (len(report.launches), len(host_passes)) == (2, 1)


def test_a_failed_host_pass_leaves_the_figures_and_says_why(tmp_path, monkeypatch, caplog, host_passes):
    monkeypatch.setattr(host_calls, "_FLAGS", ("-fno-such-flag",))
    text = ring(attribute="__maxnreg__(24)") + "void run(float* p) { ring<<<1, 2048>>>(p, 1); }\n"
    path = write(tmp_path, {"k.cu": text})
    for _ in range(2):
        caplog.clear()
        report = warpgauge.analyze(path, "sm_90")
        assert (report.kernels[0].registers, summary(report)) == (24, [(1, *SPILLS)])
        assert "no-such-flag" in caplog.text
    assert len(host_passes) == 1


def test_without_nvdisasm_a_spill_lacks_only_its_lines(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(disassembly, "wheel_program", lambda name: None)
    (finding,) = warpgauge.analyze(
        write(tmp_path, {"k.cu": ring(attribute="__maxnreg__(24)")}), "sm_90"
    ).diagnostics
    assert (finding.code, finding.related) == ("register-spill", ())
    assert "nvdisasm was not found" in caplog.text
