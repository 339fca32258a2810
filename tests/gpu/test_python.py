import pytest

from programs import write
from python_programs import CASES, SOFTMAX_VARIANTS, cupy_ring, fill_triton_cache


@pytest.mark.parametrize("name", ["heat_pycuda.py", "nbody_cupy.py", "blur_cupy.py", "histogram_core.py"])
def test_kernels_in_strings_are_verified(gpu, cli, name):
    kernels = cli("verify", CASES / name, "--format", "json").json["kernels"]
    assert {each["status"] for each in kernels} == {"verified"}, kernels


def test_tritons_variants_are_verified(hopper, cli, tmp_path):
    fill_triton_cache(tmp_path, path := CASES / "softmax_triton.py", SOFTMAX_VARIANTS)
    kernels = cli("verify", path, "--format", "json", TRITON_CACHE_DIR=str(tmp_path)).json["kernels"]
    assert [each["status"] for each in kernels] == ["verified"] * 3, kernels


def test_a_kernel_in_a_string_is_timed(gpu, cli, tmp_path):
    comment = "// warpgauge: bench(cells = float[1024 * 40] random, steps = 200) grid(1) blocks(128)\n"
    path = write(tmp_path, {"k.py": cupy_ring().replace('extern "C"', f'{comment}extern "C"')})
    [timing] = cli("bench", path, "--kernel", "ring", "--format", "json").json["timings"]
    assert timing["median_us"] > 0
