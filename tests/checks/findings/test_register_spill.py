import pytest

import warpgauge
from programs import ring, write
from warpgauge.binary import disassembly


@pytest.mark.quick
def test_instances_share_one_spill_that_names_the_worst(tmp_path):
    text = "template <int N>\n" + ring(cells="N", attribute="__maxnreg__(32)")
    text += "".join(f"template __global__ void ring<{n}>(float*, int);\n" for n in (8, 60, 40))
    (finding,) = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90").diagnostics
    assert finding.text.startswith("`ring<60>` spills")
    assert "1 more of its instances" in finding.text


def test_without_nvdisasm_a_spill_lacks_only_its_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(disassembly, "wheel_program", lambda name: None)
    report = warpgauge.analyze(write(tmp_path, {"k.cu": ring(attribute="__maxnreg__(24)")}), "sm_90")
    unchecked, finding = sorted(report.diagnostics, key=lambda each: each.code)
    assert (finding.code, finding.related) == ("register-spill", ())
    assert unchecked.code == "not-checked" and "nvdisasm was not found" in unchecked.text
