"""The simulations of one kernel, as plain data that can go to a worker."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from warpgauge.model import Location
from warpgauge.ptx.module import Module
from warpgauge.ptx.simulation.interface import Setup

Result = TypeVar("Result")


@dataclass(frozen=True)
class KernelTask(ABC, Generic[Result]):
    module: Module  # the kernel's part
    mangled_name: str
    path: str
    own_files: frozenset[str]
    setups: tuple[Setup, ...]
    is_optimised: bool
    most_work: int  # for one block

    @abstractmethod
    def result(self, check: Callable[[], None]) -> Result:
        """`check` cancels by raising."""

    @staticmethod
    @abstractmethod
    def moved(result: Result, now: Mapping[Location, Location]) -> Result:
        """The result of the same code on other lines."""
