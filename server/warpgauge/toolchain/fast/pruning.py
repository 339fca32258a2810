"""Removes the functions and classes that nothing names from the preprocessed system headers (the "head").

cicc's time grows with the size of what it has read, even after a fork. C++ finds a function or class only by
its name, so a declaration whose name occurs nowhere in the remaining text cannot affect the code. Anything
that is not clearly such a declaration is kept, as are the names that the compiler looks up by itself.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from warpgauge.source.line_markers import stretches
from warpgauge.toolchain.fast.declarations import declarations

_WORD = re.compile(rb"[A-Za-z_]\w*")
_MARKER = re.compile(rb"\n# [^\n]*")
# Kept from a removed declaration: line ends, line markers, and pragmas not tied to a declaration or loop.
_LEFT_BEHIND = re.compile(
    rb"\n(?:#(?!pragma (?:nv_exec_check|hd_warning|unroll|GCC unroll|GCC ivdep|omp)).*)?"
)
_SOUGHT_BY_THE_COMPILER = re.compile(
    rb"__cuda[A-Z]|__cxa|__builtin|cuda(?:Launch|GetParameter|Configure|Setup)|(?:begin|end|get|tuple_size"
    rb"|tuple_element|initializer_list|type_info|nothrow_t|\w+_ordering|source_location|coroutine_\w+|dim3|uint3"
    rb"|size_t|malloc|free|mem(?:cpy|set|move|cmp)|v?printf|__assert\w*|__nv_\w+_impl)\Z"
)


@dataclass(frozen=True)
class Pruned:
    head: bytes
    left_out: frozenset[bytes]

    def serves(self, rest: bytes) -> bool:
        return self.left_out.isdisjoint(_WORD.findall(rest))


class Pruner:
    """Parses the preprocessed headers once, then prunes them for each version of the code after them."""

    def __init__(self, head: bytes, is_users: Callable[[str], bool]) -> None:
        self._head = head
        own = [
            (each.start, each.end)
            for each in stretches(head, is_users)
            if head[each.start : each.end].strip()
        ]
        self._unneeded: dict[bytes, list[tuple[int, int]]] = {}
        always, position = set[bytes](), 0
        for start, end, name in declarations(head):
            while own and own[0][1] <= start:
                del own[0]
            is_own = own and own[0][0] < end
            if name and not is_own and _WORD.fullmatch(name) and not _SOUGHT_BY_THE_COMPILER.match(name):
                self._unneeded.setdefault(name, []).append((start, end))
                always.update(self._words(position, start))
                position = end
        self._need(always.union(self._words(position, len(head))))

    def _words(self, start: int, end: int) -> list[bytes]:
        return _WORD.findall(_MARKER.sub(b"", self._head[start:end]))

    def _need(self, names: set[bytes]) -> None:
        while names:
            for span in self._unneeded.pop(names.pop(), ()):
                names.update(self._words(*span))

    def for_rest(self, rest: bytes) -> Pruned:
        """The headers pruned for the code in `rest`.

        What was needed before is kept, so the result seldom changes and a waiting compiler stays usable.
        """
        self._need(set(_WORD.findall(rest)))
        parts, position = [], 0
        for start, end in sorted(span for spans in self._unneeded.values() for span in spans):
            parts += [self._head[position:start], *_LEFT_BEHIND.findall(self._head, start, end)]
            position = end
        return Pruned(b"".join([*parts, self._head[position:]]), frozenset(self._unneeded))
