"""The reader of `setup.py`."""

from __future__ import annotations

from contextlib import suppress

from warpgauge.model import Location
from warpgauge.project.builds.commands import BuildCommand, Reader, Reading, Unknown
from warpgauge.project.builds.setup_py.exploration import Build, explore
from warpgauge.project.builds.setup_py.options import optional_commands
from warpgauge.project.builds.setup_py.world import World
from warpgauge.project.builds.surroundings import Surroundings

_STEPS = 80_000


def _default_build(script: str, surroundings: Surroundings) -> Build:
    world = World(script, surroundings, _STEPS)
    build = Build(obstacle=Unknown(Location(script, 1), "cannot be followed"))
    with suppress(Exception):  # a script can put any value anywhere, and none may cost the user the figures
        text = world.text(script)
        if text is not None and world.tree(text) is not None:
            build = explore(world)
    return build if world.mentions_cuda else Build()


def _optional_commands(script: str, surroundings: Surroundings) -> dict[str, list[BuildCommand]]:
    default = surroundings.remembered((__name__, script), lambda own: _default_build(script, own))
    try:
        return optional_commands(World(script, surroundings, _STEPS), default)
    except Exception:  # as above
        return {}


def _read(script: str, file: str, surroundings: Surroundings) -> Reading:
    default = surroundings.remembered((__name__, script), lambda own: _default_build(script, own))
    commands = default.commands.get(file)
    if not commands and default.options:
        optional = surroundings.remembered(
            (__name__, script, "options"), lambda own: _optional_commands(script, own)
        )
        commands = optional.get(file)
    return Reading(tuple(commands)) if commands else Reading(obstacle=default.obstacle)


READER = Reader("setuptools", ("setup.py",), _read)
