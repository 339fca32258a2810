"""Which code a card runs."""

import subprocess
from dataclasses import replace

import pytest

from programs import SCALE, plain_nvcc, write
from projects import SIZED, analyze, database, gencode
from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.gpu import devices
from warpgauge.model import Gpu
from warpgauge.occupancy.architectures import named_gpu
from warpgauge.occupancy.compatibility import code_run_by
from warpgauge.project.targets import built_by, choose_targets
from warpgauge.toolchain.discovery import find_nvcc, find_toolchain
from warpgauge.toolchain.options import parse

SPECIAL = (
    "defined(__CUDA_ARCH_FAMILY_SPECIFIC__) || defined(__CUDA_ARCH_FEAT_SM90_ALL) || __CUDA_ARCH__ == 800"
)
BY_TARGET = f"#if {SPECIAL}\n#define CELLS 96\n#else\n#define CELLS 8\n#endif\n{SIZED}"
CARDS = ["T4", "A100", "RTX 4090", "Orin", "H100", "B200", "B300", "RTX 5090", "DGX Spark"]


@pytest.fixture
def toolchain():
    return find_toolchain("", Job(), Cache())


def built(folder, flags, source=BY_TARGET):
    return write(folder, {"k.cu": source, "compile_commands.json": database(folder, f"nvcc {flags} -c k.cu")})


@pytest.mark.quick
@pytest.mark.parametrize(
    ("gpu", "held", "code"),
    [
        ("sm_89", "sm_80 sm_86 sm_90", "sm_86"),
        ("sm_80", "sm_86", None),
        ("sm_89", "sm_80 compute_89", "sm_80"),
        ("sm_87", "sm_80", None),
        ("sm_89", "sm_87", None),
        ("sm_87", "sm_80 compute_80", "compute_80"),
        ("sm_100", "sm_90a compute_90a", None),
        ("sm_100", "sm_90a compute_90a compute_90", "compute_90"),
        ("sm_103", "sm_100a", None),
        ("sm_103", "sm_100f sm_100a", "sm_100f"),
        ("sm_100", "sm_100 sm_100a sm_100f", "sm_100a"),
        ("sm_103", "compute_100f", "compute_100f"),
        ("sm_120", "compute_100f sm_100f", None),
        ("sm_121", "sm_120f", "sm_120f"),
        ("sm_120", "sm_121", None),
    ],
)
def test_the_rules(gpu, held, code):
    assert code_run_by(gpu, held.split()) == code


@pytest.mark.parametrize(
    "flags",
    [
        "-arch=sm_80",
        "-arch=sm_90a",
        "-arch=sm_100f",
        gencode(("100f", "sm_100"), ("120f", "compute_120f")),
        gencode(("80", "sm_80"), ("90a", "sm_90a"), ("120a", "sm_120a")),
    ],
)
def test_a_build_and_its_binary_give_each_card_the_same_code(run_json, tmp_path, flags):
    built(tmp_path, flags)
    subprocess.run([find_nvcc(), *flags.split(), "-fatbin", "k.cu"], cwd=tmp_path, check=True)
    keys, cards = ("gpu", "code", "status", "registers", "occupancy"), [f"--arch={card}" for card in CARDS]
    ours, nvccs = (
        [[result[key] for key in keys] for result in run_json("gpus", file, *cards, status=1)["results"]]
        for file in ("k.cu", "k.fatbin")
    )
    assert ours == nvccs and len(ours) == len(CARDS)


@pytest.mark.parametrize(
    ("flags", "asked", "arch", "code"),
    [
        ("-arch=sm_80", "RTX 4090", "sm_89", "sm_80"),
        ("-arch=sm_80", "sm_86", "sm_86", "sm_80"),
        ("-arch=sm_90a", "H100", "sm_90a", "sm_90a"),
        ("-arch=sm_90a", "sm_90", "sm_90", "sm_90a"),
        ("-arch=sm_100f", "B300", "sm_103", "sm_100f"),
        ("-arch=sm_80", "sm_90a", "sm_90a", "sm_90a"),
        (None, "H100", "sm_90", "sm_90a"),
        (None, "sm_90", "sm_90", "sm_90"),
        ("-arch=native", "H100", "sm_90", "sm_90"),
        ("-arch=native", "T4", "sm_75", "sm_75"),
    ],
)
def test_a_card_has_the_figures_of_the_code_that_it_runs(tmp_path, flags, asked, arch, code):
    path = built(tmp_path, flags) if flags else write(tmp_path, {"k.cu": BY_TARGET})
    report = analyze(path, asked)
    [kernel], [(registers, *_)] = report.kernels, plain_nvcc(path, arch=code).values()
    assert (kernel.arch, report.compilations[0].code, kernel.registers) == (arch, code, registers)
    assert kernel.accuracy == "exact" and not report.diagnostics


def test_shared_code_has_each_cards_own_limits(tmp_path):
    report = analyze(built(tmp_path, "-arch=sm_80"), ["A100", "RTX 4090"])
    assert [round(each.recommended.occupancy, 2) for each in report.kernels] == [0.25, 0.33]


def test_an_architecture_and_its_card_are_both_shown(tmp_path):
    report = analyze(write(tmp_path, {"k.cu": BY_TARGET}), ["H100", "sm_90"])
    assert [(each.arch, each.registers > 96) for each in report.kernels] == [
        ("sm_90a", True),
        ("sm_90", False),
    ]


def test_a_card_without_code_gets_an_error_and_ends_nothing(run_json, tmp_path):
    built(tmp_path, gencode(("90a", "sm_90a")), SCALE)
    subprocess.run([find_nvcc(), gencode(("90a", "sm_90a")), "-c", "k.cu"], cwd=tmp_path, check=True)
    for file in ("k.cu", "k.o"):
        report = run_json("check", file, "--arch=T4", "--arch=H100", "--arch=RTX 5090", status=1)
        [finding] = report["diagnostics"]
        assert (finding["code"], sorted(finding["archs"])) == ("no-kernel-image", ["sm_120", "sm_75"])
        assert "RTX 5090" in finding["message"] and "arch=compute_75,code=sm_75" in finding["details"][1]
        assert [kernel["arch"] for kernel in report["kernels"]] == ["sm_90a"]


def test_an_architecture_without_code_has_marked_figures_and_a_warning(tmp_path):
    report = analyze(built(tmp_path, "-arch=sm_90", SCALE), ["sm_80", "sm_90"])
    assert [(each.arch, each.accuracy) for each in report.kernels] == [
        ("sm_80", "approximate"),
        ("sm_90", "exact"),
    ]
    assert [(each.code, each.severity) for each in report.diagnostics] == [("no-kernel-image", "warning")]


def test_a_build_that_asks_for_the_gpu_has_code_for_any(tmp_path):
    query = "$(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d .)"
    makefile = f"k.o: k.cu\n\tnvcc -gencode arch=compute_{query},code=sm_{query} -c k.cu\n"
    report = analyze(write(tmp_path, {"k.cu": SCALE, "Makefile": makefile}), "T4")
    assert [(each.arch, each.accuracy) for each in report.kernels] == [("sm_75", "exact")]
    assert not report.diagnostics


@pytest.mark.quick
def test_hints_show_the_code_that_the_local_gpu_runs(toolchain):
    code = built_by(parse(gencode(("80", "sm_80"), ("90", "sm_90")).split(), "/"), toolchain, "sm_89")
    choice = choose_targets((), replace(code, is_the_builds=True), toolchain, "sm_89")
    assert [(each.name, each.code) for each in choice.targets] == [
        ("sm_89", "sm_80"),
        ("sm_90", "sm_90"),
        ("sm_80", "sm_80"),
    ]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "arch", "gib"),
    [
        ("NVIDIA GH200 480GB", "sm_90", 96),
        ("NVIDIA GH200 144G HBM3e", "sm_90", 144),
        ("NVIDIA GB300-WS", "sm_103", 288),
    ],
)
def test_the_memory_in_a_name(name, arch, gib):
    assert (named_gpu(name).arch, named_gpu(name).memory_gib) == (arch, gib)


@pytest.mark.quick
def test_the_driver_describes_the_local_card(monkeypatch):
    local = Gpu("NVIDIA A100-SXM4-80GB", "sm_80", 100, 79)
    monkeypatch.setattr(devices, "_installed", lambda: (devices.Device(local, "GPU-1"),))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    gpus = devices.gpus_named(["A100", "A100 40GB", "A30", "sm_80"], "auto")
    assert [(each.sm_count, each.memory_gib) for each in gpus] == [(100, 79), (108, 40), (56, 24)]
