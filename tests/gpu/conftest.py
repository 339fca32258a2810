import os

import pytest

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
def start(start):
    """The server's options are given as keywords, and the editor shows pages."""
    return lambda **options: start(options={"changes": False, **options}, experimental={"pages": True})
