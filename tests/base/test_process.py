import os

import pytest

from programs import write
from warpgauge.base.jobs import Job
from warpgauge.base.process import run
from warpgauge.toolchain.discovery import find_nvcc

pytestmark = pytest.mark.quick


def test_libraries_in_the_current_folder_are_not_loaded(tmp_path, monkeypatch):
    write(tmp_path, {"libc.so.6": "not a library, and fatal to any program that picks it up"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", "/usr/local/cuda/lib64:")
    answer = run([find_nvcc(), "--dryrun", "-E", "-x", "cu", os.devnull], Job())
    assert (answer.status, "libc.so.6" in answer.stderr) == (0, False)
