import pytest

from builds_asked import KERNEL, TORCH_PYTHON, flags_of, words_of

SETUP = """\
import os, pathlib, torch, knobs
from pkg_resources import parse_version
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

pathlib.Path(__file__).resolve().with_name("version.py").write_text("")
os.environ["NVCC_APPEND_FLAGS"] = "-DAPPENDED"
major, minor = torch.cuda.get_device_capability()
flags = [f"-DGPU={major}{minor}", "-DSIZE=" + os.environ["SIZE"], knobs.FLAG]
modules = [
    CUDAExtension("first", ["../../k.cu"], extra_compile_args={"cxx": [], "nvcc": flags}),
    CUDAExtension("second", ["second.cu", "bind.cpp"]),
]
builder = BuildExtension.with_options(use_ninja=%s)
setup(name="p", ext_modules=modules if torch.cuda.is_available() else [], cmdclass={"build_ext": builder})
"""


@pytest.mark.parametrize("with_ninja", [True, False])
def test_each_extension_gives_its_commands(ask, project, with_ninja, monkeypatch):
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    files = {"setup.py": SETUP % with_ninja, "knobs.py": "FLAG = '--use_fast_math'", "second.cu": KERNEL}
    files = {f"bindings/torch/{name}": text for name, text in (files | {"bind.cpp": "not C++"}).items()}
    attempt = ask(files, "SIZE=7", path="k.cu", python=str(TORCH_PYTHON))
    folder = project / "bindings/torch"
    assert attempt.failure is None, attempt.complaints
    assert attempt.files == (str(folder / "second.cu"), str(project / "k.cu"))
    assert not (folder / "version.py").exists()
    expected = {"-DGPU=90", "-DSIZE=7", "-use_fast_math", "-gencode=arch=compute_90,code=sm_90"}
    assert {*expected, "-DAPPENDED", "-DTORCH_EXTENSION_NAME=first"} <= set(words_of(project / "k.cu"))
    assert not flags_of(project / "k.cu").caveats
    (folder / "knobs.py").write_text("FLAG = '-G'")
    assert [caveat.subject for caveat in flags_of(project / "k.cu").caveats] == ["bindings/torch/knobs.py"]
