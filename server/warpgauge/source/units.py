"""What kind of file a path names."""

from __future__ import annotations

HEADER_SUFFIXES = (".cuh", ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".inc", ".ipp", ".tpp", ".tcc")


def is_header(path: str) -> bool:
    return path.lower().endswith(HEADER_SUFFIXES)


def is_cuda_source(path: str) -> bool:
    return path.lower().endswith(".cu")
