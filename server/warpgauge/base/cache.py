"""Results on disk: a file for each, replaced atomically, so that any number of processes can share them."""

from __future__ import annotations

import hashlib
import logging
import os
import pickle
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from warpgauge.base.files import Stamp, stamp, stamps, unchanged

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    if chosen := os.environ.get("WARPGAUGE_CACHE_DIR"):
        return Path(chosen).absolute()
    import platformdirs

    return platformdirs.user_cache_path("warpgauge")


@cache
def _own_version() -> str:
    """The version of warpgauge's code: entries are pickles, valid only for the code that wrote them."""
    return code_version(Path(__file__).parents[1])


def code_version(package: Path) -> str:
    """A digest that changes when any file of the package changes, in any subfolder."""
    stamped: list[tuple[str, Stamp]] = []
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        stamped += stamps(os.path.join(folder, name) for name in names).items()
    return digest(sorted(stamped))


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:40]


class Cache:
    """A cache that cannot be read or written behaves as an empty one."""

    def __init__(self) -> None:
        self._folder = cache_folder() / "entries"
        self._written_since_trim: int | None = None

    def get(self, key: object) -> Any:
        """The value, if the files that it was made from are unchanged."""
        path = self._path(key)
        try:
            # zlib's checksum catches a damaged entry.
            made_from, value = pickle.loads(zlib.decompress(path.read_bytes()))
        except (OSError, zlib.error, pickle.UnpicklingError):
            return None
        if not unchanged(made_from):
            return None
        with suppress(OSError):
            os.utime(path)
        return value

    def put(self, key: object, value: object, made_from: Mapping[str, Stamp], limit_mb: int) -> None:
        if not limit_mb:
            return
        data = zlib.compress(pickle.dumps((made_from, value)), 1)
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.TemporaryDirectory(dir=self._folder) as unfinished:
                Path(unfinished, "entry").write_bytes(data)
                os.replace(Path(unfinished, "entry"), self._path(key))
            self._trim(len(data), limit_mb * 2**20)
        except OSError as error:
            log.info("the cache in %s cannot be written: %s", self._folder, error)

    def put_unless_changed(
        self, key: object, value: object, files: Iterable[str], started_ns: int, limit_mb: int
    ) -> None:
        """Store the value, unless a file changed after the work began: either version may have been read."""
        made_from = stamps(files)
        if all(each is None or each[0] < started_ns for each in made_from.values()):
            self.put(key, value, made_from, limit_mb)

    def _path(self, key: object) -> Path:
        return self._folder / digest(_own_version(), key)

    def _trim(self, written: int, limit: int) -> None:
        """Drop the least recently used entries. Runs each time a tenth of the limit has been written."""
        if self._written_since_trim is not None and self._written_since_trim + written < limit // 10:
            self._written_since_trim += written
            return
        self._written_since_trim = 0
        found = [(known, path) for path in self._folder.rglob("*") if (known := stamp(str(path)))]
        total = 0
        for (_, _, size), path in sorted(found, reverse=True):
            total += size
            if total > limit * 0.9:
                with suppress(OSError):
                    path.rmdir() if path.is_dir() else path.unlink()
