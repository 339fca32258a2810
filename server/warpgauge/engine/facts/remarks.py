"""What ptxas remarked about each kernel."""

from __future__ import annotations

from warpgauge.engine.device_code import DeviceCode
from warpgauge.model.facts import PtxasRemarks


def ptxas_remarks(code: DeviceCode | None) -> PtxasRemarks:
    if not code:
        return PtxasRemarks()
    remarks = {entry.mangled_name: entry.usage.remarks for entry in code.entries if entry.usage.remarks}
    using = (
        name
        for name in remarks
        if any("setmaxnreg" in each.body for each in code.module.with_callees(code.module.functions[name]))
    )
    return PtxasRemarks(remarks, frozenset(using))
