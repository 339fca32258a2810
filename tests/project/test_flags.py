import shutil

import pytest

from programs import PROGRAMS, SCALE, figures, plain_nvcc, write
from projects import SIZED, analyze, configured, database


def test_a_cmake_project_and_its_header(tmp_path):
    root = configured("cmake_project", tmp_path, "-DCMAKE_CUDA_ARCHITECTURES=80;90a-real")
    for file in ("src/filter.cu", "include/ring_filter.cuh"):
        report = analyze(root / file)
        assert [(c.arch, c.flags_from) for c in report.compilations] == [
            ("sm_90a", "compile_commands.json"),
            ("sm_80", "compile_commands.json"),
        ]
        first = report.kernels[0]
        assert (first.path, first.line, first.registers) == (str(root / "include/ring_filter.cuh"), 8, 88)
        assert first.accuracy == "exact"


def test_an_unconfigured_project_is_read_or_else_marked(tmp_path):
    shutil.copytree(PROGRAMS / "cmake_project", tmp_path, dirs_exist_ok=True)
    [kernel] = analyze(tmp_path / "src/filter.cu").kernels
    assert (kernel.registers, kernel.accuracy) == (88, "exact")
    (tmp_path / "warpgauge.toml").write_text("build_scripts = false")
    [kernel] = analyze(tmp_path / "src/filter.cu").kernels
    assert (kernel.registers, kernel.accuracy) == (16, "approximate")
    assert "CMakeLists.txt" in kernel.caveat


@pytest.mark.parametrize(
    "command",
    [
        "ccache nvcc -forward-unknown-to-host-compiler --options-file flags.rsp -Werror all-warnings -fPIC "
        '"--generate-code=arch=compute_86,code=[compute_86,sm_86]" -MD -MT k.o -MF k.d -x cu -c k.cu -o k.o',
        [
            "nvcc",
            "-gencode",
            "arch=compute_86,code=sm_86",
            "-D",
            "CELLS=72",
            "-Xcompiler=-Wall,-O2",
            "-c",
            "k.cu",
        ],
        "nvcc --Wno-deprecated-gpu-targets -arch compute_86 -code sm_86 "
        "-Xcompiler '-DCELLS=72 -fPIC' -t0 -c k.cu",
    ],
)
def test_forms_of_a_command(tmp_path, command):
    files = {
        "k.cu": SIZED,
        "flags.rsp": '-DCELLS=72 -isystem="."',
        "compile_commands.json": database(tmp_path, command),
    }
    report = analyze(path := write(tmp_path, files))
    assert (report.arch, report.compilations[0].dropped_flags) == ("sm_86", ())
    assert figures(report) == plain_nvcc(path, "-DCELLS=72", arch="sm_86")


def test_the_optimised_configuration_wins(tmp_path):
    commands = database(tmp_path, "nvcc -arch=sm_90 -G -g -c k.cu", "nvcc -arch=sm_90 -O3 -DNDEBUG -c k.cu")
    [compilation] = analyze(
        write(tmp_path, {"k.cu": SCALE, "build/compile_commands.json": commands})
    ).compilations
    assert not compilation.debug
    assert "2 configurations" in " ".join(compilation.notes)


def test_a_file_that_is_not_listed_borrows_flags(tmp_path):
    commands = database(tmp_path, "nvcc -arch=sm_90 -DCELLS=72 -c k.cu")
    report = analyze(write(tmp_path, {"new.cu": SIZED, "compile_commands.json": commands}))
    assert report.kernels[0].registers == 80
    assert "those of k.cu" in " ".join(report.compilations[0].notes)


def test_clangs_entries(tmp_path):
    commands = database(
        tmp_path, "clang++ -x cuda --cuda-gpu-arch=sm_90 -DCELLS=72 -fcolor-diagnostics -c k.cu"
    )
    [kernel] = analyze(write(tmp_path, {"k.cu": SIZED, "compile_commands.json": commands})).kernels
    assert (kernel.registers, kernel.accuracy) == (80, "approximate")
    assert "nvcc made" in kernel.caveat


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("warpgauge.toml", '# café\nflags = ["-Iinc", "-DCELLS=72"]\n'),
        ("compile_flags.txt", "-xcuda\n-I\ninc\n-DCELLS=72\n"),
        (
            ".clangd",
            "CompileFlags:\n  Add: [-Iinc, -DCELLS=72]\n"
            "---\nIf:\n  PathMatch: x.*\nCompileFlags:\n  Add: -G\n",
        ),
        (
            "compile_commands.json",
            '[\n{"directory": ".", "file": "src/k.cu", "command": "nvcc -Iinc -DCELLS=72"}]',
        ),
    ],
)
def test_files_of_flags_as_people_save_them(tmp_path, name, text):
    files = {
        "src/k.cu": '#include "a.h"\n' + SIZED,
        "inc/a.h": "",
        name: "\ufeff" + text.replace("\n", "\r\n"),
    }
    report = analyze(write(tmp_path / "my prój, $x", files), "sm_90")
    assert (report.compilations[0].flags_from, report.kernels[0].registers, report.diagnostics) == (
        name,
        80,
        (),
    )


@pytest.mark.quick
def test_the_nearest_include_folder_is_found(tmp_path):
    files = {
        "app/src/k.cu": "#include <lib/size.h>\n" + SIZED,
        "app/include/lib/size.h": '#include "deeper.h"\n',
        "common/deeper.h": "#define CELLS 72\n",
        "other/include/lib/size.h": "#define CELLS 8\n",
        ".git/HEAD": "",
    }
    report = analyze(write(tmp_path, files))
    assert (report.compilations[0].flags_from, report.kernels[0].registers) == ("guessed", 80)


def test_headers_of_the_active_python_environment(tmp_path, monkeypatch):
    torch = "lib/python3.12/site-packages/torch/include"
    header = "#ifdef __CUDA_NO_HALF_OPERATORS__\n#define CELLS 72\n#endif\n"
    write(
        tmp_path / "env",
        {f"{torch}/torch/csrc/api/include/torch/all.h": header, f"{torch}/torch/extension.h": ""},
    )
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    report = analyze(write(tmp_path / "project", {"k.cu": "#include <torch/all.h>\n" + SIZED}))
    assert (report.kernels[0].registers, report.diagnostics) == (80, ())


def test_condas_pytorch_and_its_python_header(tmp_path, monkeypatch):
    files = {
        "include/torch/extension.h": "#include <Python.h>\n",
        "include/python3.12/Python.h": "#define CELLS 72",
    }
    write(tmp_path / "env", files)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "env"))
    report = analyze(write(tmp_path / "project", {"k.cu": "#include <torch/extension.h>\n" + SIZED}))
    assert (report.kernels[0].registers, report.diagnostics) == (80, ())


def test_a_linked_file_finds_the_headers_beside_the_link(tmp_path):
    files = {"real/k.cu": '#include "size.h"\n' + SIZED, "real/size.h": "#define CELLS 8\n"}
    real = write(tmp_path, {**files, "app/size.h": "#define CELLS 72\n"})
    (link := tmp_path / "app/k.cu").symlink_to(real)
    report = analyze(link, "sm_90")
    assert (figures(report), report.path) == (plain_nvcc(link), str(link))
    assert figures(analyze(link, "sm_90", text=files["real/k.cu"])) == figures(report)


def test_flags_for_a_tool_go_before_nvccs_own(tmp_path):
    files = {
        "k.cu": "#include <size.h>\n" + SIZED,
        "a/size.h": "#define CELLS 8\n",
        "b/size.h": "#define CELLS 72\n",
    }
    flags = [f"-I{tmp_path}/a", f"-Xcompiler=-I{tmp_path}/b", "-maxrregcount=48", "-Xptxas=-maxrregcount=32"]
    report = analyze(path := write(tmp_path, files), "sm_90", flags=flags)
    assert figures(report) == plain_nvcc(path, *flags)
    assert report.kernels[0].registers == report.compilations[0].register_cap == 48
