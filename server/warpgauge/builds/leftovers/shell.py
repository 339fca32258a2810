"""Finds the compile commands in a line of shell that a generator wrote."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from warpgauge.base.paths import canonical
from warpgauge.builds.database import nvcc_position
from warpgauge.model import WarpgaugeError
from warpgauge.source.units import is_cuda_source
from warpgauge.toolchain.options import split_words

_PIECE = re.compile(r"""'[^']*'|\\.|\$\(|[<>]&|&>|&&|\|\||[^'"\\`$;&|()<>\n]+|.""", re.DOTALL)
_SEPARATORS = {"&&", "||", ";", "|", "&", "\n", "(", ")"}
_CLOSERS = {'"': '"', "`": "`", "$(": ")", "(": ")"}
_NO_DEVICE_CODE = {"-M", "-MM", "-E", "--generate-dependencies", "--preprocess", "-dryrun", "--dryrun"}
_BEFORE_NO_SOURCE = {"-o", "--output-file", "-include", "--pre-include", "-MT", "-MF"}
_HOST_SOURCE = re.compile(r".*\.(?:c|cc|cpp|cxx|c\+\+|cuh|hip)", re.IGNORECASE)
_ALL_AS_CUDA = re.compile(r"(?:^| )--?x[ =]?cu(?:da)?(?: |$)")
_CLANG = re.compile(r"clang(?:\+\+)?(?:-[\d.]+)?")


def statements(line: str) -> Iterator[tuple[str, str]]:
    """Each simple command as it is written, and the operator after it."""
    start = position = 0
    closers: list[str] = []
    while found := _PIECE.match(line, position):
        is_quoted = closers[-1:] == ['"']
        piece = "'" if is_quoted and found[0][0] == "'" else found[0]
        position += len(piece)
        if closers[-1:] == [piece]:
            closers.pop()
        elif not closers and piece in _SEPARATORS:
            yield line[start : found.start()].strip(), piece
            start = position
        elif piece in _CLOSERS and not (is_quoted and piece == "("):
            closers.append(_CLOSERS[piece])
    yield line[start:].strip(), ""


def simple_commands(line: str, directory: str) -> Iterator[tuple[str, list[str]]]:
    """The folder and the words of each command. None where only a shell could tell the words."""
    for text, _ in statements(line):
        if re.search("[$`]", re.sub(r"""\\.|("(?:\\.|[^"\\])*")|'[^']*'""", _unescaped, text)):
            return
        try:
            words = split_words(text)
        except WarpgaugeError:
            return
        if words[:1] == ["cd"]:
            directory = os.path.join(directory, words[-1])
        elif words[:1] in (["export"], ["source"], ["."]):
            return
        elif words:
            yield directory, words


def _unescaped(quoted: re.Match[str]) -> str:
    return re.sub(r"\\.", "", quoted[1] or "")


def compiled_files(words: Sequence[str], directory: str) -> list[str]:
    """The files that a command compiles as CUDA."""
    start = nvcc_position(words)
    if start is None and any(word.startswith(("--cuda-", "--offload-arch=sm")) for word in words):
        start = next((at for at, word in enumerate(words) if _CLANG.fullmatch(os.path.basename(word))), None)
    if start is None or _NO_DEVICE_CODE.intersection(words) or words[0] in ("echo", "printf"):
        return []
    as_cuda = _ALL_AS_CUDA.search(" ".join(words))
    return [
        canonical(word, directory)
        for before, word in zip(words[start:], words[start + 1 :], strict=False)
        if not word.startswith("-")
        and before not in _BEFORE_NO_SOURCE
        and (is_cuda_source(word) or (as_cuda and _HOST_SOURCE.fullmatch(word)))
    ]
