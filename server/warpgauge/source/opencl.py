"""OpenCL C rewritten as CUDA C++, as far as the mapping header cannot do that. No line moves."""

from __future__ import annotations

import re

from warpgauge.model import Location
from warpgauge.model.embedded import Embedded, Library
from warpgauge.source.python.texts import filled, written
from warpgauge.source.text import without_comments

_VECTOR = r"(?:u?(?:char|short|int|long)|float|double)(?:2|3|4|8|16)"
_REWRITTEN = re.compile(
    r"""(?P<kept>\#\s*include[^\n]*|"(?:[^"\\\n]|\\.)*")"""
    r"|\b(?:__)?(?P<space>global|local|constant|private|kernel)\b"
    r"(?P<of_pointer>(?=[^;,()=\[{\n]*(?:\*|\[\s*\])))?"
    rf"|\(\s*(?P<literal>{_VECTOR})\s*\)(?=\s*[({{])|\b(?P<vector>{_VECTOR})\b"
    r"|(?<=[\w)\]])\.(?P<lanes>[xyzw]{2,4}|[sS][\da-fA-F]+|lo|hi|even|odd)\b"
)
_OF_A_VARIABLE = {"local": "__shared__", "constant": "__constant__", "kernel": "__kernel"}


def opencl_as_cuda(path: str, text: str) -> Embedded:
    code = without_comments(text)

    def rewritten(match: re.Match[str]) -> str:
        if space := match["space"]:
            is_pointer = match["of_pointer"] is not None and space != "kernel"
            return "" if is_pointer else _OF_A_VARIABLE.get(space, "")
        is_member = (lanes := match["lanes"]) and re.search(rf"(?<![.\w]){lanes}\s*[;,\[]", code)
        if vector := match["literal"] or match["vector"]:  # CUDA has other types of these names
            return f"wg_{vector}"
        return _selection(lanes) if lanes and not is_member else match[0]

    cuda = filled(written(code, range(len(code))), _REWRITTEN, rewritten)
    return Embedded(
        Library.OPENCL, Location(path, 1), str(cuda), cuda.origins, [(path, text)], uses_nvrtc=True
    )


def _selection(lanes: str) -> str:
    if lanes in ("lo", "hi", "even", "odd"):
        return f".{lanes}_()"
    numbers = [int(each, 16) for each in lanes[1:]] if lanes[0] in "sS" else list(map("xyzw".index, lanes))
    return f".lanes_<{','.join(map(str, numbers))}>()" if numbers[1:] else f"[{numbers[0]}]"
