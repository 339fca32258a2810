import csv
import random
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from programs import GPU_PROGRAMS, TOOLKITS
from reports import build_of
from warpgauge import WarpgaugeError, calculate_occupancy
from warpgauge.model import Bounds
from warpgauge.occupancy.architectures import architecture, architectures
from warpgauge.occupancy.calculator import Footprint

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.quick
def test_every_launch_measured_on_an_h200():
    rows = list(csv.DictReader((DATA / "h200-residency.csv").read_text().splitlines()))
    assert len(rows) == 896
    for row in rows:
        measured, _ = int(row.pop("measured_blocks")), row.pop("launch")
        assert (
            calculate_occupancy("sm_90", **{k: int(v) for k, v in row.items()}).blocks_per_sm == measured
        ), row


@pytest.mark.parametrize("nvcc", TOOLKITS)
def test_agrees_with_the_toolkits_header(tmp_path, nvcc):
    listed = subprocess.run(
        [nvcc, "--list-gpu-code"], capture_output=True, text=True, check=True
    ).stdout.split()
    assert set(listed) <= architectures().keys()
    # Headers from before sm_107 give sm_103 twice its barriers. The newest header counts.
    outdated = () if "sm_107" in listed else ("sm_103", "sm_107")
    program = tmp_path / "reference.o"
    subprocess.run([nvcc, "-c", DATA / "reference_occupancy.cpp", "-o", program], check=True)
    subprocess.run(["g++", program, "-o", tmp_path / "reference"], check=True)
    rng, questions = random.Random(1), []
    for arch in (
        each for each in architectures().values() if each.number >= 30 and each.arch not in outdated
    ):
        for _ in range(2000):
            footprint = Footprint(
                arch,
                rng.randint(1, arch.registers_per_thread),
                rng.choice([0, rng.randint(0, 4096), rng.randint(0, 49152)]),
                rng.randint(0, rng.choice([0, 0, 49152, arch.shared_bytes_per_block + 2000])),
                rng.choice([0, 1, 1, rng.randint(1, 16)]),
                rng.random() < 0.5,
                carveout=rng.choice([None, None, 0, rng.randint(0, 100)]) if arch.number >= 50 else None,
            )
            questions.append((footprint, rng.choice([rng.randint(1, 1056), 32 * rng.randint(1, 12)])))
    lines = [
        f"{a.number // 10} {a.number % 10} {a.warps_per_sm * 32} {a.registers_per_block} "
        f"{a.registers_per_sm} "
        f"{a.shared_bytes_per_sm} {a.shared_bytes_per_block} {a.reserved_shared_bytes} {f.registers} "
        f"{f.static_shared_bytes} {f.dynamic_shared_bytes} {f.barriers} {int(f.opt_in)} {block} "
        f"{-1 if f.carveout is None else f.carveout}"
        for f, block in questions
        for a in [f.arch]
    ]
    output = subprocess.run(
        [tmp_path / "reference"], input="\n".join(lines), capture_output=True, text=True, check=True
    )
    answers = [(q, int(a)) for q, a in zip(questions, output.stdout.split(), strict=True) if int(a) >= 0]
    assert len({footprint.arch for (footprint, _), _ in answers}) >= 20
    wrong = [
        (f.arch.arch, f, block, blocks)
        for (f, block), blocks in answers
        if min(f.limits(block).values()) != blocks
    ]
    assert {each[0] for each in wrong} == set(), wrong[:3]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arch", "registers", "block", "blocks"),
    [
        ("sm_10", 33, 192, 1),
        ("sm_10", 33, 224, 0),
        ("sm_10", 124, 32, 1),
        ("sm_10", 125, 32, 0),
        ("sm_13", 16, 256, 4),
        ("sm_20", 63, 32, 8),
        ("sm_20", 64, 32, 0),
        ("sm_20", 21, 256, 5),
        ("sm_90", 82, 640, 1),
        ("sm_90", 82, 641, 0),
        ("sm_90", 256, 32, 0),
    ],
)
def test_classic_questions(arch, registers, block, blocks):
    assert calculate_occupancy(arch, registers, block).blocks_per_sm == blocks


@pytest.mark.quick
@pytest.mark.parametrize(("arch", "blocks"), [("sm_100", 16), ("sm_103", 8), ("sm_107", 4)])
def test_barriers_as_cuda_13_5_counts_them(arch, blocks):
    assert calculate_occupancy(arch, 16, 32, barriers=4).blocks_per_sm == blocks


@pytest.mark.quick
def test_the_profilers_floor_is_only_for_display():
    assert [calculate_occupancy(arch, 4).allocated_registers for arch in ("sm_20", "sm_30", "sm_90")] == [
        4,
        16,
        16,
    ]


@pytest.mark.quick
@pytest.mark.parametrize(("registers", "block"), [(16, 256), (82, 128), (56, 128), (168, 128), (255, 256)])
def test_recommended_size(registers, block):
    assert calculate_occupancy("sm_90", registers).block == block


@pytest.mark.quick
def test_bounds_limit_the_recommendation():
    footprint = Footprint(architecture("sm_90"), 16)
    assert replace(footprint, bounds=Bounds(max_threads=100)).recommended().block == 64
    assert replace(footprint, bounds=Bounds(max_threads=20)).recommended().block == 20
    assert replace(footprint, bounds=Bounds(required_block=(8, 12, 1))).recommended().block == 96


@pytest.mark.quick
def test_cliffs():
    footprint = Footprint(architecture("sm_90"), 82)
    assert [registers for registers, _ in footprint.register_steps(128)] == [80, 72, 64, 56, 48, 40, 32]
    assert footprint.register_cliff(128)[0] == 97
    most, better = replace(footprint, registers=16, static_shared_bytes=48000).shared_step(256)
    assert (most, better.blocks_per_sm) == (45568, 5)


@pytest.mark.quick
@pytest.mark.parametrize("arguments", [("sm_99", 32), ("sm_90", -1), ("sm_90", 32, 0), ("sm_90", 3.5)])
def test_bad_input(arguments):
    with pytest.raises(WarpgaugeError):
        calculate_occupancy(*arguments)


def test_an_sm_holds_eight_blocks_of_a_launch_in_clusters():
    """As an H200 showed."""
    for kernel in build_of(GPU_PROGRAMS / "cluster_shapes.cu").kernels:
        fit = Footprint.of(kernel).at(32)
        assert (fit.blocks_per_sm, fit.limited_by) == (8, ("clusters",))
