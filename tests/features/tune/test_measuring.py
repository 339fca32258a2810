import pytest

from command_line import ARCH
from programs import PROGRAMS, SCALE, plain_nvcc, ring, write


def attributes(result):
    return [(each["kind"], each["attribute"]) for each in result["options"]]


def test_every_price_is_what_nvcc_gives(run_json, tmp_path):
    write(tmp_path, {"k.cu": '#include "k.cuh"\n', "k.cuh": ring(cells=40)})
    options = run_json("tune", "k.cu", "--kernel", "ring", *ARCH)["options"]
    assert [(each["attribute"], each["occupancy"]) for each in options] == [
        (None, 0.625),
        ("__maxnreg__(40)", 0.75),
        ("__maxnreg__(32)", 1),
    ]
    for option in options:
        path = write(tmp_path, {"edited.cu": ring(cells=40, attribute=option["attribute"] or "")})
        [(registers, _, spill, *_)] = plain_nvcc(path).values()
        assert (option["registers"], option["spill_store_bytes"]) == (registers, spill)


def test_a_cap_from_a_macro_is_replaced_and_a_broken_launch_is_told(run_json):
    result = run_json(
        "tune", PROGRAMS / "too_many_registers.cu", "--kernel=relax_ring", *ARCH, "--", "-DBOUNDED"
    )
    by_attribute = {each["attribute"]: each for each in result["options"]}
    assert by_attribute["BOUNDS"]["kind"] == "current"
    assert (
        by_attribute[None]["spill_store_bytes"] == 0
        and "line 25 would fail" in by_attribute[None]["objection"]
    )
    assert by_attribute["__launch_bounds__(1024, 2)"]["registers"] == 32


@pytest.mark.quick
def test_the_flags_cap_is_released_by_an_attribute(run_json):
    words = ("tune", PROGRAMS / "cap_precedence.cu", "--kernel=smooth_plain", *ARCH, "--", "-maxrregcount=32")
    result = run_json(*words)
    assert attributes(result) == [("current", None), ("release", "__maxnreg__(255)")]
    assert result["options"][1]["spill_store_bytes"] == 0


def test_a_cap_that_the_device_link_refuses_has_no_price(run_json, tmp_path):
    callee = ring("work", cells=16).replace("__global__", "__device__ __noinline__")
    kernel = "__device__ void work(float*, int);\n__global__ void k(float* p, int n) { work(p, n); }\n"
    write(tmp_path, {"k.cu": kernel, "work.cu": callee})
    current, first, *_ = run_json("tune", "k.cu", "--kernel=k", *ARCH, "--", "-rdc=true")["options"]
    assert first["registers"] is None and f"needs {current['registers']} registers" in first["objection"]


def test_a_templates_bound_stays_as_written(run_json, tmp_path):
    kernel = "template <int T>\n" + ring(attribute="__launch_bounds__(T * 2)")
    instances = "".join(f"template __global__ void ring<{n}>(float*, int);\n" for n in (64, 128))
    write(tmp_path, {"k.cu": kernel + instances})
    result = run_json("tune", "k.cu", "--kernel", "ring<128>", *ARCH)
    assert attributes(result)[1:] == [("cap", f"__launch_bounds__(T * 2, {n})") for n in (6, 8)]
    assert [each["name"] for each in result["options"][1]["other_instances"]] == ["ring<64>"]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (SCALE, "scael", "the file has scale"),
        (SCALE.replace("factor;", "x;"), "scale", "does not compile"),
        ("#define MAKE(n) __global__ void n() {}\nMAKE(made)\n", "made", "a macro makes"),
    ],
)
def test_what_cannot_be_tuned(run, tmp_path, text, name, cause):
    assert cause in run("tune", write(tmp_path, {"k.cu": text}), "--kernel", name, status=2).stderr


def test_a_cap_that_another_instance_would_ignore_has_an_objection(run_json, tmp_path):
    kernel = "template <int Threads, int Cells>\n" + ring(
        cells="Cells", attribute="__launch_bounds__(Threads)"
    )
    uses = "".join(
        f"template __global__ void ring<{each}>(float*, int);\n" for each in ("64, 100", "1024, 8")
    )
    path = write(tmp_path, {"k.cu": kernel + uses})
    options = run_json("tune", path, "--kernel", "ring<64, 100>", "--arch", "sm_90")["options"]
    assert any("ignore it for ring<1024, 8>" in str(each) for each in options)
