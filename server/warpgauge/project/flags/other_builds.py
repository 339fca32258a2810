"""Notices a build that is not asked, such as Bazel's or a shell script, and that may compile a file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import folders_above
from warpgauge.project.project import Project

# These list whole folders in too many ways to follow, so a mention of CUDA is enough.
_DESCRIPTIONS = (
    *("CMakeLists.txt", "meson.build", "setup.py", "BUILD", "BUILD.bazel", "BUCK"),
    *("SConstruct", "SConscript", "wscript", "xmake.lua", "premake5.lua", "build.rs"),
)
# These are watched even while they do not exist.
_USUAL = (*_DESCRIPTIONS[:5], "Makefile", "makefile", "GNUmakefile", "build.sh")
_MAKEFILE = re.compile(r"(?:gnu)?makefile(?:\.\w+)?|.*\.(?:mk|mak|make)", re.IGNORECASE)
_SCRIPT = re.compile(
    r"(?!test_|conftest)(?:.*\.(?:\w{0,2}sh|bat|cmd|ps1|py|pl|rb|jl|cmake|ninja|bzl|pro|gyp|nix|slurm|sbatch|pbs)"
    r"|\.?justfile|(?:docker|rake|snake|tup)file|(?:taskfile|\.gitlab-ci)\.ya?ml|(?:pixi|pyproject)\.toml"
    r"|(?:tasks|package)\.json)",
    re.IGNORECASE,
)
_SCRIPT_FOLDERS = ("scripts", "script", "tools", "cmake", "make", "mk", "ci", "build", ".vscode")
_MOST_SCRIPTS_IN_A_FOLDER = 200

_MENTIONS_CUDA = re.compile(r"cuda|nvcc|\.cu\b", re.IGNORECASE)
_MENTIONS_COMPILER = re.compile(r"nvcc|cudacxx|cpp_extension", re.IGNORECASE)
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# A wildcard, a suffix rule, or a name that a variable completes: *.cu, ${T}.cu, $1.cu, name + ".cu".
_ANY_FILE = re.compile(r"""(?:[*%@<)}\]"']|\$\w+|^)\.cu\b""", re.MULTILINE)
_SOME_FILE = re.compile(r"\w\.cu\b")
# nvcc is given a variable, which may hold any file: nvcc -O3 "$1".
_COMPILES_VARIABLE = re.compile(
    r"""(?:nvcc|cudacxx)[)}"']*[ \t]+(?![=:?+&|>]|-V\b|--version)[^\n|;&]{0,2000}[$%{]""", re.IGNORECASE
)


def unread_script(project: Project, path: str) -> str | None:
    """The path, relative to the root, of a build script that may compile the file."""
    stem = re.escape(os.path.splitext(os.path.basename(path))[0])
    names_it = re.compile(rf"(?<![\w-]){stem}\.(?:cu|o)\b|(?<![\w-]){re.escape(os.path.basename(path))}\b")
    for folder in folders_above(path, project.root):
        project.watched.update(os.path.join(folder, name) for name in _USUAL)
        for script in _scripts_in(folder):
            if _may_build(os.path.basename(script), text_or_nothing(script), names_it):
                project.watched.add(script)
                return os.path.relpath(script, project.root)
    return None


def _scripts_in(folder: str) -> Iterator[str]:
    for name in _DESCRIPTIONS:
        yield os.path.join(folder, name)
    for each in (folder, *(os.path.join(folder, name) for name in _SCRIPT_FOLDERS)):
        try:
            names = sorted(os.listdir(each), key=lambda name: (name not in _USUAL, name))
        except OSError:
            continue
        paths = (os.path.join(each, name) for name in names if name not in _DESCRIPTIONS)
        yield from islice(filter(_is_script, paths), _MOST_SCRIPTS_IN_A_FOLDER)


def _is_script(path: str) -> bool:
    name = os.path.basename(path)
    if _MAKEFILE.fullmatch(name) or _SCRIPT.fullmatch(name):
        return True
    if "." in name or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


def _may_build(name: str, text: str, names_it: re.Pattern[str]) -> bool:
    if name in _DESCRIPTIONS:
        return bool(_MENTIONS_CUDA.search(text))
    # Other scripts do many jobs, so they must lead to this file. A Makefile's rule may be defined elsewhere.
    if not _MAKEFILE.fullmatch(name) and not _MENTIONS_COMPILER.search(text):
        return False
    text = _COMMENT.sub("", text).replace("\\\n", " ")
    if names_it.search(text) or _ANY_FILE.search(text):
        return True
    return not _SOME_FILE.search(text) and bool(_COMPILES_VARIABLE.search(text))
