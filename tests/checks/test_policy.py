import pytest

import warpgauge
from programs import TOO_WIDE, write
from reports import FAILS, summary

pytestmark = pytest.mark.quick


def test_a_comment_or_a_setting_silences_a_launch(tmp_path):
    path = write(tmp_path, {"k.cu": TOO_WIDE})
    assert summary(warpgauge.analyze(path, "sm_90")) == [(14, *FAILS)]
    assert summary(warpgauge.analyze(path, "sm_90", severity={"launch-will-fail": "hint"})) == [
        (14, "launch-will-fail", "hint")
    ]
    silenced = TOO_WIDE.replace("    ring<<<", "    // warpgauge: ignore[launch-will-fail]\n    ring<<<")
    assert summary(warpgauge.analyze(path, "sm_90", text=silenced)) == []
