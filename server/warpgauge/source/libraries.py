"""Which library a header belongs to, by its name."""

from __future__ import annotations

import re

TORCH_HEADER = r"^(?:torch|ATen|c10|caffe2|THC|pybind11)/"
_HOST_LIBRARY = re.compile(
    r"(?:cublas|cusparse|cusolver|cufft|cudnn|cutensor|nccl|npp|nvjpeg|nvml|nvrtc|nvtx|nvToolsExt|cudla|nvsci|mpi\.h"
    r"|omp\.h|Python\.h|cuda_profiler_api|curand\.h|opencv|GL|EGL|vulkan|X11|SDL|FreeImage|gtest|hdf5|png\.h"
    # A PyTorch for the CPU lacks this one, which only says whether its CUDA library is a shared one.
    r"|c10/cuda/impl/cuda_cmake_macros\.h)"
)
_KERNEL_LIBRARY = re.compile(r"/include/(?:cutlass|cute|flashinfer)/")
_OF_NVIDIA = (
    "cuBLAS cuSPARSE cuSOLVER cuFFT cuRAND cuDNN cuTENSOR cuFile NCCL NPP nvJPEG NVML NVRTC NVTX".split()
)


def is_host_library(header: str) -> bool:
    """Whether the header is of a host library that is known not to affect device code."""
    return bool(_HOST_LIBRARY.match(header))


def is_of_kernel_library(path: str) -> bool:
    """The user's code chooses all that shapes these kernels, so they are shown even from a system folder."""
    return bool(_KERNEL_LIBRARY.search(path))


def toolkit_library(header: str) -> str | None:
    """The name of NVIDIA's library, which a small toolkit lacks."""
    is_frontend = "frontend" in header  # cuDNN's is a repository of its own
    return next((name for name in _OF_NVIDIA if header.startswith(name.lower()) and not is_frontend), None)
