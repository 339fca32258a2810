"""Needs no GPU: the probe assembles, takes what its kernel takes, and comes before the user's code."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from programs import EXPECTED, PROGRAMS, ring, write
from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.verify.probes import footprint_change, loadables, unloadable
from warpgauge.features.verify.trials import trials_for
from warpgauge.gpu.probe import STATE, probe_name, probe_ptx
from warpgauge.model import Launch, Location, Snapshot
from warpgauge.occupancy.calculator import Footprint
from warpgauge.ptx.module import Module
from warpgauge.ptx.parameters import parameter_slots

HERE = Path(__file__).parent
CASES = [(PROGRAMS / case["file"], case["arch"], case["flags"]) for case in EXPECTED if case["kernels"]] + [
    (HERE / "shapes.cu", "sm_75", []),
    (HERE / "shapes.cu", "sm_90", ["-G"]),
    (HERE / "shapes.cu", "sm_90", ["-rdc=true"]),
    (HERE / "shapes.cu", "sm_120", ["-Werror", "all-warnings", "-maxrregcount=32"]),
    (HERE / "cluster_shapes.cu", "sm_90", []),
]


def build_of(path, arch="sm_90", flags=()):
    snapshot = Snapshot(str(path), options={"arch": arch}, flags=tuple(flags))
    return Analyzer().analyze(snapshot, figures_only=True).code_for()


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


def test_only_the_unset_flag_leads_to_the_users_code():
    module = build_of(HERE / "shapes.cu").module
    probes = Module(probe_ptx(module, {entry.name: 32 for entry in module.entries}, linked=False))
    for entry in module.entries:
        prologue, found, rest = probes.functions[entry.name].body.partition(entry.body[1:])
        assert found and not rest
        assert re.search(r"exit;\s*\$warpgauge_never:", prologue)
        assert re.findall(r"bra (\S+);", prologue) == [
            f"$warpgauge_{to}" for to in ("never", "leave", "wait")
        ]
        assert prologue.count(f"[{STATE}]") == 1


def test_a_probe_keeps_registers_that_only_the_bounds_made_ptxas_use(tmp_path):
    build = build_of(write(tmp_path, {"k.cu": ring(cells=8)}))
    (part,) = loadables(build, [replace(build.kernels[0], registers=168)], Job())
    assert part.unprobed == {}


def test_an_sm_holds_eight_blocks_of_a_launch_in_clusters():
    """As an H200 showed."""
    for kernel in build_of(HERE / "cluster_shapes.cu").kernels:
        fit = Footprint.of(kernel).at(32)
        assert (fit.blocks_per_sm, fit.limited_by) == (8, ("clusters",))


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


def test_parameters_lie_where_c_puts_them():
    entry = next(each for each in build_of(HERE / "shapes.cu").module.entries if "small_param" in each.name)
    slots = [(slot.start, len(slot)) for slot in parameter_slots(entry.header)]
    assert slots == [(0, 1), (8, 24), (32, 1), (34, 2), (40, 8)]


def test_trials_are_the_recommended_the_launched_and_the_first_refused(tmp_path):
    (kernel,) = build_of(write(tmp_path, {"k.cu": ring(cells=72)})).kernels
    launch = Launch(kernel.name, kernel.mangled_name, Location("", 1), "sm_90", (8, 8, 1))
    launches = [
        launch,
        replace(launch, block_dim=(None, 1, 1)),
        replace(launch, block_dim=(96, 1, 1), arch="sm_80"),
        replace(launch, dynamic_shared_bytes=100_000),
        replace(launch, dynamic_shared_bytes=60_000, failure="needs an opt-in"),
    ]
    assert [(t.block, t.dynamic_shared_bytes, t.predicted_blocks) for t in trials_for(kernel, launches)] == [
        (64, 0, 12),
        (64, 60_000, 0),
        (64, 100_000, 2),
        (256, 0, 3),
        (800, 0, 0),
    ]
