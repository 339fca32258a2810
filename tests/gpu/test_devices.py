"""Needs no GPU: which one is chosen."""

import pynvml
import pytest

from warpgauge.gpu import devices
from warpgauge.gpu.devices import Device, NoGpu, device_number, visible
from warpgauge.model import Gpu

pytestmark = pytest.mark.quick


ON_THE_BUS = [
    Device(Gpu("a", "sm_75", 40), "GPU-aa11", speed=1),
    Device(Gpu("b", "sm_90", 132), "GPU-bb22", speed=9),
    Device(Gpu("c", "sm_86", 84), "GPU-bb33", speed=5),
]


@pytest.mark.parametrize(
    ("listed", "order", "names"),
    [
        (None, "", "bac"),
        (None, "PCI_BUS_ID", "abc"),
        ("2,0", "", "cb"),
        ("2, 0", "PCI_BUS_ID", "ca"),
        ("GPU-bb3,GPU-a", "", "ca"),
        ("1,7,0", "", "a"),
        ("GPU-bb", "", ""),
        ("0,0", "", ""),
        ("-1", "", ""),
        ("", "", ""),
    ],
)
def test_devices_are_counted_as_cuda_counts_them(listed, order, names):
    environment = {"CUDA_DEVICE_ORDER": order} | ({} if listed is None else {"CUDA_VISIBLE_DEVICES": listed})
    assert "".join(device.gpu.name for device in visible(ON_THE_BUS, environment)) == names


@pytest.mark.parametrize("setting", ["off", "first", "-1", "²", ""])
def test_a_setting_that_names_no_gpu_says_so(setting):
    with pytest.raises(NoGpu, match="the setting gpu"):
        device_number(setting)


def test_a_gpu_that_cannot_be_opened_hides_only_itself(monkeypatch):
    def handle(index):
        if index == 1:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NO_PERMISSION)
        return index

    monkeypatch.setattr(devices, "_DRIVER_FILES", (__file__,))
    monkeypatch.setattr(devices, "_describe", ON_THE_BUS.__getitem__)
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: 3)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", handle)
    assert [device.gpu.name for device in devices._installed.__wrapped__()] == ["a", "c"]
