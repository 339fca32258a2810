"""The commands on Python and OpenCL files."""

import os
import shutil
import subprocess

import pytest

from programs import SCALE, plain_nvcc, ring, wheel, write
from python_programs import CASES, EXPECTED, cupy_ring, pycuda_ring

IN_STRINGS = [each for each in EXPECTED["kernels"] if each["compiler"] in ("nvcc", "nvrtc")]
ARCH = "--arch", "sm_90"


@pytest.fixture
def check(run_json, tmp_path):
    return lambda files, *words, **more: run_json("check", write(tmp_path, files), *ARCH, *words, **more)


def findings(answer):
    return [(each["code"], each["line"], each["column"]) for each in answer["diagnostics"]]


@pytest.mark.parametrize("name", sorted({each["file"] for each in IN_STRINGS} | {"blur_cupy.py"}))
def test_the_figures_are_those_that_the_libraries_reported(run_json, tmp_path, name):
    folder = shutil.copytree(CASES, tmp_path / 'é "odd" $folder')
    failing = [each["line"] for each in EXPECTED["failing_launches"] if each["file"] == name]
    answer = run_json("check", folder / name, *ARCH, status=len(failing))
    theirs = (
        "file",
        "name",
        "line",
        "registers",
        "local_bytes",
        "static_shared_bytes",
        "max_threads_per_block",
    )
    ours = "name", "line", "registers", "stack_bytes", "static_shared_bytes", "max_block"
    assert {(os.path.basename(k["path"]), *(k[key] for key in ours)) for k in answer["kernels"]} == {
        tuple(k[key] for key in theirs) for k in IN_STRINGS if name in (k["file"], k.get("loaded_by"))
    }
    assert {each["accuracy"] for each in answer["kernels"]} == {"exact"}
    assert [each["line"] for each in answer["diagnostics"] if each["severity"] == "error"] == failing


def test_the_users_python_is_never_run(check, tmp_path):
    marking = f"open({str(tmp_path / 'ran')!r}, 'w').close()\nCELLS = 8\n"
    assert check({"k.py": cupy_ring(value="from sizes import CELLS"), "sizes.py": marking})["kernels"]
    assert sorted(os.listdir(tmp_path)) == ["k.py", "sizes.py"]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_an_error_has_its_line_and_column_and_costs_no_other_text(check, saved):
    broken = r"""é = cupy.RawKernel("#define A 1\n" "extern \"C\" __global__ void k() { oops; }", "k")"""
    answer = check({"k.py": saved(cupy_ring() + broken)}, status=1)
    assert findings(answer) == [("compile-error", 18, broken.index("oops") + 1)]
    assert [each["line"] for each in answer["kernels"]] == [4]


def test_a_missing_value_gets_one_note_and_assume_supplies_it(check):
    answer = check({"k.py": cupy_ring(value="CELLS = int(input())")})
    [note] = answer["diagnostics"]
    assert (note["code"], note["severity"], note["line"]) == ("unknown-text", "information", 17)
    assert "assume(CELLS = " in note["message"]
    assumed = check({"k.py": cupy_ring(value="CELLS = int(input())  # warpgauge: assume(CELLS = 40)")})
    assert (assumed["diagnostics"], assumed["kernels"][0]["assumed"]) == ([], ["CELLS = 40"])
    assert assumed["kernels"][0]["registers"] == check({"k.py": cupy_ring()})["kernels"][0]["registers"]


def test_kernels_of_one_name_keep_their_own_launches(check):
    text = pycuda_ring(8, "ring(block=(1024, 1, 1))\n") + pycuda_ring(72, "ring(block=(64, 1, 1))\n")
    answer = check({"k.py": text})
    assert [(each["line"], each["block"], each["failure"]) for each in answer["launches"]] == [
        (16, 1024, None),
        (32, 64, None),
    ]


@pytest.mark.parametrize(("opt_in", "status"), [("", 1), ("k.max_dynamic_shared_size_bytes = 65536\n", 0)])
def test_shared_memory_needs_the_librarys_opt_in(check, opt_in, status):
    kernel = 'extern "C" __global__ void k(float* p) { extern __shared__ float s[]; *p = s[threadIdx.x]; }'
    text = f"import cupy\nk = cupy.RawKernel({kernel!r}, 'k')\n{opt_in}k((1,), (32,), (), shared_mem=65536)\n"
    said = str([each["details"] for each in check({"k.py": text}, status=status)["diagnostics"]])
    assert ("max_dynamic_shared_size_bytes = 65536" in said) == bool(status)


PLAIN = 'extern "C" __global__ void k(float* p) { *p = Q; }'


@pytest.mark.parametrize(
    ("call", "header"),
    [
        ("cupy.RawKernel({!r}, 'k')", "cupy/complex.cuh"),
        ("cupy.RawKernel({!r}, 'k', jitify=True)", "type_traits"),
        ("pycuda.compiler.SourceModule({!r})", "pycuda-complex.hpp"),
    ],
)
def test_a_header_that_the_library_would_supply_is_no_error(check, call, header):
    text = "import cupy, pycuda\n" + call.format(f"#define Q 1\n#include <{header}>\n{PLAIN}")
    assert [each["code"] for each in check({"k.py": text}, status=int("cupy" in call))["diagnostics"]] == [
        "not-checked"
    ]


@pytest.mark.parametrize(
    "call",
    [
        "cupy.RawKernel({!r}, 'k', ('-Iinc', '--maxrregcount 32', '-DPAIR=f(1,2)'))",
        "load_inline('m', '', {!r}, extra_cuda_cflags=['-O3 -I inc'], no_implicit_headers=True)",
    ],
)
def test_options_with_spaces_and_paths_from_the_root(check, call):
    text = "import cupy\nfrom torch.utils.cpp_extension import *\n" + call.format(f"#include <q.h>\n{PLAIN}")
    answer = check({"src/k.py": text, "inc/q.h": "#define Q 1\n", "warpgauge.toml": ""})
    assert ([each["accuracy"] for each in answer["kernels"]], answer["diagnostics"]) == (["exact"], [])


def test_a_finding_is_silenced_by_a_python_comment(check):
    launch = "ring(block=(1024, 1, 1))  # warpgauge: ignore[launch-will-fail]\n"
    assert findings(check({"k.py": pycuda_ring(launch=launch)})) == []


def test_an_nvrtc_in_an_untrusted_project_is_not_loaded_and_its_release_is_named(check):
    names = (
        "cupy/__init__.py",
        "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        "nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.12.4",
    )
    files = {"k.py": cupy_ring(), "warpgauge.toml": "", **{f"{SITE}/{each}": "" for each in names}}
    [kernel] = check(files)["kernels"]
    assert (kernel["accuracy"], "NVRTC 12.4" in kernel["caveat"]) == ("approximate", True)


SITE = ".venv/lib/python3.12/site-packages"
BY_STANDARD = """#if __cplusplus >= 201703L
#define N 17
#else
#define N 11
#endif
extern "C" __global__ void k(float* p) { __shared__ volatile char s[N]; s[threadIdx.x] = 1; *p = s[0]; }
"""


def raw_kernel(text, more=""):
    return f"import cupy\ncupy.RawKernel({text!r}, 'k'{more})\n"


def cupy_files(version, cuda=13):
    wheel = f"{SITE}/cupy_cuda{cuda}x-{version}.dist-info/METADATA"
    return {"warpgauge.toml": "", f"{SITE}/cupy/_version.py": f"__version__ = '{version}'\n", wheel: ""}


@pytest.mark.parametrize(
    ("version", "more", "standard", "accuracy"),
    [
        ("13.6.0", "", 11, "exact"),
        ("13.6.0", ", backend='nvcc'", 11, "exact"),
        ("13.6.0", ", ('-std=c++17',)", 17, "exact"),
        ("14.0.1", "", 17, "exact"),
        (None, "", 17, "approximate"),
        (None, ", ('--std=c++11',)", 11, "exact"),
    ],
)
def test_cupys_version_decides_the_standard(check, version, more, standard, accuracy):
    files = {"k.py": raw_kernel(BY_STANDARD, more), **(cupy_files(version) if version else {})}
    [kernel] = check(files)["kernels"]
    assert (kernel["static_shared_bytes"], kernel["accuracy"]) == (standard, accuracy)


@pytest.mark.parametrize(
    ("start", "accuracy"),
    [
        ("#ifdef __cplusplus\n#define Q 1\n#endif\n", "exact"),
        ("#define Q 1\nvoid f() { register int i; }\n", "approximate"),
        ('#include "by_standard.h"\n', "approximate"),
        ("#include <cuda/std/cstdint>\n#define Q 1\n", "approximate"),
    ],
)
def test_without_cupy_what_its_version_decides_is_marked(check, start, accuracy):
    files = {"k.py": raw_kernel(start + PLAIN, ", ('-I.',)"), "by_standard.h": "#define Q __cplusplus\n"}
    assert [each["accuracy"] for each in check(files)["kernels"]] == [accuracy]


@pytest.mark.parametrize(
    ("text", "more", "files", "code"),
    [
        ("constexpr auto q() { return 1; }\n#define Q q()\n", "", cupy_files("13.6.0"), "compile-error"),
        ("#include <cub/of_some_version.cuh>\n", "", {}, "not-checked"),
        ("#define Q std::numeric_limits<float>::max()\n", ", jitify=True", {}, "not-checked"),
        ("texture<float> t;\n#define Q tex1Dfetch(t, 0)\n", "", cupy_files("12.3.0", 11), "not-checked"),
        ("", "", cupy_files("14.0.1", 12), "compile-error"),
        ("#define Q 1\nnamespace open {\n", "", {}, "compile-error"),
    ],
    ids=[
        "too new for CuPy 13",
        "right for some CuPy",
        "Jitify",
        "right for CUDA 11",
        "wrong for any",
        "at the end",
    ],
)
def test_an_error_is_shown_as_one_only_if_cupy_would_give_it(check, text, more, files, code):
    answer = check({"k.py": raw_kernel(text + PLAIN, more), **files}, status=1)
    assert {each["code"] for each in answer["diagnostics"]} == {code}


def test_a_cupy_for_cuda_12_is_marked_without_that_nvrtc(check):
    [kernel] = check({"k.py": cupy_ring(), **cupy_files("14.0.1", 12)})["kernels"]
    assert (kernel["accuracy"], "NVRTC 12" in kernel["caveat"]) == ("approximate", True)


def test_a_commands_flags_for_nvcc_do_not_break_nvrtc(check):
    flags = "-O3", "--extended-lambda", "-ccbin=g++", "-Xcompiler=-fPIC", "-DQ=1"
    assert findings(check({"k.py": raw_kernel(PLAIN)}, "--", *flags)) == []


def test_a_header_that_appears_later_is_found(check):
    files = {"k.py": raw_kernel(f"#include <q.h>\n{PLAIN}", ", ('-I.',)")}
    assert not check(files, status=1)["kernels"]
    assert check({**files, "q.h": "#define Q 1\n"})["kernels"]


def test_a_folder_takes_them_in_unless_told_not_to(run_json, tmp_path):
    files = {
        "a.cu": SCALE,
        "k.py": cupy_ring(),
        "plain.py": "print(",
        "f.cl": (CASES / "filters.cl").read_text(),
    }
    write(tmp_path, files)
    counts = [
        len(run_json("check", ".", *ARCH, *words)["kernels"])
        for words in ([], ["--no-python"], ["--no-opencl"])
    ]
    assert counts == [5, 4, 2]
    write(tmp_path, {"warpgauge.toml": "python = false\n"})
    assert len(run_json("check", ".", *ARCH)["kernels"]) == 4


def test_gates(run, tmp_path):
    path = write(tmp_path, {"k.py": cupy_ring(value="CELLS = 8")})
    for words in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "k"]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True)
    run("baseline", path, "-o", "base.json", *ARCH)
    for cells, status in ((8, 0), (300, 1)):
        path.write_text("\n" + cupy_ring(value=f"CELLS = {cells}"))
        for gate in (["--baseline", "base.json"], ["--against", "HEAD"]):
            assert ("[regression]" in run("check", path, *gate, *ARCH, status=status).stdout) == bool(status)


@pytest.mark.parametrize("text", [cupy_ring(value="CELLS = 72"), pycuda_ring()], ids=["cupy", "pycuda"])
def test_tune_and_sass(run_json, tmp_path, text):
    path = write(tmp_path, {"k.py": text})
    now, *caps = run_json("tune", path, *ARCH)["options"]
    assert caps and all(each["registers"] < now["registers"] for each in caps)
    line = next(number for number, each in enumerate(text.split("\n"), 1) if "fmaf" in each)
    code = run_json("sass", path, *ARCH)["code"]
    assert {(each["path"], each["line"]) for each in code if "FFMA" in each["text"]} == {(str(path), line)}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (cupy_ring(), "CELLS"),
        (f'import cupy\ncupy.RawModule(code="""{wheel()}""")\n', "N"),
        (f'from pycuda.compiler import *\nSourceModule("""{wheel()}""", no_extern_c=True)\n', "N"),
        (pycuda_ring("N").replace('"""\n', '"""\n#define N 8\n', 1), "N"),
    ],
    ids=["python value", "nvrtc template", "nvcc template", "macro"],
)
def test_sweeps(run_json, tmp_path, text, name):
    answer = run_json("sweep", write(tmp_path, {"k.py": text}), *ARCH, "--brief", "--try", f"{name}=24,72")
    plain = [plain_nvcc(write(tmp_path, {"plain.cu": ring(cells=cells)})) for cells in (24, 72)]
    assert [each["registers"] for each in answer["variants"]] == [
        next(iter(each.values()))[0] for each in plain
    ]


def test_unknown_name_expressions_are_named_and_can_be_assumed(run_json, tmp_path):
    source = """import cupy, settings
TYPES = settings.types()
code = "template <class T> __global__ void fill(T* p) { *p = 1; }"
cupy.RawModule(code=code, name_expressions=[f"fill<{each}>" for each in TYPES])
"""
    answer = run_json("check", write(tmp_path, {"k.py": source}))
    [note] = answer["diagnostics"]
    assert (note["code"], note["line"]) == ("unknown-text", 4) and "assume(TYPES = …)" in note["message"]
    assumed = source + '# warpgauge: assume(TYPES = ["int", "float"])\n'
    answer = run_json("check", write(tmp_path, {"k.py": assumed}))
    assert {each["name"] for each in answer["kernels"]} == {"fill<int>", "fill<float>"}
    assert not answer["diagnostics"]


def test_a_package_outside_any_project_imports_its_own_modules(run_json, tmp_path):
    files = {
        "pack/inner/k.py": "import cupy\nfrom pack.code import CODE\ncupy.RawKernel(CODE, 'fill')\n",
        "pack/code.py": "CODE = 'extern \"C\" __global__ void fill(int* p) { *p = 1; }'\n",
    }
    answer = run_json("check", write(tmp_path, files), cwd=tmp_path / "pack/inner")
    assert [each["name"] for each in answer["kernels"]] == ["fill"]


def test_a_missing_header_is_to_be_added_to_the_calls_options(run_json, tmp_path):
    source = "import cupy\ncupy.RawKernel('#include <lost.h>\\n__global__ void k() {}', 'k')\n"
    [error] = run_json("check", write(tmp_path, {"k.py": source}), status=1)["diagnostics"]
    assert "lost.h not found" in error["message"] and "options of the call" in error["message"]


def test_a_default_that_may_be_overridden_is_marked_and_a_placeholder_is_no_error(check):
    setting = "c = dict(n={}); c.update(ask()); CELLS = c['n']"
    [kernel] = check({"k.py": cupy_ring(value=setting.format(40))})["kernels"]
    assert (kernel["accuracy"], kernel["assumed"]) == ("approximate", ["the default of CELLS"])
    [note] = check({"k.py": cupy_ring(value=setting.format(0))})["diagnostics"]
    assert note["code"] == "not-checked" and "greater than zero" in note["message"]


@pytest.mark.parametrize(
    ("value", "body", "code"),
    [
        (16, "p[0] = N", "compile-error"),
        ("", "p[0] = N;", "not-checked"),
        ("", "p[0] = {n};", "not-checked"),
        (16, "p[0] = oops;", "not-checked"),
    ],
)
def test_with_a_default_only_a_syntax_error_that_it_has_no_part_in_is_an_error(check, value, body, code):
    text = f'#define N {{n}}\nextern "C" __global__ void k(float* p) {{{{\n{body}\n}}}}'
    program = f"import cupy\ndef build(n={value!r}):\n    cupy.RawKernel(f'''{text}''', 'k')\n"
    [found] = check({"k.py": program}, status=int(code == "compile-error"))["diagnostics"]
    assert (found["code"], "oops" in found["message"]) == (code, "oops" in body)


@pytest.mark.parametrize(
    ("kernel", "code"), [("self.k", "launch-will-fail"), ("getattr(self, name)", "not-checked")]
)
def test_a_launch_of_a_kernel_that_an_object_holds(check, kernel, code):
    program = (
        f"import cupy\nclass A:\n  def __init__(self): self.k = cupy.RawKernel({PLAIN!r}, 'k', ('-DQ=1',))\n"
    )
    program += f"  def run(self, name): {kernel}((1,), (2048,), (0,))\n"
    assert findings(check({"k.py": program}, status=int(kernel == "self.k"))) == [(code, 4, 24)]


@pytest.mark.parametrize(
    ("start", "header", "accuracy"),
    [
        ("open('q.h', 'w').write('#define Q 2')", "q.h", "approximate"),
        ("open('q.h', 'w').write('#define Q 2')", "outer.h", "approximate"),
        ("import subprocess; subprocess.run('make')", "q.h", "approximate"),
        ("open('log.txt', 'w').write('done')", "q.h", "exact"),
    ],
)
def test_a_header_that_the_script_may_write_is_marked(check, start, header, accuracy):
    program = f"{start}\n" + raw_kernel(f'#include "{header}"\n{PLAIN}', ", ('-I.',)")
    files = {"k.py": program, "q.h": "#define Q 1\n", "outer.h": '#include "q.h"\n'}
    assert [each["accuracy"] for each in check(files)["kernels"]] == [accuracy]


def test_load_inline_is_compiled_for_the_architectures_that_the_script_sets(run_json, tmp_path):
    kernel = '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }'
    text = "import os\nos.environ['TORCH_CUDA_ARCH_LIST'] = '9.0a'\n"
    text += f"load_inline('m', '', {kernel!r}, no_implicit_headers=True)"
    [found] = run_json("check", write(tmp_path, {"k.py": text}))["kernels"]
    assert (found["arch"], found["accuracy"]) == ("sm_90a", "exact")
