"""Other versions of CUDA: their recorded output always, and the real ones under `make test-versions`."""

from pathlib import Path

import pytest

import warpgauge
from programs import PROGRAMS, TOOLKITS, figures, plain_nvcc
from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import Analyzer
from warpgauge.model import Snapshot
from warpgauge.ptx.module import Module
from warpgauge.toolchain.usage import linked_usage, ptxas_usage

RECORDED = Path(__file__).parents[1] / "data" / "toolkits"


@pytest.mark.quick
@pytest.mark.parametrize("version", ["12.9", "13.5"])
def test_recorded_output(version):
    def read(name):
        return (RECORDED / version / name).read_text()

    module = Module(read("callee_spill.ptx"))
    usages = ptxas_usage(read("callee_spill.log"), [entry.name for entry in module.entries])
    assert [(module.origin(entry)[1], entry.bounds.min_blocks) for entry in module.entries] == [
        (20, 2),
        (24, None),
    ]
    assert [[spill.store_bytes for spill in usage.callee_spills()] for usage in usages.values()] == [
        [340],
        [],
    ]
    name = "_Z12update_cellsPKfPfi"
    assert (
        linked_usage(read("link.log"), ptxas_usage(read("kernel.log"), [name]), 1024)[name].registers == 179
    )


@pytest.mark.parametrize("nvcc", TOOLKITS)
def test_a_real_toolkit(nvcc):
    analyzer = Analyzer()
    for name in ("callee_spill.cu", "templates.cu", "shared_opt_in.cu"):
        snapshot = Snapshot(str(PROGRAMS / name), options={"nvcc": nvcc, "arch": "sm_80"})
        *_, last = analyzer.analyses(snapshot, Job(), editing=True)
        assert figures(last.report) == plain_nvcc(PROGRAMS / name, arch="sm_80", nvcc=nvcc)
    analyzer.close()
    assert [finding.code for finding in last.report.diagnostics] == ["launch-will-fail"]
    linked = warpgauge.analyze(PROGRAMS / "rdc/kernel.cu", "sm_90", flags=["-rdc=true"], nvcc=nvcc)
    assert linked.kernels[0].registers > 100
    for name in ("host_error.cu", "missing_header.cu", "parent_child.cu"):
        assert {kernel.accuracy for kernel in warpgauge.analyze(PROGRAMS / name, nvcc=nvcc).kernels} == {
            "exact"
        }
