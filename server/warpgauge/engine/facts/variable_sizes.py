"""The sizes of local variables, asked of the compiler, since only it knows macros, templates and structs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

from warpgauge.checks.check import TextOf
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import Edit
from warpgauge.source.arrays import Declared
from warpgauge.source.edits.changes import applied

WithTexts = Callable[[DeviceCode, Mapping[str, str]], DeviceCode]
Sizes = Mapping[Declared, set[int]]  # several where a kernel uses several instances of a helper

# It leaves a comment in the PTX of each kernel that has the variable, and moves no line.
_QUESTION = ' asm volatile("// warpgauge size {number} %0" :: "n"(sizeof({name})));'
_ANSWER = re.compile(r"// warpgauge size (\d+) (\d+)")


def variable_sizes(
    code: DeviceCode, wanted: Iterable[Declared], text_of: TextOf, with_texts: WithTexts
) -> dict[str, Sizes]:
    """By the kernel's mangled name. It takes one compile, and is empty if that fails."""
    asked = [each for each in dict.fromkeys(wanted) if _allows_asm(each, text_of(each.path))]
    edits: dict[str, list[Edit]] = {}
    for number, each in enumerate(asked):
        question, at = _QUESTION.format(number=number, name=each.variable.name), each.variable.visible.start
        edits.setdefault(each.path, []).append(Edit(at, at, question))
    if not edits:
        return {}
    answering = with_texts(code, {path: applied(text_of(path), each) for path, each in edits.items()})
    names = {(kernel.path, kernel.signature): kernel.mangled_name for kernel in code.kernels}
    found: dict[str, dict[Declared, set[int]]] = {}
    for kernel in answering.kernels:
        sizes = found.setdefault(names.get((kernel.path, kernel.signature), ""), {})
        for function in answering.module.with_callees(answering.module.functions[kernel.mangled_name]):
            for number, size in _ANSWER.findall(function.body):
                sizes.setdefault(asked[int(number)], set()).add(int(size))
    return dict(found)


def _allows_asm(declared: Declared, text: str) -> bool:
    """Not in a constexpr function, nor in the head of a for or an if."""
    function, before = declared.function, text[: declared.variable.declaration.start]
    statement = before[max(map(before.rfind, ";{}")) + 1 :]
    return "constexpr" not in text[function.declaration : function.body.start] and not re.search(
        r"\b(?:for|if)\s*\([^)]*\Z", statement
    )
