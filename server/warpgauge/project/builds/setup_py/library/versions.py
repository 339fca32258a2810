"""Version numbers, as `packaging`, distutils and PyTorch compare them."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any

from warpgauge.project.builds.setup_py.language.values import NotModelled, pure

_VERSION = re.compile(r"v?(\d{1,9}(?:\.\d{1,9})*)(?:\.?(a|b|rc|dev|post)(\d{0,9}))?(?:\+([\w.]+))?")
_STAGES = ("dev", "a", "b", "rc", None, "post")


def _comparison(test: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compare(own: Any, other: Any) -> bool:
        if isinstance(other, tuple) and isinstance(own, TorchVersion):
            other = ".".join(map(str, other))
        elif not isinstance(other, Release | TorchVersion) and not (
            isinstance(other, str) and own.takes_text
        ):
            raise NotModelled
        if isinstance(own, TorchVersion) and isinstance(other, str) and other.isalpha():
            return test(str(own), other)
        left, right = Release(str(own)), Release(str(other))
        if (
            left.key == right.key
            and left.release != right.release
            and isinstance(own, Release)
            and own.takes_text
        ):
            raise NotModelled  # the classes of distutils disagree on 13.0 and 13.0.0
        return test(left.key, right.key)

    return compare


class _Ordered:
    takes_text = True
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


class Release(_Ordered):
    _fields = ("major", "minor", "micro", "release", "base_version", "public", "local")

    def __init__(self, text: str, takes_text: bool = False) -> None:
        found = _VERSION.fullmatch(text.strip())
        if not found:
            raise NotModelled
        self._text, self.takes_text = found[0], takes_text
        self.base_version, self.public, self.local = found[1], found[0].partition("+")[0], found[4]
        self.release = tuple(map(int, found[1].split(".")))
        self.major, self.minor, self.micro = (*self.release, 0, 0)[:3]
        self.key = (*self.release, *[0] * 8)[:8], _STAGES.index(found[2]), int(found[3] or 0), found[4] or ""

    def __str__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self.key)


class TorchVersion(_Ordered, str):
    __hash__ = str.__hash__


def _loose(text: str) -> Release:
    return Release(text, takes_text=True)


_STRICT = "packaging.version.parse packaging.version.Version pkg_resources.parse_version".split()
TABLE: dict[str, Any] = {
    **dict.fromkeys([*_STRICT, *(f"pkg_resources.{name}" for name in _STRICT[:2])], pure(Release)),
    "distutils.version.LooseVersion": pure(_loose),
    "distutils.version.StrictVersion": pure(_loose),
    "torch.torch_version.TorchVersion": pure(TorchVersion),
}
