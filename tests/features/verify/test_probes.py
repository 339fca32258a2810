"""Needs no GPU: the probe assembles, and takes what its kernel takes."""

from dataclasses import replace

import pytest

from programs import EXPECTED, GPU_PROGRAMS, PROGRAMS, ring, write
from reports import build_of
from warpgauge.base.jobs import Job
from warpgauge.features.verify.probes import footprint_change, loadables, unloadable
from warpgauge.gpu.probe import STATE, probe_name

CASES = [(PROGRAMS / case["file"], case["arch"], case["flags"]) for case in EXPECTED if case["kernels"]] + [
    (GPU_PROGRAMS / "shapes.cu", "sm_75", []),
    (GPU_PROGRAMS / "shapes.cu", "sm_90", ["-G"]),
    (GPU_PROGRAMS / "shapes.cu", "sm_90", ["-rdc=true"]),
    (GPU_PROGRAMS / "shapes.cu", "sm_120", ["-Werror", "all-warnings", "-maxrregcount=32"]),
    (GPU_PROGRAMS / "cluster_shapes.cu", "sm_90", []),
]


@pytest.mark.parametrize(
    ("path", "arch", "flags"), CASES, ids=[" ".join([p.name, a, *f]) for p, a, f in CASES]
)
def test_the_probe_assembles_and_keeps_its_footprint(path, arch, flags, monkeypatch):
    monkeypatch.chdir(PROGRAMS)
    build = build_of(path, arch, flags)
    parts = loadables(build, build.kernels, Job())
    assert (
        sorted(k.name for part in parts for k in part.kernels) == sorted(k.name for k in build.kernels) != []
    )
    for part in parts:
        assert part.unprobed == {}
        assert STATE.encode() in part.probes and STATE.encode() not in part.real
        for kernel in part.kernels:
            assert probe_name(kernel.mangled_name, build.link is not None).encode() in part.probes


def test_a_probe_keeps_registers_that_only_the_bounds_made_ptxas_use(tmp_path):
    build = build_of(write(tmp_path, {"k.cu": ring(cells=8)}))
    (part,) = loadables(build, [replace(build.kernels[0], registers=168)], Job())
    assert part.unprobed == {}


@pytest.mark.quick
def test_a_probe_of_another_footprint_is_noticed(tmp_path):
    build = build_of(write(tmp_path, {"k.cu": ring(cells=72)}))
    (kernel,), usage = build.kernels, build.entries[0].usage
    assert footprint_change(kernel, replace(usage, registers=kernel.allocated_registers - 7)) is None
    assert "registers" in footprint_change(kernel, replace(usage, registers=kernel.allocated_registers - 8))
    assert "shared" in footprint_change(kernel, replace(usage, static_shared_bytes=4))
    assert "barriers" in footprint_change(kernel, replace(usage, barriers=2))


def test_a_kernel_that_another_file_launches_is_probed(tmp_path):
    files = {
        "k.cu": "__device__ int help();\n__global__ void child(int* p) { *p = help(); }\n",
        "other.cu": "__global__ void child(int*);\n__device__ int help() { return 1; }\n"
        "__global__ void parent(int* p) { child<<<1, 1>>>(p); }\n",
    }
    build = build_of(write(tmp_path, files), flags=["-rdc=true"])
    (part,) = loadables(build, build.kernels, Job())
    assert build.link.partners and part.unprobed == {}


def test_code_with_an_unlinked_callee_is_not_loaded(tmp_path):
    source = "__device__ int absent();\n__global__ void k(int* p) { *p = absent(); }\n"
    build = build_of(write(tmp_path, {"k.cu": source}), flags=["-rdc=true"])
    assert "absent" in unloadable(build, build.kernels[0])
