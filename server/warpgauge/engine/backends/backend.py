"""The interface of a backend, and the request that it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import Compilation, WarpgaugeError
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.project import Project
from warpgauge.source.units import Language, SourceUnit
from warpgauge.toolchain.options import Options


@dataclass(frozen=True)
class Mode:
    editing: bool = False  # more edits of this file will follow
    fresh: bool = False  # compile again, without using cached results
    to_the_end: bool = False  # only the last report is wanted, so later stages may run beside the first


@dataclass(frozen=True)
class Request:
    unit: SourceUnit
    texts: Mapping[str, str]  # by path; used in place of the files on disk
    project: Project
    job: Job
    mode: Mode = field(default_factory=Mode)
    flags: FileFlags | None = None  # where they are not the project's to say


class Backend(ABC):
    """Lives as long as its analyzer, and is used from several threads."""

    languages: ClassVar[tuple[Language, ...]]

    def __init__(self, cache: Cache, file_count: int) -> None:
        self.cache = cache

    @abstractmethod
    def artifacts(self, request: Request) -> Generator[Artifact, None, None]:
        """One for each architecture, made only when it is asked for. A provisional one may come first.

        There are none for a file that holds nothing to compile.
        """

    def recompiled(
        self, request: Request, code: DeviceCode, *, adding: Options = (), removing: Options = ()
    ) -> DeviceCode:
        """Compiles the file of `code` again for the same architecture, with the request's texts."""
        raise WarpgaugeError(f"{request.unit.path} cannot be compiled again")

    def marked_instances(
        self, request: Request, code: DeviceCode, adding: Options
    ) -> Callable[[int, Job], DeviceCode] | None:
        """A shortcut, if there is one, that compiles only the instance with a mark of some number.

        It can be wrong, so its results must be compared with those of `recompiled`.
        """
        return None

    def in_report_order(self, compilations: Sequence[Compilation]) -> Sequence[Compilation]:
        """The compilations, with the architecture that hints show first."""
        return compilations

    # A backend that keeps nothing between requests need not override the methods below.

    def prepare_for_edits(self, code: DeviceCode, job: Job, *, thoroughly: bool) -> None:
        """Speeds up the next compile. Called after the findings, then with `thoroughly` at the end."""
        return

    def forget(self, path: str) -> None:
        return

    def close(self) -> None:
        return
