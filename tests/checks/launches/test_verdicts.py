import csv
import re
from pathlib import Path

import pytest

import warpgauge
from programs import NEEDS_OPT_IN, PROGRAMS, write

pytestmark = pytest.mark.quick


def test_clusters_given_at_the_launch_limit_its_occupancy(tmp_path):
    source = """__global__ void k() {}
void run() {
    cudaLaunchAttribute attribute;
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {dim3(8), dim3(32), 0, 0, &attribute, 1};
    cudaLaunchKernelEx(&config, k);
    k<<<8, 32>>>();
}"""
    report = warpgauge.analyze(write(tmp_path, {"k.cu": source}), "sm_90")
    assert [launch.blocks_per_sm for launch in report.launches] == [8, 32]


def test_verdicts_are_those_of_an_h200():
    tests = Path(__file__).parents[2]
    report = warpgauge.analyze(tests / "gpu" / "launches.cu", "sm_90", flags=["-rdc=true"])
    refused = [each for each in report.diagnostics if each.code.startswith("launch-")]
    predicted = {launch.location.line: "cudaSuccess" for launch in report.launches}
    predicted |= {f.location.line: re.search(r"CUDA returns (\w+)", f.text)[1] for f in refused}
    column = "cuda_12_9" if report.compilations[0].compiler < "13" else "cuda_13_0"
    rows = csv.DictReader((tests / "data" / "h200-launch-errors.csv").read_text().splitlines())
    assert predicted == {int(row["line"]): row[column] for row in rows}


def test_a_launch_carries_its_values_occupancy_and_cause():
    wide, narrow = warpgauge.analyze(PROGRAMS / "too_many_registers.cu", "sm_90").launches
    assert (wide.cause, wide.limit, wide.blocks_per_sm, wide.occupancy) == ("registers", 768, 0, None)
    assert (narrow.grid, narrow.block, narrow.dynamic_shared_bytes, narrow.blocks_per_sm) == (16, 640, 0, 1)
    assert (narrow.location.line, narrow.location.column, narrow.location.end_column) == (29, 5, 28)


def test_each_architecture_has_its_own_verdict(tmp_path):
    text = NEEDS_OPT_IN.replace("65536", "120000").replace(
        "{ tiled<<<",
        "{ cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 120000); tiled<<<",
    )
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), ["sm_90", "sm_86"])
    assert [(each.arch, each.blocks_per_sm) for each in report.launches] == [("sm_90", 1), ("sm_86", 0)]
    assert [each.arch for each in report.diagnostics] == ["sm_86"]
