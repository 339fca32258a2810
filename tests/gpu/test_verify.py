"""On a real GPU."""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from lsprotocol import types

from programs import EXPECTED, PROGRAMS, SCALE, ring, write
from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.verify.verification import verified, verify
from warpgauge.model import Snapshot
from warpgauge.occupancy.architectures import architecture, architectures
from warpgauge.views.pages.verification import verification_text

HERE = Path(__file__).parent
CASES = [(PROGRAMS / case["file"], case["flags"]) for case in EXPECTED if case["arch"] == "sm_90"] + [
    (HERE / "shapes.cu", []),
    (HERE / "shapes.cu", ["-G"]),
    (HERE / "shapes.cu", ["-rdc=true"]),
    (HERE / "cluster_shapes.cu", []),
]
# It computes for a minute at most, in launches of a tenth of a second, and idles after a line of input.
NEIGHBOUR = """
import select, sys
import pycuda.autoinit, pycuda.driver as cuda
spin = cuda.module_from_file(sys.argv[1]).get_function("spin")
for turn in range(600):
    spin(block=(32, 1, 1))
    cuda.Context.synchronize()
    if turn == 12:
        print("computing", flush=True)
    if select.select([sys.stdin], [], [], 0)[0]:
        break
sys.stdin.read()
"""
SPIN = 'extern "C" __global__ void spin() { for (int i = 0; i < 200; ++i) __nanosleep(500000); }'


def report_of(path, *flags, **options):
    return verified(Analyzer(), Snapshot(str(path), options=options, flags=flags), Job())


def workers_of(editor):
    stats = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if b"warpgauge.gpu.worker.serve" in (folder / "cmdline").read_bytes():
                stats[int(folder.name)] = (folder / "stat").read_text().rpartition(")")[2].split()
        except OSError:
            continue
    return [pid for pid, stat in stats.items() if int(stat[1]) == editor.process.pid]


@pytest.mark.parametrize(("path", "flags"), CASES, ids=[" ".join([p.name, *f]) for p, f in CASES])
def test_every_case_is_verified(gpu, request, path, flags, monkeypatch):
    if "cluster" in path.name:
        request.getfixturevalue("hopper")
    monkeypatch.chdir(PROGRAMS)
    report = report_of(path, *flags, arch=gpu.gpu.arch)
    assert {kernel.verification.status for kernel in report.kernels} == {"verified"}, verification_text(
        report
    )
    for kernel in report.kernels:
        measured = {each.block: each.measured_blocks for each in kernel.verification.launches}
        assert kernel.recommended.block in measured and measured[max(measured)] == 0


def test_the_files_launches_are_measured(gpu, cli):
    done = cli("verify", PROGRAMS / "too_many_registers.cu", "--format", "json")
    (kernel,) = done.json["kernels"]
    measured = {each["block"]: each["measured_blocks"] for each in kernel["launches"]}
    assert (done.returncode, kernel["status"], measured[640], measured[1024]) == (0, "verified", 1, 0)


def test_dynamic_shared_memory_is_refused_without_its_opt_in(gpu):
    measured = {
        each.dynamic_shared_bytes: each.measured_blocks
        for kernel in report_of(PROGRAMS / "shared_opt_in.cu").kernels
        for each in kernel.verification.launches
    }
    assert measured[48 * 1024] == 0
    assert measured[128 * 1024] == (architecture(gpu.gpu.arch).shared_bytes_per_block >= 128 * 1024)


def test_a_wrong_figure_is_a_mismatch(gpu, tmp_path):
    analysis = Analyzer().analyze(Snapshot(str(write(tmp_path, {"k.cu": ring(cells=72)}))))
    (kernel,) = analysis.report.kernels
    wrong = replace(analysis.report, kernels=(replace(kernel, registers=kernel.registers - 1),))
    (finding,) = verify(replace(analysis, report=wrong), Analyzer().verdicts, Job()).diagnostics
    assert (finding.code, finding.severity, finding.location.line) == ("verify-mismatch", "warning", 1)
    assert f"registers is {kernel.registers}, not {kernel.registers - 1}" in finding.text


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_wrong_limit_is_a_mismatch_either_way(gpu, tmp_path, factor):
    """The command runs with a table of architectures that is wrong about this GPU."""
    limits = architectures()[gpu.gpu.arch]
    script = (
        "import dataclasses, sys\n"
        "from warpgauge.cli.main import main\n"
        "from warpgauge.occupancy.architectures import architectures\n"
        f"table, arch = architectures(), {gpu.gpu.arch!r}\n"
        f"table[arch] = dataclasses.replace(table[arch], warps_per_sm={int(limits.warps_per_sm * factor)})\n"
        "sys.exit(main(sys.argv[1:]))\n"
    )
    argv = [sys.executable, "-c", script, "verify", write(tmp_path, {"k.cu": SCALE})]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 1 and f"reached {limits.warps_per_sm // 8} per SM" in done.stdout


def test_what_cannot_be_verified_says_why(gpu, tmp_path):
    other = "sm_80" if gpu.gpu.arch != "sm_80" else "sm_90"
    (kernel,) = report_of(write(tmp_path, {"a.cu": SCALE}), arch=other).kernels
    assert kernel.verification.status == "skipped" and other in kernel.verification.reason
    source = "__device__ int absent();\n__global__ void k(int* p) { *p = absent(); }\n"
    (kernel,) = report_of(write(tmp_path, {"b.cu": source}), "-rdc=true").kernels
    assert kernel.verification.status == "skipped" and "absent" in kernel.verification.reason


def test_the_environment_and_the_setting_choose_the_gpu(gpu, cli, tmp_path):
    file = write(tmp_path, {"k.cu": SCALE})
    assert cli("verify", file, CUDA_VISIBLE_DEVICES=gpu.uuid).returncode == 0
    done = cli("verify", file, "--set", 'gpu="1"', CUDA_VISIBLE_DEVICES=gpu.uuid)
    assert done.returncode == 2 and "number 0" in done.stderr


def test_doctor_launches(gpu, cli):
    parts = {part["name"]: part for part in cli("doctor", "--format", "json").json["parts"]}
    assert gpu.gpu.name in parts["GPU"]["detail"] and parts["trial launch"]["status"] == "ok"


async def test_a_save_brings_the_mark_and_an_edit_takes_only_its_own(gpu, start, tmp_path):
    editor = await start()
    uri = editor.open(file := write(tmp_path, {"k.cu": SCALE + ring()}))

    async def marks():
        return [label.endswith("✓") for _, label in sorted((await editor.settled_hints(uri)).items())]

    assert await marks() == [True, True]
    assert f"verified on {gpu.gpu.name}: measured" in await editor.hover(uri, 1)
    editor.change(uri, SCALE + ring(cells=72))
    assert await marks() == [True, False]
    editor.save(file)
    assert await marks() == [True, True] and editor.codes(uri) == []
    lenses = await editor.client.text_document_code_lens_async(
        types.CodeLensParams(types.TextDocumentIdentifier(uri))
    )
    assert {"warpgauge.verify", "warpgauge.bench"} <= {lens.command.command for lens in lenses}


async def test_with_the_setting_off_only_the_command_verifies(gpu, start, tmp_path):
    editor = await start(verify=False)
    uri = editor.open(write(tmp_path, {"k.cu": SCALE}))
    assert "✓" not in (await editor.settled_hints(uri))[1] and not workers_of(editor)
    assert "1 verified" in (await editor.command("verify", uri=uri))["text"]
    assert "✓" in (await editor.settled_hints(uri))[1]


async def test_the_idle_worker_leaves_the_gpu(gpu, start, tmp_path):
    editor = await start(gpu_idle_s=2)
    assert "✓" in (await editor.settled_hints(editor.open(write(tmp_path, {"k.cu": SCALE}))))[1]
    for _ in range(600):
        time.sleep(0.1 * bool(workers_of(editor)))
    assert not workers_of(editor)


async def test_it_stands_back_while_another_process_computes(gpu, start, tmp_path):
    build = Analyzer().analyze(Snapshot(str(write(tmp_path, {"spin.cu": SPIN})))).code_for()
    cubin = write(
        tmp_path, {"spin.cubin": build.cubin([kernel.mangled_name for kernel in build.kernels], Job())}
    )
    editor = await start()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR, cubin], **pipes) as neighbour:
        assert neighbour.stdout.readline() == b"computing\n"
        uri = editor.open(file := write(tmp_path, {"k.cu": SCALE}))
        assert "✓" not in (await editor.settled_hints(uri))[1]
        assert "another process is computing" in " ".join((await editor.hover(uri, 1)).split())
        assert not workers_of(editor)
        assert "mismatch" not in (await editor.command("verify", uri=uri))["text"]
        neighbour.stdin.write(b"\n")
        neighbour.stdin.flush()
        editor.save(file, ring())
        assert "✓" in (await editor.settled_hints(uri))[1]
