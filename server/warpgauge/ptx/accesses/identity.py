"""What a kernel's accesses rest on, without the line numbers that an edit elsewhere would change."""

from __future__ import annotations

import re

from warpgauge.model import Location
from warpgauge.ptx.module import Module
from warpgauge.ptx.positions import with_lines_shifted
from warpgauge.ptx.variables import symbols_in

_NUMBERED_IN_MODULE = re.compile(
    r"(?:\$L__(?:BB|info_string|tmp|func_begin|func_end)|__local_depot|callseq )\d+"
)
_SHARED = re.compile(r"^.*\.shared\s[^;]*?([\w$]+)(?:\[\d*\])?;", re.MULTILINE)


class Identities:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._shared = {each[1]: each[0] for each in _SHARED.finditer(module.declarations)}

    def of(self, kernel: str) -> tuple[str, list[Location]]:
        """Its code with each source line replaced by a number, and the lines by those numbers less one."""
        functions, numbers = (
            self._module.with_callees(self._module.functions[kernel]),
            dict[tuple[str, int], int](),
        )
        code = with_lines_shifted(
            "".join(each.header + each.body for each in functions),
            self._module.files,
            lambda path, line: line and numbers.setdefault((path, line), len(numbers) + 1),
        )
        used = symbols_in(functions) if self._shared else set()
        declarations = "".join(text for name, text in self._shared.items() if name in used)
        return declarations + _NUMBERED_IN_MODULE.sub("", code), [Location(*each) for each in numbers]
