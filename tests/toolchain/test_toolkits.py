"""Other versions of CUDA: their recorded output always, and the real ones under `make test-versions`."""

import re
import subprocess
from pathlib import Path

import pytest

import warpgauge
from editing import reports_of, typing_run
from programs import PROGRAMS, TOOLKITS, figures, plain_nvcc, ring, write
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
        *_, last = reports_of(typing_run(analyzer, snapshot))
        assert figures(last) == plain_nvcc(PROGRAMS / name, arch="sm_80", nvcc=nvcc)
    analyzer.close()
    assert [finding.code for finding in last.diagnostics] == ["launch-will-fail"]
    linked = warpgauge.analyze(PROGRAMS / "rdc/kernel.cu", "sm_90", flags=["-rdc=true"], nvcc=nvcc)
    assert linked.kernels[0].registers > 100
    for name in ("host_error.cu", "missing_header.cu", "parent_child.cu"):
        assert {kernel.accuracy for kernel in warpgauge.analyze(PROGRAMS / name, nvcc=nvcc).kernels} == {
            "exact"
        }


@pytest.mark.parametrize("nvcc", TOOLKITS)
def test_nvrtc_beside_a_real_toolkit(nvcc, tmp_path):
    """The toolkit may have no NVRTC, and then gives only the headers and the ptxas."""
    text = """import cupy
cupy.RawModule(code='''#include <cuda_fp16.h>
__global__ void large(half* p) { __shared__ volatile float s[20000]; s[threadIdx.x] = *p; }''')
cupy.RawModule(code='''__global__ void indexed(int* p) { int seen[32] = {};
    for (int i = 0; i < p[0]; i++) seen[p[i]]++;
    p[0] = seen[p[1]]; }''')
"""
    (tmp_path / "k.py").write_text(text)
    findings = warpgauge.analyze(tmp_path / "k.py", "sm_80", nvcc=nvcc).diagnostics
    said = {each.code: each.text for each in findings}
    assert "80,000 bytes" in said["compile-error"] and "`seen` takes 128 bytes" in said["local-array"]


METRIC = (
    ring("costly", cells=80).replace("__global__", "static __device__")
    + """
__device__ void metric(float* p, int mode) { if (mode) costly(p, mode); else *p = fabsf(*p); }
"""
)
SEARCH = """__device__ void metric(float* p, int mode);
__global__ void {bound} search(float* p, int n) {{ metric(p + threadIdx.x, {mode}); }}
void run(float* p) {{ search<<<64, 1024>>>(p, 1); }}
"""


@pytest.mark.parametrize("nvcc", TOOLKITS)
@pytest.mark.parametrize(
    ("bound", "mode", "codes"),
    [("", "0", []), ("", "n", ["launch-will-fail"]), ("__launch_bounds__(1024)", "n", ["register-spill"])],
)
def test_link_time_optimisation_gives_the_links_figures_or_no_finding(tmp_path, nvcc, bound, mode, codes):
    path = write(tmp_path, {"search.cu": SEARCH.format(bound=bound, mode=mode), "metric.cu": METRIC})
    flags = ["-rdc=true", "-dlto"]
    report = warpgauge.analyze(path, "sm_90", flags=flags, nvcc=nvcc)
    [kernel], found = report.kernels, [each.code for each in report.diagnostics]
    command = [nvcc, "-arch=sm_90", *flags]
    subprocess.run([*command, "-c", "search.cu", "metric.cu"], cwd=tmp_path, check=True)
    link = [*command, "-dlink", "-Xptxas=-v", "search.o", "metric.o"]
    real = subprocess.run(link, cwd=tmp_path, capture_output=True, text=True, check=False)
    if real.returncode:  # as with NVIDIA's wheels, whose nvlink does not find libnvvm
        assert (kernel.accuracy, found) == ("approximate", [])
        assert not any(each.failure for each in report.launches)
    else:
        registers = int(re.findall(r"Used (\d+) registers", real.stderr)[0])
        spills = sum(map(int, re.findall(r"(\d+) bytes spill stores", real.stderr)))
        assert (kernel.accuracy, kernel.registers, kernel.spill_store_bytes) == ("exact", registers, spills)
        assert found == codes


def test_a_bound_that_nvlink_refuses_is_an_error(tmp_path):
    text = SEARCH.format(bound="__launch_bounds__(1024)", mode="n")
    path = write(tmp_path, {"search.cu": text, "metric.cu": METRIC})
    [finding] = warpgauge.analyze(path, "sm_90", flags=["-rdc=true"]).diagnostics
    assert (finding.code, finding.location.line) == ("compile-error", 2)
    assert "its callee metric" in finding.text
