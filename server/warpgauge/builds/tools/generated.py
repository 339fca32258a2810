"""Takes the commands from a folder that CMake or Meson has generated, and has ninja make its headers."""

from __future__ import annotations

import os
import re

from warpgauge.base.problem import BadFile
from warpgauge.builds.database import DATABASE_FILE, read_commands
from warpgauge.builds.leftovers.files import BuildFiles
from warpgauge.builds.leftovers.folders import NINJA_FILE, read_build
from warpgauge.builds.model import StandIn
from warpgauge.builds.stand_ins.recorder import BUILDS_TOOLS, STEP, Recorded
from warpgauge.builds.trial import Trial
from warpgauge.source.units import is_header

_CUSTOM_STEP = re.compile(r"(?m)^build ((?:\$.|[^$:|\n])+?)(?: \|(?:\$.|[^$:\n])+)?: CUSTOM_COMMAND")
_UP_TO_THE_OBJECTS = "cmake_object_order_depends_target_"


def take_commands(trial: Trial) -> None:
    """The database lacks FindCUDA's commands and custom ones, which only the generated build has."""
    database, manifest = (os.path.join(trial.build, name) for name in (DATABASE_FILE, NINJA_FILE))
    try:
        listed = read_commands(database) if trial.can_read(database) else {}
    except BadFile:
        listed = {}
    commands = [command for same_file in listed.values() for command in same_file]
    generated = read_build(manifest, files=BuildFiles(trial.can_read)).commands
    commands += [command for command in generated if command.file not in listed]
    calls = [Recorded(0, command.directory, tuple(command.words)) for command in commands]
    trial.reply.add(calls)
    if calls:
        _make_headers(trial, trial.text(manifest, most_mb=256), calls)


def _make_headers(trial: Trial, manifest: str, calls: list[Recorded]) -> None:
    outputs = [
        re.sub(r"\$(.)", r"\1", output)
        for step in _CUSTOM_STEP.findall(manifest)
        for output in re.findall(r"(?:\$.|[^$ ])+", step)
    ]
    goals = list(filter(is_header, outputs))
    # CMake gathers under one name all that must be done before a target is compiled.
    targets = {
        name for call in calls for name in re.findall(r"CMakeFiles/([^/]+)\.dir/", " ".join(call.words))
    }
    for name, needs in re.findall(rf"(?m)^build {_UP_TO_THE_OBJECTS}(\S+): phony \|\|(.*)", manifest):
        if name in targets and any(_UP_TO_THE_OBJECTS not in each and each != "." for each in needs.split()):
            goals.append(_UP_TO_THE_OBJECTS + name)
    if not goals:
        return
    # Here a compile can only be that of a generator.
    variables = {STEP: "recipe", BUILDS_TOOLS: "1"}
    ended = trial.run([trial.program("ninja"), "-k", "0", "--", *goals[:2000]], variables, trial.build)
    trial.reply.add(trial.recorder.take_calls())
    for output in filter(is_header, outputs if ended.status else ()):
        if not os.path.exists(os.path.join(trial.build, output)) or re.search(
            rf"(?m)^FAILED: .*{re.escape(output)}", ended.output
        ):
            failed = StandIn.of_header(f"the build failed to generate {os.path.basename(output)}", output)
            trial.reply.stand_ins.append((os.sep, failed))
