"""What is compiled in place of a header that is missing."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

# What the header of a host library brings along that device code may use.
_STUB_INCLUDES = {
    r"cublas|cusparse|cusolver|cufft|cutensor": (
        "cuComplex.h",
        "library_types.h",
        "cuda_fp16.h",
        "cuda_bf16.h",
    ),
    r"cudnn|nccl": ("stdint.h", "cuda_fp16.h", "cuda_bf16.h"),
}
_MOST_STUBS = 24
_CUFFT_TYPES = (
    "typedef float cufftReal; typedef double cufftDoubleReal;\n"
    "typedef cuComplex cufftComplex; typedef cuDoubleComplex cufftDoubleComplex;\n"
)


def stub(header: str) -> str:
    brought = [name for start, names in _STUB_INCLUDES.items() if re.match(start, header) for name in names]
    return "".join(f"#include <{name}>\n" for name in brought) + _CUFFT_TYPES * header.startswith("cufft")


def can_be_left_out(header: str, left_out: Collection[str]) -> bool:
    """Its stub must lie inside the folder of stubs."""
    is_inside_folder = not os.path.isabs(header) and ".." not in header.split("/")
    return is_inside_folder and header not in left_out and len(left_out) < _MOST_STUBS
