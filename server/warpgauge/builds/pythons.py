"""Where a project's Python packages may be installed."""

from __future__ import annotations

import os
import sys

# A glob, below a prefix.
PACKAGE_FOLDERS = "lib/python3*/*-packages"
# What torch.utils.cpp_extension defines in every nvcc command.
TORCH_NVCC_MACROS = tuple(
    f"__CUDA_NO_{name}__"
    for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
)


def python_prefixes(root: str) -> list[str]:
    """The active environment, the project's, those on PATH, then warpgauge's. They need not exist."""
    active = [os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    on_path = [os.path.dirname(each) for each in os.get_exec_path() if os.path.exists(f"{each}/python3")]
    own = [os.path.join(root, name) for name in (".venv", "venv", "env")]
    return list(dict.fromkeys(filter(None, [*active, *own, *on_path, sys.prefix, sys.base_prefix])))
