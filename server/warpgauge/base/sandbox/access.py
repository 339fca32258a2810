"""What of the user's machine a sandboxed program gets: which folders to read, and which variables."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import is_inside, is_shared_folder

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_SYSTEM = """/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /proc /sys /nix /gnu /snap /var/lib/dpkg
    /var/lib/rpm /var/lib/pacman /var/lib/snapd /run/current-system /run/systemd/resolve""".split()
# What a program finds through its own bin folder. The rest may be private, as in ~/.local or ~/.cargo.
_OF_A_PREFIX = """bin sbin lib lib32 lib64 libx32 libexec include cmake nvvm targets share/pkgconfig
    share/cmake share/git-core pyvenv.cfg""".split()
_SECRET_NAME = re.compile(
    r"TOKEN(?!S|IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|PRIVATE|WEBHOOK|(?:API|ACCESS|LICENSE)_?KEY"
    r"|(?:^|_)(?:KEY|PASS|PAT|AUTH|AUTHORIZATION|JWT|DSN|SESSION)(?:_|$)|._PWD$|CONNECTION_STRING",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(
    r"://[^/\s]+@|-----BEGIN |\b(?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[a-z]-|AKIA|eyJ)[\w-]{16}"
)


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if not _SECRET_NAME.search(name) and not _SECRET_VALUE.search(value)
    }


def system_folders() -> Iterator[str]:
    for folder in _SYSTEM:
        yield from _without_home(folder)


def _without_home(folder: str) -> Iterator[str]:
    """A home folder can lie among the system's, as below /opt."""
    home = os.path.realpath(Path.home())
    if home == os.sep or not is_inside(home, os.path.realpath(folder)):
        yield folder
    elif os.path.realpath(folder) != home:
        for entry in glob.glob(f"{glob.escape(folder)}/*"):
            yield from _without_home(entry)


def readable_folders(search_path: Iterable[str], installations: Iterable[str]) -> list[str]:
    """The system, the programs on the search path, and the toolkits and environments that are named."""
    system = list(system_folders())
    folders = [folder for folder in search_path if os.path.isabs(folder) and not is_shared_folder(folder)]
    programs = [
        os.path.realpath(program)
        for folder in folders
        if not any(is_inside(os.path.realpath(folder), each) for each in system)
        for program in glob.glob(f"{glob.escape(folder)}/*")
        if os.path.islink(program) and os.path.isfile(program) and os.access(program, os.X_OK)
    ]
    wanted = [*installations, *folders, *programs]
    for folder in {*folders, *map(os.path.dirname, programs)}:
        wanted += _installed_with(os.path.normpath(folder))
    wanted += [base for prefix in list(wanted) for base in _base_pythons(prefix)]
    own = (path for path in wanted if os.path.isabs(path) and not is_shared_folder(path))
    return list(dict.fromkeys([*system, *own]))


def python_environment(prefix: str) -> list[str]:
    """With the folders of the packages that are installed for editing."""
    if not glob.glob(f"{glob.escape(prefix)}/bin/python*"):
        return []
    lists = glob.glob(f"{glob.escape(prefix)}/lib/python3*/*-packages/*.pth")
    edited = (folder for path in lists for folder in re.findall(r"(?m)^/.*", text_or_nothing(path)))
    return [*_installed_with(f"{prefix}/bin"), *edited]


def _installed_with(programs: str) -> list[str]:
    prefix, name = os.path.split(programs)
    if name not in ("bin", "sbin", "shims", "condabin") or is_shared_folder(prefix):
        return []
    # Shims are those of pyenv and its like, which keep their programs beside them.
    if name == "shims" or os.path.isdir(os.path.join(prefix, "conda-meta")):
        return [prefix]
    parts = [os.path.join(prefix, part) for part in _OF_A_PREFIX]
    return [*parts, *glob.glob(f"{glob.escape(prefix)}/share/cmake-*")]


def _base_pythons(path: str) -> list[str]:
    """What a virtual environment was made from."""
    settings = path if path.endswith("pyvenv.cfg") else os.path.join(path, "pyvenv.cfg")
    homes = re.findall(r"(?m)^home = (/.*/bin)$", text_or_nothing(settings))
    return [
        part for home in homes if glob.glob(f"{glob.escape(home)}/python*") for part in _installed_with(home)
    ]
