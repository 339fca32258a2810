"""Marks figures for the build's stand-ins that reach only a file which includes certain headers."""

from __future__ import annotations

import re
from dataclasses import replace

from warpgauge.base.files import text_or_nothing
from warpgauge.builds.model import ANY_MISSING_HEADER
from warpgauge.model import Caveat, CaveatKind
from warpgauge.project.flags.source import FileFlags
from warpgauge.source.directives import includes
from warpgauge.source.libraries import toolkit_library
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

    def reaches(header: str) -> bool:
        if header != ANY_MISSING_HEADER:
            return any(re.search(header, name) for name in names)
        texts = (unit.texts.get(path) or text_or_nothing(path) for path in compiled.files)
        return not all(map(toolkit_library, unit.missing_headers)) or any("__has_include" in t for t in texts)

    reaching = (Caveat(CaveatKind.STAND_IN, each.what) for each in flags.stand_ins if reaches(each.header))
    # They go first, as the cause of whatever else is wrong.
    return replace(flags, caveats=tuple(dict.fromkeys((*reaching, *flags.caveats))))
