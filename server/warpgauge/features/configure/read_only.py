"""Runs a program that cannot write into one folder: read_only.py FOLDER [EXCEPTION...] -- PROGRAM...

It uses Linux's Landlock, which needs no privileges. This guards against accidents; it is no sandbox.
"""

from __future__ import annotations

import ctypes
import os
import signal
import struct
import sys
from contextlib import suppress
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_FIRST_THAT_GUARDS_TRUNCATION = 3
_ON_FILES = 1 << 1 | 1 << 14  # write, truncate
_ON_FOLDERS = _ON_FILES | sum(1 << bit for bit in range(4, 14))  # remove, make, move


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    return int(ctypes.CDLL(None).syscall(*words))


def is_available() -> bool:
    return sys.platform == "linux" and (
        _call(_CREATE_RULESET, None, 0, _ASK_VERSION) >= _FIRST_THAT_GUARDS_TRUNCATION
    )


def _forbid_writes(folder: Path, exceptions: list[str]) -> bool:
    """Landlock only allows, so everything beside the folder and beside each folder above it is named."""
    ruleset, allowed = _call(_CREATE_RULESET, struct.pack("Q", _ON_FOLDERS), 8, 0), [*map(Path, exceptions)]
    for step in (folder, *folder.parents[:-1]):
        with suppress(OSError):
            allowed += [each for each in step.parent.iterdir() if each != step and not each.is_symlink()]
    for path in allowed:
        with suppress(OSError):
            opened = os.open(path, os.O_PATH)
            rights = _ON_FOLDERS if path.is_dir() else _ON_FILES
            _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, opened), 0)
            os.close(opened)
    ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    return _call(_RESTRICT_SELF, ruleset, 0) == 0


if __name__ == "__main__":
    cut = sys.argv.index("--")
    if not _forbid_writes(Path(sys.argv[1]), sys.argv[2:cut]):
        sys.exit("warpgauge: the project could not be made read-only")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(sys.argv[cut + 1], sys.argv[cut + 1 :])
