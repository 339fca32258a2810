import pytest

from warpgauge.gpu.devices import NoGpu
from warpgauge.gpu.readiness import require_driver

pytestmark = pytest.mark.quick


def test_only_a_driver_of_an_older_major_version_is_too_old():
    require_driver((13, 0), (13, 2))
    with pytest.raises(NoGpu, match=r"update the driver, or .* CUDA 12 toolkit"):
        require_driver((12, 9), (13, 0))
