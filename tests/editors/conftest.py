import pytest

from editors.machine import Machine
from editors.sources import RING


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.write("warpgauge.toml", 'arch = "sm_90"\ngpu = "off"\n')
    machine.write("ring.cu", RING)
    return machine
