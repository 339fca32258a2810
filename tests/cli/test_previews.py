import pytest

from programs import SCALE, plain_nvcc, ring, wheel, write


def registers(tmp_path, cells):
    [(count, *_)] = plain_nvcc(write(tmp_path, {"plain/k.cu": ring(cells=cells)})).values()
    return count


@pytest.mark.parametrize(
    ("text", "cells", "defaults"),
    [(wheel(" = 40"), [40], True), (wheel("", "// warpgauge: show(N = {24, 72})\n"), [24, 72], False)],
)
def test_a_template_without_an_instance_has_figures_for_the_eye(run_json, tmp_path, text, cells, defaults):
    answer = run_json("check", write(tmp_path, {"k.cuh": text}), "--arch", "sm_90")
    [preview] = answer["previews"]
    assert [each["registers"] for each in preview["kernels"]] == [registers(tmp_path, n) for n in cells]
    assert preview["defaults"] == defaults
    assert answer["kernels"] == []
    assert [each["name"] for each in answer["not_instantiated"]] == ["wheel"]


def test_a_preview_enters_no_baseline_and_fails_no_gate(run, run_json, tmp_path):
    path = write(tmp_path, {"k.cu": wheel() + SCALE, "warpgauge.toml": 'arch = "sm_90"\n'})
    assert run_json("baseline", path, "-o", "base.json")["kernels"] == 1
    path.write_text(wheel(" = 300") + SCALE)
    answer = run_json("check", path, "--baseline", "base.json")
    assert answer["previews"][0]["kernels"][0]["spill_store_bytes"] > 0
    assert answer["diagnostics"] == []


def test_an_instance_that_does_not_compile_costs_no_other(run_json, tmp_path):
    text = wheel("", "// warpgauge: show(N = {-1, 24})\n") + SCALE
    answer = run_json("check", write(tmp_path, {"k.cu": text}), "--arch", "sm_90")
    [preview] = answer["previews"]
    assert [each["name"] for each in preview["kernels"] + answer["kernels"]] == ["wheel<24>", "scale"]
    assert len(preview["failures"]) == 1


def test_a_comment_that_cannot_be_read_is_named(run_json, tmp_path):
    path = write(tmp_path, {"k.cu": wheel("", "// warpgauge: show(M = 1)\n")})
    [finding] = run_json("check", path, "--arch", "sm_90")["diagnostics"]
    assert (finding["code"], finding["line"]) == ("bad-setting", 1)
    assert "M is not a template parameter" in finding["message"]
