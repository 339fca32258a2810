import pytest

from builds_asked import KERNEL, TORCH_PYTHON, macros, marks
from programs import write
from projects import analyze

OPENING = """\
import os, pathlib, sys, torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension, load
"""
SETUP = f"""{OPENING}
import knobs
from pkg_resources import parse_version
pathlib.Path(__file__).resolve().with_name("version.py").write_text("")
os.environ["NVCC_APPEND_FLAGS"] = "-DAPPENDED"
major, minor = torch.cuda.get_device_capability()
flags = [f"-DGPU={{major}}{{minor}}", f"-DNEW={{torch.__version__ >= '2.9'}}", knobs.FLAG]
modules = [
    CUDAExtension("p.first", ["../../k.cu"], define_macros=[("M", 1)], include_dirs=[os.path.abspath("inc")],
                  extra_compile_args={{"cxx": [], "nvcc": flags}}),
    CUDAExtension("second", ["second.cu", "bind.cpp"]),
]
builder = BuildExtension.with_options(use_ninja=%s)
setup(name="p", ext_modules=modules if torch.cuda.is_available() else [], cmdclass={{"build_ext": builder}})
"""
LOAD = 'load(name="k", sources=["k.cu"], extra_cuda_cflags=[%s])\n'


@pytest.fixture(autouse=True)
def no_environment(monkeypatch):
    for name in ("TORCH_CUDA_ARCH_LIST", "VIRTUAL_ENV", "CONDA_PREFIX", "CC"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def use_torch(monkeypatch):
    return lambda: monkeypatch.setenv("CONDA_PREFIX", str(TORCH_PYTHON.parents[1]))


def own_options(flags):
    return {str(each) for each in flags.options if "/.tools/" not in str(each) and "cuda" not in str(each)}


def setup_py(flags, before=""):
    extension = f'CUDAExtension("k", ["k.cu"], extra_compile_args={{"nvcc": [{flags}]}})'
    call = f'setup(name="p", ext_modules=[{extension}], cmdclass={{"build_ext": BuildExtension}})'
    return f"{OPENING}{before}\n{call}"


@pytest.mark.parametrize("with_ninja", [True, False])
def test_each_extension_gives_its_commands(ask, project, use_torch, with_ninja):
    use_torch()
    files = {"setup.py": SETUP % with_ninja, "knobs.py": "FLAG = '--use_fast_math'", "second.cu": KERNEL}
    flags = ask({f"bindings/torch/{name}": text for name, text in (files | {"bind.cpp": "not C++"}).items()})
    assert flags.built_with == {str(project / "bindings/torch/second.cu"), str(project / "k.cu")}
    assert not (project / "bindings/torch/version.py").exists()
    expected = {
        "-DGPU=90",
        "-DNEW=True",
        "-use_fast_math",
        "-gencode=arch=compute_90,code=sm_90",
        "-DAPPENDED",
    }
    assert {*expected, "-DTORCH_EXTENSION_NAME=first"} <= own_options(flags) and not marks(flags)
    assert "KNOB" in macros(ask({"bindings/torch/knobs.py": "FLAG = '-DKNOB'"}))


@pytest.mark.parametrize(
    "files",
    [
        {
            "b/t/setup.py": SETUP % True,
            "b/t/knobs.py": "FLAG = '-O3'",
            "b/t/second.cu": "",
            "b/t/bind.cpp": "",
        },
        {"run.py": OPENING + LOAD % '"-U__CUDA_NO_HALF_OPERATORS__", "-I inc", "-std=c++17"'},
    ],
    ids=["setup.py", "load"],
)
def test_the_stand_in_for_pytorch_gives_its_flags(ask, project, use_torch, files):
    without = ask(files)
    assert "PyTorch is not installed" in " ".join(without.notes) and not marks(without)
    assert analyze(project / "k.cu").kernels[0].caveat is None
    needing = analyze(project / "k.cu", text="#include <torch/types.h>\n" + KERNEL)
    assert "PyTorch is not installed" in needing.kernels[0].caveat
    assert "Install PyTorch" in needing.diagnostics[0].text
    use_torch()
    real = ask({})
    assert "not installed" not in " ".join(real.notes)
    assert {each for each in own_options(without) if "/inc" not in each} == {
        each for each in own_options(real) if "/inc" not in each
    }


@pytest.mark.parametrize(
    ("flags", "before", "named"),
    [
        ('"-DX"', "import absent_module", ""),
        ('"-DX"', "print(1 if torch.backends.openmp.is_available() else 2)", ""),
        ('"-DX" if torch.backends.mps.is_available() else "-DY"', "", "depend on PyTorch"),
        ("", "open('setup.cfg', 'w').write('[build_ext]\\ndefine=X')", ""),
        (
            '"-DX"',
            "try:\n  import absent\n  os.environ['NVCC_APPEND_FLAGS'] = '-DY'\nexcept ImportError: pass",
            "",
        ),
        ('"-DX"', "import subprocess\nsubprocess.run(['git', 'submodule', 'update'], check=True)", ""),
        ('"-DX"', "if not os.environ.get('WITH_CUDA'): sys.exit(0)", ""),
        ('"-DX"', "if '--cuda_ext' in sys.argv: sys.argv.remove('--cuda_ext')\nelse: sys.exit(0)", ""),
        ('"-DX", f"-DSIZE={absent.size()}"', "import absent", "absent is missing"),
        ('"-DX" if absent.is_fast() else "-DY"', "import absent", "the missing Python module absent"),
        ('"-DX"', "import subprocess\nsubprocess.check_call(['git', 'clone', './none'])", "download"),
    ],
)
def test_what_is_missing_marks_only_if_it_is_used(ask, flags, before, named):
    found = ask({"setup.py": setup_py(flags, before)})
    assert [each[0] for each in macros(found) if "_" not in each] == ["X"]
    assert named in marks(found) and bool(named) == bool(marks(found))


@pytest.mark.parametrize(
    "script",
    [
        OPENING + LOAD % '"-DX"' + "while True: pass\n",
        OPENING + "import absent\nx = torch.ones(3).cuda()\n" + LOAD % '"-DX"',
        OPENING + "def build(verbose=False):\n    return " + LOAD % '"-DX"',
    ],
    ids=["never ends", "needs a GPU first", "in a function"],
)
def test_the_script_that_loads_the_file_is_asked_and_no_other(ask, use_torch, runs, script):
    use_torch()
    others = {
        "a/other.py": OPENING + LOAD.replace("k.cu", "other.cu") % "",
        "b/CMakeLists.txt": "project(b CUDA)",
    }
    flags = ask({"a/run.py": script, "a/k.cu": KERNEL, **others}, "a/k.cu")
    assert "X" in macros(flags) and not marks(flags)
    assert ask({"a/k.cu": KERNEL + "\n"}, "a/k.cu").is_the_builds and len(runs) == 1


@pytest.mark.parametrize("flag", ['f"-DN={x.shape[1]}"', '"-DA" if x.dtype == torch.half else "-DB"'])
def test_flags_that_come_from_tensors_on_a_gpu_are_marked(ask, use_torch, flag):
    use_torch()
    assert "tensors" in marks(ask({"run.py": OPENING + "x = torch.ones(4, 8).cuda()\n" + LOAD % flag}))


def test_the_quick_import_of_pytorch_gives_the_flags_of_the_whole(ask, use_torch):
    use_torch()
    report = "\nos.environ['NVCC_APPEND_FLAGS'] = f'-DWHOLE={\"torch.nn\" in sys.modules}'"
    quick, whole = (ask({"setup.py": setup_py('"-O3"', use + report)}) for use in ("", "torch.ones(1)"))
    assert [macros(each)[-1] for each in (quick, whole)] == ["WHOLE=False", "WHOLE=True"]
    assert quick.options[:-1] == whole.options[:-1]


def test_pytorchs_macros_stay_with_its_own_headers(project, use_torch):
    use_torch()
    source = (
        "#include <cuda_fp16.h>\n#include <fmt/format.h>\n__global__ void k(__half* p) { *p = (__half)1.f; }"
    )
    report = analyze(write(project, {"k.cu": source, "Makefile": "a:\n\tnvcc k.cu\n"}))
    assert report.kernels and not any("__CUDA_NO" in flag for flag in report.compilations[0].flags)
