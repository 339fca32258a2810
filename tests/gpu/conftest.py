import json
import os
import subprocess
import sys

import pytest

from editor import Editor
from warpgauge.gpu.client import WORKER
from warpgauge.gpu.devices import NoGpu
from warpgauge.gpu.readiness import usable_device


@pytest.fixture
def gpu():
    """The real one, with no worker of this process on it before or after."""
    try:
        device = usable_device("auto")
    except NoGpu as reason:
        (pytest.fail if os.environ.get("WARPGAUGE_REQUIRE_GPU") else pytest.skip)(f"needs a GPU: {reason}")
    if os.environ.get("PYTEST_XDIST_WORKER"):
        pytest.skip("needs the GPU to itself: run make test-gpu")
    yield device
    WORKER.close()


@pytest.fixture
def hopper(gpu):
    if int(gpu.gpu.arch.removeprefix("sm_")) < 90:
        pytest.skip("clusters need sm_90 or later")
    return gpu


@pytest.fixture
def cli():
    """Runs the command. With `--format json`, the result also has `json`."""

    def run(*words, **env):
        argv = [sys.executable, "-m", "warpgauge", *map(str, words)]
        done = subprocess.run(argv, capture_output=True, text=True, env=os.environ | env, timeout=600)
        done.json = json.loads(done.stdout) if "json" in words and done.stdout else None
        return done

    return run


@pytest.fixture
async def start(tmp_path):
    editors = []

    async def start_one(env=None, **options):
        editors.append(
            await Editor.start(tmp_path, {"changes": False, **options}, env, experimental={"pages": True})
        )
        return editors[-1]

    yield start_one
    for each in editors:
        await each.stop()
