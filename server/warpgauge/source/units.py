"""What there is to compile, and in which language."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

HEADER_SUFFIXES = (".cuh", ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".inc", ".ipp", ".tpp", ".tcc")


def is_header(path: str) -> bool:
    return path.lower().endswith(HEADER_SUFFIXES)


def is_cuda_source(path: str) -> bool:
    return path.lower().endswith(".cu")


class Language(Enum):
    CUDA = auto()
    PTX = auto()
    BINARY = auto()


@dataclass(frozen=True)
class SourceUnit:
    """A file to analyse. Its language chooses the backend."""

    path: str
    language: Language
