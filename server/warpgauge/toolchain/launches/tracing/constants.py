"""The values that a variable starts with and keeps, such as a global list of block sizes."""

from __future__ import annotations

import re

from warpgauge.source.text import Span, closing, split_at_commas
from warpgauge.toolchain.launches.tracing.memory import Cell, Key

_NUMBER = r"\(?\s*(0|[1-9]\d{0,18})[uUlL]*\s*\)?"
_PRODUCT = re.compile(rf"\s*{_NUMBER}(?:\s*(\*|<<)\s*{_NUMBER})?\s*")
_LONGEST = 64


def initial_cells(name: str, code: str) -> dict[Key, Cell]:
    """From the variable's definition in preprocessed code, since GCC's dumps leave out a global's.

    Empty unless the name is given a value just once, and in plain numbers.
    """
    word = re.escape(name.rpartition("::")[2])
    found = list(re.finditer(rf"\b{word}\s*(?:\[[^\]]*\]\s*)?(?:=(?!=)\s*|(?=\{{))", code))
    if len(found) != 1:
        return {}
    start = found[0].end()
    end = (closing(code, start) or 0) + 1 if code[start : start + 1] == "{" else code.find(";", start)
    return cells_of(code[start:end])


def cells_of(initial: str) -> dict[Key, Cell]:
    """For a number, a list of numbers, or a dump's list of structs such as `{{.x=1, .y=2}}`."""
    text = re.sub(r"@\d+", "", initial).strip()
    if "." in text:
        elements = re.findall(r"\{([^{}]*)\}", text)[:_LONGEST]
        return {
            ((f"[{index}]", name) if text.startswith("{{") else (name,), 0): Cell(int(number))
            for index, element in enumerate(elements)
            for name, number in re.findall(r"\.(\w+)=(\d{1,19})\b(?!\.)", element)
            if text.count("{") <= len(elements) + 1 and not re.search(r"=\{|\]=", text)
        }
    text = text.strip("{} \n")
    if "{" in text:
        return {}
    items = [_PRODUCT.fullmatch(span.of(text)) for span in split_at_commas(text, Span(0, len(text)))]
    return {((), index): Cell(_number(item)) for index, item in enumerate(items[:_LONGEST]) if item}


def _number(item: re.Match[str]) -> int:
    first, second = int(item[1]), int(item[3] or 1)
    return first << min(second, 63) if item[2] == "<<" else first * second
