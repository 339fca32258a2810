"""The reader of `setup.py`."""

from __future__ import annotations

from contextlib import suppress

from warpgauge.model import Location
from warpgauge.project.builds.commands import Reading, Unknown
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


def _optional_build(script: str, default: Build, surroundings: Surroundings) -> Build:
    with suppress(Exception):  # as above
        return optional_commands(World(script, surroundings, 2 * _STEPS), default)
    return Build(obstacle=Unknown(Location(script, 1), "cannot be followed"))


def read(script: str, file: str, surroundings: Surroundings) -> Reading:
    def default_in(own: Surroundings) -> Build:
        return own.remembered((__name__, script), lambda inner: _default_build(script, inner))

    build = default = default_in(surroundings)
    if file not in default.commands and default.options:
        key = __name__, script, "options"
        build = surroundings.remembered(key, lambda own: _optional_build(script, default_in(own), own))
    if file in build.commands:
        return Reading(tuple(build.commands[file]))
    return Reading(obstacle=default.obstacle or build.obstacle)
