import re

import pytest

from programs import GPU_PROGRAMS
from reports import build_of
from warpgauge.gpu.probe import STATE, probe_ptx
from warpgauge.ptx.module import Module

pytestmark = pytest.mark.quick


def test_only_the_unset_flag_leads_to_the_users_code():
    module = build_of(GPU_PROGRAMS / "shapes.cu").module
    probes = Module(probe_ptx(module, {entry.name: 32 for entry in module.entries}, linked=False))
    for entry in module.entries:
        prologue, found, rest = probes.functions[entry.name].body.partition(entry.body[1:])
        assert found and not rest
        assert re.search(r"exit;\s*\$warpgauge_never:", prologue)
        assert re.findall(r"bra (\S+);", prologue) == [
            f"$warpgauge_{to}" for to in ("never", "leave", "wait")
        ]
        assert prologue.count(f"[{STATE}]") == 1
