"""Temporary folders that are removed even after the process that made them was killed."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from warpgauge.model import WarpgaugeError


def _prefix() -> str:
    """The start of our folders' names. It holds the PID namespace, since containers can share a TMPDIR."""
    with suppress(OSError):
        return f"warpgauge-{os.stat('/proc/self/ns/pid').st_ino}-"
    return "warpgauge-0-"


def new_folder() -> Path:
    try:
        return Path(tempfile.mkdtemp(prefix=f"{_prefix()}{os.getpid()}-"))
    except OSError as error:
        raise WarpgaugeError(f"cannot make a temporary folder ({error}); free space or set TMPDIR") from error


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def scratch() -> Iterator[Path]:
    folder = new_folder()
    try:
        yield folder
    except OSError as error:
        raise WarpgaugeError(
            f"cannot work in the temporary folder {folder.parent} ({error.strerror}); "
            "free space or set TMPDIR"
        ) from error
    finally:
        remove(folder)


def _sweep(should_remove: Callable[[str], bool]) -> None:
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_prefix()}*-*"):
            if should_remove(folder.name.split("-")[2]):
                remove(folder)


@atexit.register
def sweep_own() -> None:
    _sweep(lambda owner: owner == str(os.getpid()))


def sweep_abandoned() -> None:
    if os.path.isdir("/proc/self"):
        _sweep(lambda owner: not Path("/proc", owner).exists())
