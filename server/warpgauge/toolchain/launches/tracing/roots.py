"""Chooses the functions to run, so that each launch is seen with its callers' values and conditions."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from warpgauge.model.facts import Callers
from warpgauge.toolchain.launches.gimple.program import HostProgram
from warpgauge.toolchain.launches.host_markers import LAUNCH, LAYOUT
from warpgauge.toolchain.launches.tracing.constants import Globals
from warpgauge.toolchain.launches.tracing.frame import number
from warpgauge.toolchain.launches.tracing.library import QUERY, SETS_ATTRIBUTE
from warpgauge.toolchain.launches.tracing.properties import FIELDS
from warpgauge.toolchain.launches.tracing.state import State
from warpgauge.toolchain.launches.tracing.storage import Storage
from warpgauge.toolchain.launches.tracing.tracer import Sighting, TooLong, Tracer

log = logging.getLogger(__name__)
# About statements. After that a function is read once more, without its callees and with its loops unknown.
_MOST_STEPS_FOR_ONE, _MOST_STEPS = 50_000, 80_000


@dataclass(frozen=True)
class Trace:
    root: str
    callers: Callers
    sightings: list[Sighting]


def tracer_for(program: HostProgram, code: str) -> Tracer:
    """`code` is the user's, preprocessed."""
    layout = program.functions.get(LAYOUT)
    offsets = [number(each) for call in (layout.statements() if layout else ()) for each in call.arguments]
    fields = {offset: name for offset, name in zip(offsets, FIELDS, strict=False) if offset is not None}
    storage = Storage(Globals(program.variable_names, program.unchanging, code, fields, program.functions_in))
    asking = (name for name in program.symbols if QUERY.match(name) or SETS_ATTRIBUTE.match(name))
    return Tracer(program, storage, program.leading_to([LAUNCH]), program.leading_to(asking))


def traces(tracer: Tracer) -> Iterator[Trace]:
    """First the functions that nothing here calls, then those that may be called in ways not yet seen."""
    program, done, steps_left = tracer.program, set[str](), _MOST_STEPS
    roots = [name for name in program.roots if name in tracer.launching]
    seen_sites: set[object] = set()

    def run(name: str, callers: Callers) -> Trace:
        nonlocal steps_left
        done.add(name)
        tracer.storage.written.clear()
        allowed = min(steps_left, _MOST_STEPS_FOR_ONE)
        tracer.sightings, tracer.steps_left, tracer.is_thorough = [], allowed, True
        try:
            tracer.run(program.functions[name], State())
            steps_left -= allowed - tracer.steps_left
        except TooLong:
            log.info("%s is too long to follow into its callees", name)
            steps_left -= allowed
            tracer.sightings, tracer.steps_left, tracer.is_thorough = [], 10**9, False
            tracer.run(program.functions[name], State())
        seen_sites.update(each.marker[0] for each in tracer.sightings)
        return Trace(name, callers, tracer.sightings)

    def has_unseen_site(name: str) -> bool:
        calls = (each for each in program.functions[name].statements() if each.callee == LAUNCH)
        return any(number(each.arguments[0]) not in seen_sites for each in calls)

    for name in roots:
        if name == "main" or not program.is_used(name):
            yield run(name, Callers.FOLLOWED)
    for name in (each for each in roots if each not in done):
        if name in program.address_taken and name not in tracer.entered:
            yield run(name, Callers.UNSEEN)
        elif has_unseen_site(name) or (program.is_exported(name) and "main" not in program.symbols):
            yield run(name, Callers.OTHER_FILES)
    while waiting := sorted(tracer.skipped - done):
        yield run(waiting[0], Callers.UNSEEN)
