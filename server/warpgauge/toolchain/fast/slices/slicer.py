"""Cuts the slice for some kernels out of preprocessed text."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from warpgauge.base.jobs import Job
from warpgauge.toolchain.fast.slices.index import Declaration, Index
from warpgauge.toolchain.fast.slices.instances import instance_named, instances_named_in
from warpgauge.toolchain.fast.slices.reach import Reach, written
from warpgauge.toolchain.fast.slices.shapes import Kind
from warpgauge.toolchain.front_end import Preprocessed

_MOST_INDEXES, _MOST_BYTES_INDEXED = 6, 48 * 2**20  # an index takes several times its text
_MOST_GUESSED_INSTANCES = 32
_Statements = list[tuple[Declaration, bytes]]  # each with the declaration in whose namespace it belongs


@dataclass(frozen=True)
class Wanted:
    """Which kernels a slice is for."""

    names: frozenset[str] | None = None  # None for all in the file
    # By name, a template's demangled instances. The others' are read from their launches.
    instances: Mapping[str, Sequence[str]] = field(default_factory=dict)
    least_source_bytes: int = 0  # with less text to skip, the whole compile is about as quick


class Slicer:
    """Keeps the indexes of the latest headers. Files with the same includes share one."""

    def __init__(self) -> None:
        self._indexes: dict[bytes, Index] = {}
        self._lock = threading.Lock()

    def slice(
        self, source: Preprocessed, path: str, wanted: Wanted, is_users: Callable[[str], bool], job: Job
    ) -> bytes:
        """For kernels in the file `path`. Empty if none of them can be had."""
        if len(source.head) + len(source.rest) < wanted.least_source_bytes:
            return b""
        index = Index(source.rest, self._index_of(source.head))
        job.check()
        own = index.declarations_in(is_users)
        roots, statements = list[Declaration](), _Statements()
        for name, kernels in _kernels_by_name(index.declarations_in(path.__eq__)).items():
            if wanted.names is None or name in wanted.names:
                more = _instances(kernels, known := wanted.instances.get(name), own)
                if more is not None and (known or len(statements + more) <= _MOST_GUESSED_INSTANCES):
                    roots += kernels
                    statements += more
        if not roots:
            return b""
        # A kernel's constant memory is that of its whole file.
        roots += [each for each in own if b"((constant))" in each.lead]
        reach = Reach(index)
        reach.follow(roots, ((text, place.space) for place, text in statements), job)
        additions = [
            (place.piece.scope, b"\nvoid __warpgauge_instance%d() { %s }" % (number, text))
            for number, (place, text) in enumerate(statements)
        ]
        return written(index, reach.kept, additions)

    def prepare(self, head: bytes) -> None:
        """Reads as much of the headers as any kernel needs."""
        Reach(self._index_of(head)).follow((), (), Job())

    def _index_of(self, head: bytes) -> Index:
        # A run that is cancelled meanwhile still finishes the index, which the next one waits for.
        with self._lock:
            index = self._indexes[head] = self._indexes.pop(head) if head in self._indexes else Index(head)
            while len(self._indexes) > _MOST_INDEXES or (
                len(self._indexes) > 1 and sum(map(len, self._indexes)) > _MOST_BYTES_INDEXED
            ):
                del self._indexes[next(iter(self._indexes))]
        return index


def _kernels_by_name(declarations: list[Declaration]) -> dict[str, list[Declaration]]:
    found: dict[str, list[Declaration]] = {}
    for each in declarations:
        if each.shape.kind == Kind.KERNEL:
            found.setdefault(each.shape.names[0].decode(errors="replace"), []).append(each)
    return found


def _instances(
    kernels: list[Declaration], known: Sequence[str] | None, own: list[Declaration]
) -> _Statements | None:
    """None where they cannot be told."""
    if not any(b"template" in each.lead for each in kernels):
        return []
    if known and not any("{lambda" in name for name in known):
        return [(kernels[0], instance_named(name)) for name in known]
    return None if known else instances_named_in(kernels[0].shape.names[0], own)
