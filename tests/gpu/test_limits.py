import subprocess

import pytest

from recorded_limits import CASES, FLAGS, PROGRAM, predicted_rows
from warpgauge.occupancy.architectures import named_gpu
from warpgauge.toolchain.discovery import find_nvcc


def test_each_bad_launch_fails_as_predicted_and_its_twin_works(hopper, tmp_path):
    known = named_gpu(hopper.gpu.name)
    if not known or (known.arch, known.sm_count) != ("sm_90", 132):
        pytest.skip("the program's grids are sized for 132 SMs of sm_90")
    binary, linking = tmp_path / "limits", ["-Xlinker", "-export-dynamic", "-lcuda"]
    subprocess.run([find_nvcc(), "-arch=sm_90", *FLAGS, PROGRAM, *linking, "-o", binary], check=True)
    returned = [subprocess.check_output([binary, name], text=True, timeout=60).strip() for name in CASES]
    assert predicted_rows(hopper.gpu.name) == returned
