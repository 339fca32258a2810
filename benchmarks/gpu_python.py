"""Compares the figures of Python files with what the real libraries load. Needs a GPU and those libraries.

Usage: gpu_python.py PYCUDA LIGER_KERNEL, both checkouts. CuPy's kernels are those of the installed `cupyx`.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# Each gets a file and the names of its kernels, and prints `figures NAME REGISTERS LOCAL SHARED`.
PYCUDA = """
import runpy, sys, pycuda.autoinit, pycuda.driver as driver, pycuda.compiler as compiler
def report(module, bind=compiler.CudaModule._bind_module):
    bind(module)
    for name in sys.argv_names:
        try: f = module.get_function(name)
        except driver.Error: continue
        print("\\nfigures", name, f.num_regs, f.local_size_bytes, f.shared_size_bytes, flush=True)
compiler.CudaModule._bind_module = report
for launch in ("__call__", "prepared_call", "prepared_async_call", "prepared_timed_call"):
    setattr(driver.Function, launch, lambda *_, **__: None)
sys.argv, sys.argv_names = sys.argv[1:2], sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
CUPY = """
import importlib, sys, cupy
from cupy.cuda import driver
cupy.zeros(1)
path = sys.argv[1]
for each in vars(importlib.import_module(path[path.rindex("cupyx/"):-3].replace("/", "."))).values():
    if isinstance(each, (cupy.RawKernel, cupy.RawModule)):
        module = each.module if isinstance(each, cupy.RawModule) else each.kernel.module
        for name in sys.argv[2:]:
            try: f = module.get_function(name)
            except driver.CUDADriverError: continue
            print("figures", name, *(driver.funcGetAttribute(n, f.ptr) for n in (4, 3, 1)))
"""
TRITON = """
import sys, torch, triton
from liger_kernel.ops import dyt, geglu, layer_norm, rms_norm, softmax, swiglu
for dtype in (torch.float32, torch.bfloat16):
    for width in (100, 1024, 8192, 32768):
        shapes = (64, width), width, 1
        x, w, one = (torch.rand(each, dtype=dtype, device="cuda").requires_grad_() for each in shapes)
        for y in (
            dyt.LigerDyTFunction.apply(x, one, w, w),
            geglu.LigerGELUMulFunction.apply(x * 1, x * 2),
            layer_norm.LigerLayerNormFunction.apply(x, w, w, 1e-5),
            rms_norm.LigerRMSNormFunction.apply(x, w, 1e-5),
            softmax.LigerSoftmaxFunction.apply(x),
            swiglu.LigerSiLUMulFunction.apply(x * 1, x * 2),
        ):
            y.backward(torch.ones_like(y))
for module in (dyt, geglu, layer_norm, rms_norm, softmax, swiglu):
    for each in vars(module).values():
        while isinstance(each, triton.runtime.KernelInterface) and not hasattr(each, "device_caches"):
            each = each.fn
        if isinstance(each, triton.JITFunction) and each.__module__ == module.__name__:
            for k in each.device_caches[0][0].values():
                print(module.__file__, k.name, k.n_regs, k.n_spills, k.metadata.shared, k.metadata.num_warps)
"""


def python(*words: object, seconds: int = 40) -> str:
    command = ["timeout", str(seconds), sys.executable, *map(str, words)]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode and done.stderr:
        print("   ", done.stderr.splitlines()[-1][:150])
    return done.stdout


def kernels_of(path: object) -> list[dict[str, Any]]:
    return list(
        json.loads(python("-m", "warpgauge", "check", path, "--format=json") or "{}").get("kernels", [])
    )


def compare_file(path: Path, script: str) -> list[bool]:
    kernels = kernels_of(path)
    said = python("-c", script, path, *{each["mangled_name"] for each in kernels}) if kernels else ""
    real = [line.split()[1:] for line in said.splitlines() if line.startswith("figures ")]
    keys = ("mangled_name", "registers", "stack_bytes", "static_shared_bytes")
    ours = [[str(each[key]) for key in keys] for each in kernels]
    loaded = [each for each in ours if each[0] in {name for name, *_ in real}]
    for each in loaded:
        if each not in real:
            print(f"{path.name}: {each}, not", [other[1:] for other in real if other[0] == each[0]])
    print(f"{path.name}: {len(loaded)} of {len(kernels)} kernels were loaded", flush=True)
    return [each in real for each in loaded]


def compare_strings(library: str, paths: Iterable[Path], marks: tuple[str, ...], script: str) -> None:
    chosen = [path for path in sorted(paths) if any(each in path.read_text() for each in marks)]
    with ThreadPoolExecutor(8) as pool:
        files = [each for each in pool.map(lambda path: compare_file(path, script), chosen) if each]
    print(f"{library}: {sum(map(sum, files))} of {sum(map(len, files))} equal, in {len(files)} files")


def compare_triton(liger: Path) -> None:
    os.environ["PYTHONPATH"] = f"{liger / 'src'}:{os.environ.get('PYTHONPATH', '')}"
    real = [line.split() for line in python("-c", TRITON, seconds=200).splitlines()]
    ours = [
        [path, k["name"], k["registers"], k["stack_bytes"] // 4, k["dynamic_shared_bytes"], k["num_warps"]]
        for path in {each[0] for each in real}
        for k in kernels_of(path)
        if not k["stale"]
    ]
    shown = [list(map(str, each)) for each in ours]
    print(*(f"not shown: {each}" for each in real if each not in shown), sep="\n")
    print(f"Triton: {sum(each in shown for each in real)} of {len(real)} equal; {len(shown)} are shown")


def main() -> None:
    pycuda, liger = (Path(each).resolve() for each in sys.argv[1:])
    cupyx = find_spec("cupyx")
    assert cupyx and cupyx.origin
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        compare_triton(liger)
    compare_strings("PyCUDA", (pycuda / "examples").rglob("*.py"), ("SourceModule(",), PYCUDA)
    compare_strings("CuPy", Path(cupyx.origin).parent.rglob("*.py"), ("RawKernel(", "RawModule("), CUPY)


if __name__ == "__main__":
    main()
