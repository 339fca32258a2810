"""What of clang's flags carries over to nvcc: paths, macros, the standard and the architectures."""

from __future__ import annotations

import re
from collections.abc import Iterable

_WITH_VALUE = re.compile(r"-(?:[IDU]|isystem|iquote|idirafter|include)")
_SAME = re.compile(r"-(?:[IDU]|isystem|iquote|idirafter).+|-std=c\+\+(?:03|11|14|17|20)|-O[0-3]")
_NVCC_ONLY = re.compile(
    r"--?(?:use_fast_math|expt-.*|extended-lambda|(?:maxrregcount|rdc|arch|gencode|Xptxas|ccbin)=.*|G)"
)
_RENAMED = {
    r"--(?:cuda-gpu|offload)-arch=(sm_\w+)": r"-gencode=arch=\1,code=\1",
    r"-f(?:gpu|cuda)-rdc": "-rdc=true",
    r"-ffast-math": "--use_fast_math",
    r"-std=gnu\+\+(11|14|17|20)": r"-std=c++\1",
    r"-std=(?:c|gnu)\+\+2[a-c3-9]": "-std=c++20",
    r"--include-directory=(.*)": r"-I\1",
}


def for_nvcc(arguments: Iterable[str]) -> list[str]:
    """clang's flags translated for nvcc. nvcc's own are kept, as people put them in compile_flags.txt."""
    words, kept = iter(arguments), []
    for word in words:
        if _WITH_VALUE.fullmatch(word):
            kept += [word, next(words, "").replace(",", "\\,")]
        elif _SAME.fullmatch(word):
            kept.append(word.replace(",", "\\,"))
        elif _NVCC_ONLY.fullmatch(word):
            kept.append(word)
        else:
            kept += [match.expand(new) for old, new in _RENAMED.items() if (match := re.fullmatch(old, word))]
    return kept
