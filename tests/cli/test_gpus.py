import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from programs import LARGE_TILE, SCALE, write
from projects import database, gencode
from warpgauge.toolchain.discovery import find_nvcc

OLD_BASELINES = Path(__file__).parents[1] / "data/baselines/cards"
FIVE = ["--arch=T4", "--arch=A100", "--arch=RTX 4090", "--arch=H100", "--arch=RTX 5090"]


def by_card(report, key="status", kernel=None):
    return {each["gpu"]: each[key] for each in report["results"] if kernel in (None, each["kernel"])}


def test_the_common_cards(run, run_json, tmp_path):
    write(tmp_path, {"k.cu": LARGE_TILE})
    report = run_json("gpus", "k.cu")
    assert [card for card, status in by_card(report).items() if status == "ok"] == ["A100", "H100", "B200"]
    assert by_card(report, "occupancy") | {"T4": None, "RTX 4090": None, "H100": 0.125} == by_card(
        report, "occupancy"
    )
    assert (by_card(report, "arch")["H100"], by_card(report, "code")["H100"]) == ("sm_90", "sm_90a")
    assert "tile on RTX 3090, RTX 4090, RTX 5090: line 9: 163840 shared bytes" in run("gpus", "k.cu").stdout
    run("gpus", "k.cu", "--arch=H100", "--arch=T4", status=1)
    run("gpus", "k.cu", "--arch=H100")


def test_a_finding_names_each_architecture_and_no_row_has_room_to_spare(run, run_json, tmp_path):
    write(tmp_path, {"k.cu": LARGE_TILE})
    report = run_json("check", "k.cu", *FIVE, status=1)
    [finding] = report["diagnostics"]
    assert finding["archs"] == ["sm_75", "sm_89", "sm_120"]
    assert all(arch in finding["message"] for arch in finding["archs"])
    assert [kernel["occupancy"] for kernel in report["kernels"]] == [0, 0.125, 0, 0.125, 0]
    assert "≤" not in run("check", "k.cu", *FIVE, status=1).stdout


def test_the_builds_other_targets_get_a_card(run, tmp_path):
    flags = gencode(("80", "sm_80"), ("103", "sm_103"))
    write(tmp_path, {"k.cu": SCALE, "compile_commands.json": database(tmp_path, f"nvcc {flags} -c k.cu")})
    codes = by_card(json.loads(run("gpus", "k.cu", "--format=json").stdout), "code")
    assert {card: code for card, code in codes.items() if code} == {
        "A100": "sm_80",
        "RTX 3090": "sm_80",
        "RTX 4090": "sm_80",
        "B300": "sm_103",
    }


def test_cards_that_fail_in_their_own_ways(run, run_json, tmp_path):
    fence = '__global__ void k(int* p) { asm volatile("tcgen05.fence::before_thread_sync;"); *p = 1; }'
    write(tmp_path, {"k.cu": fence, "broken.cu": "__global__ void k() { nothing; }"})
    report = run_json("gpus", "k.cu", "--arch=H100", "--arch=B200", "--arch=V100", "--arch=T4", status=1)
    assert by_card(report) == {"H100": "no-code", "B200": "ok", "V100": "unknown", "T4": "no-code"}
    assert "tcgen05.fence" in by_card(report, "reason")["T4"]
    both = run("gpus", "k.cu", "broken.cu", "--arch=B200", status=2)
    assert "100%" in both.stdout and "broken.cu does not compile" in both.stderr


def test_two_cards_of_one_architecture_get_their_own_verdicts(run_json, tmp_path):
    launch = "void run(void** a) { cudaLaunchCooperativeKernel((void*)scale, 250, 1024, a); }"
    write(tmp_path, {"k.cu": SCALE + launch})
    report = run_json("gpus", "k.cu", "--arch=H100", "--arch=H20", status=1)
    assert by_card(report) == {"H100": "ok", "H20": "cannot-launch"}


def test_a_wheel_whose_files_have_different_targets(run, run_json, tmp_path):
    write(tmp_path, {"old.cu": SCALE, "new.cu": SCALE.replace("scale", "newer")})
    with zipfile.ZipFile(tmp_path / "é.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("package/__init__.py", "")
        for name, pair in (("old", ("80", "sm_80")), ("new", ("90", "compute_90"))):
            subprocess.run([find_nvcc(), gencode(pair), "-c", f"{name}.cu"], cwd=tmp_path, check=True)
            wheel.write(tmp_path / f"{name}.o", f"../package/{name}.so")
    report = run_json("gpus", "é.whl", *FIVE, status=1)
    assert list(by_card(report, "code", "scale").values()) == [None, "sm_80", "sm_80", None, None]
    assert list(by_card(report, "code", "newer").values()) == [None, None, None, "compute_90", "compute_90"]
    write(tmp_path, {"cut.whl": (tmp_path / "é.whl").read_bytes()[:200]})
    assert "not a wheel" in run("gpus", "cut.whl", status=2).stderr


@pytest.mark.parametrize("linking", [["-shared"], ["-lib"], ["-shared", "-Xfatbin=-compress-all"]])
def test_static_kernels_of_one_name_each_need_their_own_code(run_json, tmp_path, linking):
    kernel = "static __global__ void k(float* p) { p[threadIdx.x] *= 2; }\n"
    for name, pairs in (
        ("a", [("80", "sm_80"), ("90", "compute_90")]),
        ("b", [("75", "sm_75"), ("86", "sm_86")]),
    ):
        write(tmp_path, {f"{name}.cu": kernel + f"void {name}(float* p) {{ k<<<1, 32>>>(p); }}"})
        flags = ["-Xcompiler=-fPIC", *gencode(*pairs).split(), *linking[1:]]
        subprocess.run([find_nvcc(), *flags, "-c", f"{name}.cu"], cwd=tmp_path, check=True)
    subprocess.run([find_nvcc(), linking[0], "a.o", "b.o", "-o", "both"], cwd=tmp_path, check=True)
    report = run_json("gpus", "both", *FIVE, status=1)
    assert list(by_card(report).values()) == ["no-code", "no-code", "ok", "no-code", "no-code"]
    assert by_card(report, "reason")["T4"] == "there is code only for sm_80, compute_90"
    assert by_card(report, "reason")["H100"] == "there is code only for sm_75, sm_86"


@pytest.mark.parametrize(
    ("flag", "folder"),
    [("-I", "lib/include"), ("-isystem", "lib/include"), ("-I", "site-packages/lib/include")],
)
def test_cutlass_is_shown_wherever_it_is_installed(run_json, tmp_path, flag, folder):
    library = "template <int N> " + LARGE_TILE.replace("void run", "template <int N> void run")
    library = library.replace("tile,", "tile<N>,").replace("tile<<<", "tile<N><<<").replace("160 <<", "N <<")
    files = {
        "k.cu": "#include <cutlass/gemm.h>\nvoid go(float* p) {\n    run<160>(p);\n    run<128>(p);\n}",
        f"{folder}/cutlass/gemm.h": library,
        "warpgauge.toml": f'flags = ["{flag}", "{folder}"]',
    }
    write(tmp_path, files)
    report = run_json("check", "k.cu", "--arch=RTX 4090", status=1)
    assert [each["name"] for each in report["kernels"]] == ["tile<128>", "tile<160>"]
    found = [(each["code"], Path(each["path"]).name, each["line"]) for each in report["diagnostics"]]
    assert found == [("launch-will-fail", "k.cu", 3), ("launch-will-fail", "k.cu", 4)]


def test_the_advice_to_opt_in_names_no_shortened_kernel(run_json, tmp_path):
    kernel = "template <class T> " + LARGE_TILE.partition("void run")[0]
    launch = f"struct {'Long' * 20};\nvoid run(float* p) {{ tile<{'Long' * 20}><<<8, 256, 64 << 10>>>(p); }}"
    write(tmp_path, {"k.cu": kernel + launch})
    assert "cudaFuncSetAttribute(kernel, " in str(run_json("check", "k.cu", status=1)["diagnostics"])


def test_a_library_in_python_compiles_for_the_card_without_its_own_features(run_json, tmp_path):
    write(tmp_path, {"k.py": f'from pycuda.compiler import SourceModule\nSourceModule("""{SCALE}""")\n'})
    assert by_card(run_json("gpus", "k.py", "--arch=T4", "--arch=H100"), "code") == {
        "T4": "sm_75",
        "H100": "sm_90",
    }


@pytest.mark.parametrize(("project", "card"), [("built", "RTX 4090"), ("plain", "H100")])
def test_a_released_baseline_of_a_card_still_compares(run, tmp_path, project, card):
    shutil.copytree(OLD_BASELINES / project, tmp_path, dirs_exist_ok=True)
    check = "check", "k.cu", "--arch", card, "--baseline", "version_2.json"
    assert "1 unchanged\nThe baseline has code compiled for" in run(*check).stdout
    text = (tmp_path / "k.cu").read_text()
    write(tmp_path, {"k.cu": text.replace("CELLS 8", "CELLS 80")})
    assert "1 regressed" in run(*check, status=1).stdout
    run("baseline", "k.cu", "--arch", card, "-o", "version_2.json")
    write(tmp_path, {"k.cu": text.replace("CELLS 96", "CELLS 180")})
    assert "1 regressed" in run(*check, status=1).stdout


def test_an_opt_in_breaks_no_budget(run, tmp_path):
    budget = '[[budgets]]\nkernel = "tile"\nmax_shared_bytes = 1024\n'
    write(tmp_path, {"k.cu": LARGE_TILE, "warpgauge.toml": budget})
    assert "[over-budget]" in run("check", "k.cu", status=1).stdout
    write(tmp_path, {"k.cu": LARGE_TILE.replace("256, 160 << 10", "256, n").replace("run(", "run(int n, ")})
    assert "160 KiB (opt-in)" in run("check", "k.cu").stdout


def built(folder, text, *targets):
    commands = (f"nvcc {each} -c k.cu" for each in targets)
    write(folder, {"k.cu": text, "compile_commands.json": database(folder, *commands)})


@pytest.mark.parametrize("cards", [[], ["--arch=A100", "--arch=H100"]])
def test_a_body_that_is_lost_with_its_target(run, tmp_path, cards):
    guard = "#if __CUDA_ARCH__ < 900 || __CUDA_ARCH_FEAT_SM90_ALL"
    text = f"__global__ void k(int* p) {{\n{guard}\n*p = 1;\n#endif\n}}"
    built(tmp_path, text, gencode(("80", "sm_80"), ("90a", "sm_90a")))
    run("baseline", "k.cu", "-o", "b.json", *cards)
    built(tmp_path, text, gencode(("80", "sm_80"), ("90", "sm_90")))
    assert "on sm_90: its body is gone" in run("check", "k.cu", "--baseline=b.json", *cards, status=1).stdout


def test_a_baselines_cards_stay_in_force(run, tmp_path):
    check, both = ("check", "k.cu", "--baseline=b.json"), gencode(("80", "sm_80"), ("90", "sm_90"))
    built(tmp_path, LARGE_TILE.replace("160 <<", "1 <<"), both)
    run("baseline", "k.cu", "-o", "b.json", "--arch=RTX 4090", "--arch=H100")
    assert "Against the baseline: 2 unchanged" in run(*check).stdout
    built(tmp_path, LARGE_TILE.replace("160 <<", "20 <<"), both)
    assert "regressed  k.cu: tile(float*) on sm_89" in run(*check, status=1).stdout
    built(tmp_path, LARGE_TILE.replace("160 <<", "1 <<"), gencode(("90", "sm_90")))
    assert "[no-kernel-image]" in run(*check, status=1).stdout
    assert "no code that RTX 4090 can run" in run("baseline", "k.cu", "-o", "b.json", status=2).stderr


@pytest.mark.parametrize(
    ("commands", "statuses"),
    [
        ([gencode(("80", "sm_80")), gencode(("90a", "sm_90a"))], ["no-code", "ok", "ok"]),
        ([gencode(("80", "sm_80")), gencode(("90a", "sm_90a")) + " -DHOPPER"], ["unknown", "ok", "unknown"]),
        (["-cubin -arch=sm_80"], ["no-code", "ok", "no-code"]),
    ],
)
def test_the_code_of_all_of_a_files_commands(run_json, tmp_path, commands, statuses):
    built(tmp_path, SCALE, *commands)
    report = run_json(
        "gpus", "k.cu", "--arch=T4", "--arch=A100", "--arch=H100", status=int("no-code" in statuses)
    )
    assert list(by_card(report).values()) == statuses


def test_host_code_that_does_not_compile_for_one_card(run_json, tmp_path):
    variable = "#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800\n__device__ int flag;\n#endif\n"
    write(tmp_path, {"k.cu": SCALE + variable + "void set(int v) { cudaMemcpyToSymbol(flag, &v, 4); }"})
    report = run_json("gpus", "k.cu", "--arch=T4", "--arch=A100", status=1)
    assert by_card(report) == {"T4": "no-code", "A100": "ok"}


def test_a_card_that_does_not_compile_ends_no_check(run_json, tmp_path):
    write(tmp_path, {"k.cu": "__global__ void k(int* p) { *p = __reduce_add_sync(~0, *p); }"})
    report = run_json("check", "k.cu", "--arch=T4", "--arch=A100", status=1)
    assert [kernel["arch"] for kernel in report["kernels"]] == ["sm_80"]
    assert [(each["code"], each["archs"]) for each in report["diagnostics"]] == [("compile-error", ["sm_75"])]


def test_a_librarys_launch_fails_on_the_users_line_and_a_dispatch_fails_nowhere(run_json, tmp_path):
    library = "template <int N> " + LARGE_TILE.replace("void run", "template <int N> void run")
    library = library.replace("tile,", "tile<N>,").replace("tile<<<", "tile<N><<<").replace("160 <<", "N <<")
    asking = "int room; cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);"
    calls = f"{asking}\nif (room >= 120 << 10) run<120>(p);\nrun<160>(p);"
    write(tmp_path, {"k.cu": f'#include "lib.cuh"\nvoid go(float* p) {{ {calls} }}', "lib.cuh": library})
    report = run_json("gpus", "k.cu", "--arch=RTX 4090", "--arch=H100", status=1)
    assert by_card(report, "reason", "tile<160>")["RTX 4090"].startswith("line 4: ")
    assert by_card(report, "status", "tile<120>") == {"RTX 4090": "ok", "H100": "ok"}


def test_an_opt_in_without_a_launch_may_be_a_probe(run_json, tmp_path):
    write(tmp_path, {"k.cu": LARGE_TILE.replace("tile<<<8, 256, 160 << 10>>>(p);", "")})
    assert [each["severity"] for each in run_json("check", "k.cu", "--arch=T4")["diagnostics"]] == ["warning"]
