"""Marks figures for the build's stand-ins that reach only a file which includes certain headers."""

from __future__ import annotations

import re
from dataclasses import replace

from warpgauge.model import Caveat, CaveatKind
from warpgauge.project.flags.source import FileFlags
from warpgauge.source.directives import includes
from warpgauge.toolchain.compiled import Compiled
from warpgauge.toolchain.options import values
from warpgauge.toolchain.staging.include_graph import includes_on_disk
from warpgauge.toolchain.unit import Unit


def with_stand_ins_that_reach(flags: FileFlags, compiled: Compiled, unit: Unit) -> FileFlags:
    if not flags.stand_ins:
        return flags
    found = (
        includes(unit.texts[path]) if path in unit.texts else includes_on_disk(path)
        for path in compiled.files
    )
    names = {*values(unit.options, "include"), *unit.missing_headers}
    names.update(include.name for each in found for include in each)
    reaching = (
        Caveat(CaveatKind.STAND_IN, each.what)
        for each in flags.stand_ins
        if any(re.search(each.header, name) for name in names)
    )
    # They go first, as the cause of whatever else is wrong.
    return replace(flags, caveats=tuple(dict.fromkeys((*reaching, *flags.caveats))))
