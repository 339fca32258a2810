"""Asks setup.py, by running it under `setup_probe.py` in the project's Python."""

from __future__ import annotations

import glob
import json
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from warpgauge.features.configure.ask_cmake import told_by_folder
from warpgauge.features.configure.stand_ins import capability
from warpgauge.features.configure.workshop import Told, Workshop
from warpgauge.model import WarpgaugeError
from warpgauge.project.builds.leftovers.folders import NINJA_FILE, read_build
from warpgauge.project.tree import folders_above
from warpgauge.toolchain.environment import assignments

_PROBE = str(Path(__file__).with_name("setup_probe.py"))
_SCRIPT_SUFFIXES = (".py", ".cfg", ".toml", ".json", ".txt", ".yaml", ".yml", ".ini")


def ask_setup_py(workshop: Workshop) -> Told:
    python, record = _python(workshop), workshop.temporary / "record"
    # A source named ../../x.cu puts its object that far above the build folder.
    build = workshop.kept.joinpath(*["build"] * 6)
    arguments = workshop.request.arguments
    variables = dict(word.split("=", 1) for word in arguments if "=" in word and word[0] != "-")
    options = [word for word in arguments if word.partition("=")[0] not in variables]
    words = ["build_ext", "--force", f"--build-temp={build}/temp", f"--build-lib={build}/lib", *options]
    workshop.announce([*(f"{n}={v}" for n, v in variables.items()), python, "setup.py", *words[:2], *options])
    record.touch()
    machine = workshop.machine
    probe = [python, _PROBE, str(record), machine.cuda_version, capability(machine.gpu_arch)]
    defaults = {"CUDA_HOME": machine.cuda_home, "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    env = {**defaults, **os.environ, **workshop.environment, "LC_ALL": "C.UTF-8"}
    # As in the activated environment, where its own ninja and cmake are found.
    env["PATH"] += os.pathsep + os.path.dirname(python)
    finished = workshop.run([*probe, workshop.copy.of(workshop.script), *words], env=env | variables)
    told = Told(status=finished.status, complaints=finished.stderr)
    for line in record.read_text().split("\n")[:-1]:
        _take(told, *json.loads(line))
    return told


def _take(
    told: Told, kind: str, path: str, detail: Any = None, variables: Mapping[str, str] | None = None
) -> None:
    assigned = assignments(variables or {})
    if kind == "opened":
        told.scripts += [path] if path.endswith(_SCRIPT_SUFFIXES) else []
    elif kind == "ninja" and not os.path.exists(os.path.join(path, "CMakeCache.txt")):
        with suppress(OSError):
            Path(path, NINJA_FILE).write_text(detail, errors="surrogateescape")
            commands = read_build(f"{path}/{NINJA_FILE}").commands
            told.commands += [(each.directory, (*assigned, *each.words)) for each in commands]
    elif kind == "command" and os.path.basename(detail[0]) == "cmake":
        chosen = [after or word[2:] for word, after in _with_values(detail) if word.startswith("-B")]
        generated = told_by_folder(os.path.join(path, *chosen[-1:]))
        told.commands += generated.commands
        told.scripts += generated.scripts
    elif kind == "command":
        told.commands.append((path, (*assigned, *detail)))


def _with_values(words: list[str]) -> list[tuple[str, str]]:
    return [
        (word, after if len(word) == 2 else "") for word, after in zip(words, [*words[1:], ""], strict=True)
    ]


def _python(workshop: Workshop) -> str:
    """The active environment's, the project's or that on PATH; the first of them that has PyTorch."""
    if chosen := workshop.request.python:
        if found := shutil.which(os.path.expanduser(chosen)):
            return os.path.abspath(found)
        raise WarpgaugeError(f"{chosen} is not a program")
    folders = folders_above(workshop.script, workshop.copy.root)
    prefixes = [
        *filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))),
        *(os.path.join(folder, name) for folder in folders for name in (".venv", "venv", "env")),
    ]
    names = [
        *(os.path.join(prefix, "bin", "python") for prefix in prefixes),
        "python3",
        "python",
        sys.executable,
    ]
    pythons = [os.path.abspath(found) for name in names if (found := shutil.which(name))]
    return min(pythons, key=lambda python: not _has_torch(python))


def _has_torch(python: str) -> bool:
    return bool(glob.glob(f"{glob.escape(str(Path(python).parents[1]))}/lib/python3*/*-packages/torch"))
