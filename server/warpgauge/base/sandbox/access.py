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


def readable_folders(
    project: str, search_path: Iterable[str], pythons: Iterable[str] = (), others: Iterable[str] = ()
) -> list[str]:
    """The project, the system, the programs on the search path, Python's environments and the `others`.

    Nothing inside the project widens this, since a link or a .pth file there may have come with it.
    """

    def is_foreign(path: str) -> bool:
        is_own = is_inside(path, project) and not is_shared_folder(project)
        return os.path.isabs(path) and not is_shared_folder(path) and not is_own

    system = list(system_folders())
    folders = list(filter(is_foreign, search_path))
    linked_programs = [
        os.path.realpath(program)
        for folder in folders
        if not any(is_inside(os.path.realpath(folder), each) for each in system)
        for program in glob.glob(f"{glob.escape(folder)}/*")
        if os.path.islink(program) and os.path.isfile(program) and os.access(program, os.X_OK)
    ]
    wanted = [*others, *folders, *linked_programs]
    prefixes = {os.path.realpath(prefix) for prefix in pythons if prefix}
    for folder in {*folders, *map(os.path.dirname, linked_programs)}:
        wanted += _installed_with(os.path.normpath(folder))
        prefixes.add(os.path.dirname(os.path.normpath(folder)))
    for prefix in prefixes:
        wanted += _python_environment(prefix) if is_foreign(prefix) else []
        # What a virtual environment was made from.
        for base in re.findall(r"(?m)^home = (/.*)/bin$", text_or_nothing(f"{prefix}/pyvenv.cfg")):
            wanted += _python_environment(base) if is_foreign(os.path.realpath(base)) else []
    own = [] if is_shared_folder(project) else [project]
    return list(dict.fromkeys([*system, *own, *filter(is_foreign, wanted)]))


def _python_environment(prefix: str) -> list[str]:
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
