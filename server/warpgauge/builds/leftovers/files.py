"""The files of one build folder, read within bounds and recorded."""

from __future__ import annotations

from collections.abc import Callable

from warpgauge.base.files import read_text
from warpgauge.base.inputs import Observation, files_seen
from warpgauge.model import WarpgaugeError

_LARGEST_MB = 64
_MOST_FILES = 20_000
_MOST_CHARACTERS = 256 * 2**20


class TooLarge(Exception):
    """No real build is this large, so the folder is passed over."""


class BuildFiles:
    def __init__(self, may_read: Callable[[str], bool] = lambda _: True) -> None:
        self._may_read = may_read
        self.seen: set[Observation] = set()
        self._files = self._characters = 0

    def text(self, path: str) -> str:
        """Raises WarpgaugeError for a file that cannot be read."""
        if not self._may_read(path):
            raise WarpgaugeError(f"{path} lies outside the sandbox")
        self._files += 1
        self.seen |= files_seen([path])
        return self.counted(read_text(path, _LARGEST_MB))

    def text_or_nothing(self, path: str) -> str:
        try:
            return self.text(path)
        except WarpgaugeError:
            return ""

    def counted(self, text: str) -> str:
        """All that is read or expanded goes through here. Even an empty value costs a step."""
        self._characters += len(text) + 100
        if self._files > _MOST_FILES or self._characters > _MOST_CHARACTERS:
            raise TooLarge
        return text
