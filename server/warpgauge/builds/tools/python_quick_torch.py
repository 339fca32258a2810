"""The installed PyTorch's own build code, without the seconds that importing all of PyTorch takes.

A script that wants any more of it ends the attempt, which `python_probe.py` repeats with the whole.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import types
from collections.abc import Callable
from typing import Any, NoReturn

NEEDS_MORE = 77  # the exit status
_PLAIN_MODULES = """version torch_version _vendor _appdirs utils.cpp_extension utils.file_baton
    utils._cpp_extension_versioner"""


def _give_up(*_: Any) -> NoReturn:
    os._exit(NEEDS_MORE)


class _Guard:
    def find_spec(self, name: str, *_: Any) -> None:
        is_plain = any(f"{name}.".startswith(f"torch.{each}.") for each in _PLAIN_MODULES.split())
        if name.startswith("torch.") and not is_plain:
            _give_up()


def _part(name: str, folders: list[str], **values: Any) -> types.ModuleType:
    def other(attribute: str) -> Any:
        if attribute.startswith("__") and attribute not in ("__version__", "__config__", "__all__"):
            raise AttributeError(attribute)
        if f"{name}.{attribute}".partition(".")[2] in _PLAIN_MODULES.split():
            return importlib.import_module(f"{name}.{attribute}")
        return _give_up()

    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(values, __path__=folders, __getattr__=other)
    return module


def install(gpu_answers: dict[str, Callable[..., Any]]) -> Any:
    """Returns the module that stands for `torch`."""
    spec: Any = importlib.util.find_spec("torch")
    folder = os.path.dirname(spec.origin)
    torch: Any = _part(
        "torch",
        [folder],
        __file__=spec.origin,
        __spec__=spec,
        cuda=_part("torch.cuda", [], **gpu_answers),
        utils=_part("torch.utils", [os.path.join(folder, "utils")]),
        backends=_part("torch.backends", [], mps=_part("torch.backends.mps", [], is_built=bool)),
        xpu=_part("torch.xpu", [], _is_compiled=bool),
        distributed=_part("torch.distributed", [], is_available=lambda: True, is_initialized=bool),
        set_grad_enabled=lambda _: None,
    )
    sys.meta_path.insert(0, _Guard())
    torch.__version__ = torch.torch_version.__version__

    def built_for() -> Any:
        """Its build code asks only whether PyTorch knows this GPU, as since 2.0 it does up to sm_90."""
        is_known = gpu_answers["get_device_capability"]() <= (9, 0) and torch.__version__ >= "2"
        is_own_question = sys._getframe(1).f_globals.get("__name__") == "torch.utils.cpp_extension"
        return gpu_answers["get_arch_list"]() if is_known and is_own_question else _give_up()

    torch.cuda.get_arch_list = built_for
    return torch
