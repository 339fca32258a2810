import pytest

from warpgauge.occupancy.architectures import arch_name, named_gpu

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("spelling", ["90", "9.0", "SM_90", "sm90", "compute_90", "H100", "nvidia h200"])
def test_spellings_of_an_architecture(spelling):
    assert arch_name(spelling) == "sm_90"


def test_a_suffix_stays():
    assert [arch_name(each) for each in ("sm_90a", "10.0f", "RTX 4090")] == ["sm_90a", "sm_100f", "sm_89"]


@pytest.mark.parametrize(
    ("name", "arch", "sm_count"),
    [
        ("NVIDIA A100-PCIE-40GB", "sm_80", 108),
        ("NVIDIA A100 80GB PCIe", "sm_80", 108),
        ("NVIDIA A800-SXM4-80GB", "sm_80", 108),
        ("NVIDIA A100-PG509-200", "sm_80", 108),
        ("NVIDIA A800 40GB Active", "sm_80", 108),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "sm_80", None),
        ("NVIDIA H100 80GB HBM3", "sm_90", 132),
        ("NVIDIA H100 PCIe", "sm_90", 114),
        ("NVIDIA H100 NVL", "sm_90", 132),
        ("NVIDIA H800", "sm_90", 132),
        ("NVIDIA H800 PCIe", "sm_90", 114),
        ("NVIDIA H20-3e", "sm_90", 78),
        ("NVIDIA GH200 144G HBM3e", "sm_90", 132),
        ("NVIDIA B300 SXM6 AC", "sm_103", 148),
        ("Tesla V100-SXM2-32GB-LS", "sm_70", 80),
        ("Tesla V100S-PCIE-32GB", "sm_70", 80),
        ("Tesla P100-PCIE-16GB", "sm_60", 56),
        ("NVIDIA A10-24Q", "sm_86", 72),
        ("NVIDIA A10G", "sm_86", 80),
        ("NVIDIA TITAN X (Pascal)", "sm_61", 28),
        ("GeForce GTX 1060 3GB", "sm_61", 9),
        ("GeForce GTX 1060 6GB", "sm_61", 10),
        ("Quadro RTX 6000", "sm_75", 72),
        ("NVIDIA GeForce RTX 2070 with Max-Q Design", "sm_75", None),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "sm_89", 66),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "sm_89", 76),
        ("NVIDIA GeForce RTX 4090 D", "sm_89", 114),
        ("NVIDIA RTX A2000 8GB Laptop GPU", "sm_86", 20),
        ("NVIDIA RTX 4000 SFF Ada Generation", "sm_89", 48),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "sm_120", 188),
        ("NVIDIA RTX PRO 500 Blackwell Generation Laptop GPU", "sm_120", None),
        ("Orin (nvgpu)", "sm_87", None),
    ],
)
def test_names_as_nvidia_smi_prints_them(name, arch, sm_count):
    assert (arch_name(name), named_gpu(name).sm_count) == (arch, sm_count)


@pytest.mark.parametrize("name", ["RTX 4099", "A1000000", "NVIDIA", "PCIe 40GB", ""])
def test_a_name_of_no_card(name):
    assert named_gpu(name) is None
