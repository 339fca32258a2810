"""Which of the kernels that a file's compile gives are reported: a header's own, and those of --kernel."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, replace

from warpgauge.base.paths import canonical
from warpgauge.features.kernel_patterns import KernelPattern
from warpgauge.model import Kernel, Snapshot, WarpgaugeError
from warpgauge.source.units import is_header


def add_patterns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kernel",
        action="append",
        metavar="PATTERN",
        help="only these kernels, such as 'gemm_*', 'tile<16>' or scale:12 for a line; may be repeated",
    )


@dataclass(frozen=True)
class Selection:
    patterns: tuple[KernelPattern, ...]

    @classmethod
    def of(cls, arguments: argparse.Namespace) -> Selection:
        return cls(tuple(map(KernelPattern, getattr(arguments, "kernel", None) or ())))

    def narrowed(self, snapshot: Snapshot) -> Snapshot:
        path = canonical(snapshot.path)

        def is_wanted(kernel: Kernel) -> bool:
            is_matched = not self.patterns or any(each.matches(kernel) for each in self.patterns)
            return is_matched and (kernel.path == path or not is_header(path))

        return replace(snapshot, only=is_wanted) if self.patterns or is_header(path) else snapshot

    def has_signature(self, signature: str) -> bool:
        return not self.patterns or any(each.matches_signature(signature) for each in self.patterns)

    def unmatched(self, kernels: Iterable[Kernel]) -> Selection:
        found = list(kernels)
        return Selection(tuple(each for each in self.patterns if not any(map(each.matches, found))))

    @property
    def complaint(self) -> str:
        written = ", ".join(f"'{each.written}'" for each in self.patterns)
        return f"no kernel matches --kernel {written}; warpgauge check without --kernel lists them all"

    def require_matches(self, kernels: Iterable[Kernel]) -> None:
        """A misspelt pattern must not pass for a kernel that is fine."""
        if (rest := self.unmatched(kernels)).patterns:
            raise WarpgaugeError(rest.complaint)
