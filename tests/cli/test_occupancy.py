import json

import pytest

from command_line import warpgauge

pytestmark = pytest.mark.quick


def test_occupancy():
    asked = ("occupancy", "--arch", "sm_10", "--registers", 33, "--block")
    assert json.loads(warpgauge(*asked, 192, "--format=json").stdout)["blocks_per_sm"] == 1
    refused = warpgauge(*asked, 224)
    assert (refused.returncode, "8,448" in refused.stdout) == (1, True)
    assert warpgauge(*asked, 0).returncode == 2
