from dataclasses import replace

import pytest

from programs import ring, write
from reports import build_of
from warpgauge.features.verify.trials import trials_for
from warpgauge.model import Launch, Location

pytestmark = pytest.mark.quick


def test_trials_are_the_recommended_the_launched_and_the_first_refused(tmp_path):
    (kernel,) = build_of(write(tmp_path, {"k.cu": ring(cells=72)})).kernels
    launch = Launch(kernel.name, kernel.mangled_name, Location("", 1), "sm_90", (8, 8, 1))
    launches = [
        launch,
        replace(launch, block_dim=(None, 1, 1)),
        replace(launch, block_dim=(96, 1, 1), arch="sm_80"),
        replace(launch, dynamic_shared_bytes=100_000),
        replace(launch, dynamic_shared_bytes=60_000, failure="needs an opt-in"),
    ]
    assert [(t.block, t.dynamic_shared_bytes, t.predicted_blocks) for t in trials_for(kernel, launches)] == [
        (64, 0, 12),
        (64, 60_000, 0),
        (64, 100_000, 2),
        (256, 0, 3),
        (800, 0, 0),
    ]
