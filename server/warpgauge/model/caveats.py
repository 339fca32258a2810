"""How sure a figure is."""

from __future__ import annotations

from enum import StrEnum


class Accuracy(StrEnum):
    """How a kernel's figures relate to those of the user's own build."""

    EXACT = "exact"
    APPROXIMATE = "approximate"
    LOWER_BOUND = "lower-bound"
