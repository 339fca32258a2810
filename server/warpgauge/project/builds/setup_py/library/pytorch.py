"""What scripts ask of PyTorch. It is taken to be a CUDA build that sees one GPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from warpgauge.project.builds.setup_py.language.run import Run
from warpgauge.project.builds.setup_py.language.values import Builtin, Instance, Opaque, constant
from warpgauge.project.builds.setup_py.library.system import capability
from warpgauge.project.builds.setup_py.library.versions import TorchVersion
from warpgauge.project.pythons import TORCH_NVCC_MACROS

CPP_EXTENSION = "torch.utils.cpp_extension"
COMMON_FLAGS = f"{CPP_EXTENSION}.COMMON_NVCC_FLAGS"


def cuda_version(run: Run) -> str:
    return run.world.installed.torch_cuda or run.world.machine.cuda_version.rpartition(".")[0]


def include_paths(run: Run, device_type: Any = "cpu", cuda: Any = False) -> list[Any]:
    installed, api = run.world.installed, "torch/csrc/api/include"
    if installed.torch_folder is None:
        found: list[Any] = [AbsentFolder(run.place)]
    elif installed.is_condas:
        tops = f"{installed.prefix}/include", f"{installed.torch_folder}/include"
        return [*tops, *(f"{top}/{api}" for top in tops)]
    else:
        found = [f"{installed.torch_folder}/include", f"{installed.torch_folder}/include/{api}"]
    if cuda or device_type in (True, "cuda"):
        cudnn = run.environment.get("CUDNN_HOME") or run.environment.get("CUDNN_PATH")
        more = [f"{run.world.machine.cuda_home}/include", run.environment.get("CUDA_INC_PATH")]
        found += [each for each in more if each and each != "/usr/include"]
        found += [f"{cudnn}/include"] if isinstance(cudnn, str) else []
    return found


class AbsentFolder(Opaque):
    """A folder of a PyTorch that is not installed."""


def _in_torch(run: Run, tail: str) -> Any:
    folder = run.world.installed.torch_folder
    return folder + tail if folder else Opaque(run.place)


def _capability(run: Run, *_: Any, **__: Any) -> tuple[int, int]:
    return capability(run.world.machine.gpu_arch)


def _properties(run: Run, *_: Any, **__: Any) -> Instance:
    return Instance(dict(zip(("major", "minor"), _capability(run), strict=True)), is_partial=True)


def _parallel_info(run: Run) -> Any:
    folder = run.world.installed.torch_folder
    configs = (run.world.text(f"{top}/include/ATen/Config.h") for top in (folder, run.world.installed.prefix))
    if folder and not any("AT_PARALLEL_OPENMP 1" in (each or "") for each in configs):
        return run.answers.setdefault("parallel_info", Opaque(run.place))
    return "ATen/Parallel:\nATen parallel backend: OpenMP\n"


def common_flags(run: Run) -> Any:
    own = [*(f"-D{name}" for name in TORCH_NVCC_MACROS), "--expt-relaxed-constexpr"]
    return run.externals.setdefault(COMMON_FLAGS, own)


_TRUE = "cuda.is_available cuda._is_compiled backends.cuda.is_built utils.cpp_extension.is_ninja_available"
_FALSE = "backends.mps.is_available backends.mps.is_built xpu.is_available xpu._is_compiled"
_NONE = "version.hip version.xpu utils.cpp_extension.ROCM_HOME utils.cpp_extension.SYCL_HOME"
# What the packages for other accelerators add to PyTorch.
ABSENT = {f"torch.{name}" for kind in ("mlu", "musa", "npu") for name in (kind, f"is_{kind}_available")}
TABLE: dict[str, Any] = {
    **{f"torch.{name}": constant(True) for name in _TRUE.split()},
    **{f"torch.{name}": constant(False) for name in _FALSE.split()},
    **{f"torch.{name}": None for name in _NONE.split()},
    **{f"{CPP_EXTENSION}.IS_{name}": False for name in ("HIP_EXTENSION", "WINDOWS", "MACOS")},
    "torch.__config__.parallel_info": Builtin(_parallel_info),
    "torch.cuda.device_count": constant(1),
    "torch.cuda.current_device": constant(0),
    "torch.cuda.get_device_capability": Builtin(_capability, takes_unknowns=True),
    "torch.cuda.get_device_properties": Builtin(_properties, takes_unknowns=True),
    "torch.compiled_with_cxx11_abi": Builtin(lambda run: run.world.installed.abi != "0"),
    f"{CPP_EXTENSION}.include_paths": Builtin(include_paths),
}
PER_RUN: dict[str, Callable[[Run], Any]] = {
    "torch.__version__": lambda run: TorchVersion(run.world.installed.torch_version),
    "torch.version.__version__": lambda run: run.world.installed.torch_version,
    "torch.version.cuda": cuda_version,
    "torch.__file__": lambda run: _in_torch(run, "/__init__.py"),
    "torch.__path__": lambda run: [_in_torch(run, "")],
    "torch._C._GLIBCXX_USE_CXX11_ABI": lambda run: run.world.installed.abi != "0",
    f"{CPP_EXTENSION}.CUDA_HOME": lambda run: run.world.machine.cuda_home,
    COMMON_FLAGS: common_flags,
}
