"""Launches made by device code (dynamic parallelism), read from the constant arguments in PTX."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from warpgauge.model import Location
from warpgauge.model.expressions import Source, Value, unknown
from warpgauge.model.facts import LaunchForm, TracedLaunch
from warpgauge.ptx.instructions import operations
from warpgauge.ptx.module import Function, Module

_CONFIGURES = "GetParameterBufferV2"


def device_calls(
    module: Module, signatures: Mapping[str, str], is_users: Callable[[str], bool]
) -> Iterator[TracedLaunch]:
    """The module's device-side launches. `signatures` maps each kernel's mangled name to its signature."""
    if any(_CONFIGURES in name for name in module.externals):
        for function in module.functions.values():
            if _CONFIGURES in function.body:
                yield from _calls_in(module, function, signatures, is_users)


def _calls_in(
    module: Module, function: Function, signatures: Mapping[str, str], is_users: Callable[[str], bool]
) -> Iterator[TracedLaunch]:
    code = list(operations(module, function))
    writes = Counter(register for each in code for register in each.results)
    moved = {
        r: each.inputs
        for each in code
        if each.opcode.startswith("mov.")
        for r in each.results
        if writes[r] == 1
    }
    passed: dict[tuple[str, int], str] = {}
    on_line = Counter[Location]()

    def number(parameter: str, offset: int = 0) -> Value:
        value = passed.get((parameter, offset), "")
        return (
            int(value) % 2**32
            if re.fullmatch(r"-?\d{1,20}", value, re.ASCII)
            else unknown(Source.PLAIN, "", (parameter, offset))
        )

    for operation in code:
        if operation.opcode.startswith("st.param") and len(operation.stored) == 1:
            passed[operation.address] = moved.get(operation.stored[0], operation.stored[0])
        elif operation.callee:
            place = next((each for each in operation.places if is_users(each.path)), None)
            if _CONFIGURES in operation.callee and place:
                kernel = signatures.get(passed.get(("param0", 0), ""))
                yield TracedLaunch(
                    place,
                    on_line[place],
                    (kernel,) if kernel else (),
                    grid=(number("param1"), number("param1", 4), number("param1", 8)),
                    block=(number("param2"), number("param2", 4), number("param2", 8)),
                    shared_bytes=number("param3"),
                    form=LaunchForm.ON_DEVICE,
                )
                on_line[place] += 1
            passed = {}
