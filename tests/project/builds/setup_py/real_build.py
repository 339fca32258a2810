"""Run by the Python that has PyTorch: prints the nvcc commands of real builds, and compiles nothing.

Its input is a JSON list of [folder, options]. For each it prints a line, of null if the build failed.
"""

import json
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
import traceback
from types import SimpleNamespace

import setuptools  # noqa: F401  (it provides distutils)
import torch
from torch.utils import cpp_extension

commands = []


def record_ninja(folder, *_, **__):
    listed = subprocess.check_output(["ninja", "-t", "commands"], cwd=folder, text=True)
    commands.extend(map(shlex.split, listed.splitlines()))


def pretend(cuda_home, cuda_version):
    """A CUDA build of PyTorch, with one sm_90."""
    from distutils.ccompiler import CCompiler

    torch.version.cuda = cuda_version
    torch.cuda.is_available = lambda: True
    torch.cuda.device_count = lambda: 1
    torch.cuda.get_device_capability = lambda *_: (9, 0)
    torch.cuda.get_device_properties = lambda *_: SimpleNamespace(major=9, minor=0)
    torch.cuda.get_arch_list = lambda: ["sm_75", "sm_90", "sm_120"]
    cpp_extension.CUDA_HOME = cuda_home
    cpp_extension._run_ninja_build = record_ninja
    cpp_extension._check_cuda_version = cpp_extension.verify_ninja_availability = lambda *_: None
    cpp_extension.get_compiler_abi_compatibility_and_version = lambda _: (True, "12.0")
    CCompiler.spawn = CCompiler.call = lambda _, command, **__: commands.append(list(command))
    CCompiler.link_shared_object = lambda *_, **__: None


def build(folder, options):
    os.chdir(folder)
    os.environ.update(each.split("=", 1) for each in options if not each.startswith("-"))
    sys.path.insert(0, folder)
    with tempfile.TemporaryDirectory() as output:
        sys.argv = ["setup.py", "build_ext", "--force", "-b", output, "-t", f"{output}/a/b/c"]
        sys.argv += [each for each in options if each.startswith("-")]
        runpy.run_path(os.path.join(folder, "setup.py"), run_name="__main__")
    return [each for each in commands if each[0].endswith("nvcc") and "-c" in each]


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    os.environ["PATH"] = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    pretend(*sys.argv[1:])
    for job in json.load(sys.stdin):
        if child := os.fork():
            os.waitpid(child, 0)
            continue
        answer = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        try:
            found = build(*job)
        except BaseException:
            traceback.print_exc()
            found = None
        print(json.dumps(found), file=answer, flush=True)
        os._exit(0)
