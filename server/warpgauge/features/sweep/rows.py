"""Measures a sweep's rows on the text that Apply would give.

Where Apply can give none, the row's instance is added to the file and compiled there, and the row says why.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from warpgauge.base.jobs import Job
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.purpose import Purpose
from warpgauge.engine.variants.builder import Built
from warpgauge.features.bench.language.value_types import value_type
from warpgauge.features.edited import Edited
from warpgauge.features.sweep.applying import RowChange, change_for
from warpgauge.features.sweep.figures import variant_of
from warpgauge.features.sweep.launches import (
    Role,
    as_given,
    has_a_fixed_block,
    in_step,
    launches_before,
    lent,
    ties,
)
from warpgauge.features.sweep.space import Expressions, Point
from warpgauge.features.sweep.subject import Swept, arguments_of, macro_in, swept_instance
from warpgauge.model import Access, Kernel, Launch, Location, Stage, WarpgaugeError
from warpgauge.model.kernels import most_demanding
from warpgauge.model.sweeps import Variant
from warpgauge.occupancy.working_size import launches_of
from warpgauge.ptx.positions import without_positions


@dataclass(frozen=True)
class Measured:
    variant: Variant
    code: DeviceCode | None = None
    accesses: Callable[[Job], list[Access]] | None = None  # for a row with the file's own launch


class Rows:
    """Safe to use from several threads."""

    def __init__(
        self,
        analyzer: Analyzer,
        swept: Swept,
        points: Sequence[Point],
        until: Stage,
        purpose: Purpose,
        job: Job,
    ) -> None:
        self._analyzer, self._swept, self._points, self._until = analyzer, swept, points, until
        self._purpose, recipes = purpose, [swept.recipe(point.values) for point in points]
        self._builder = analyzer.builder(swept.analysis, recipes, job, purpose)
        self._before = swept.whole if swept.is_unused else analyzer.analyze(swept.whole.snapshot, job, until)
        self._expressions = Expressions(swept, ())
        self._unedited = Edited(self._before, self._before, {})

    def measure(self, number: int, job: Job) -> Measured:
        swept, point = self._swept, self._points[number]
        change = change_for(swept, point.values)
        if swept.is_unused:
            return self._added(point, self._builder.build(number, job), None, change.refusal)
        edited = self._edited(change, job)
        if change.macros and not _has_only_added(change.macros, swept, edited):
            change = replace(change, macros={}, left={**change.left, **change.macros})
            edited = self._edited(change, job)
        if error := edited.broken_build:
            return self._broken(point, error, edited, job)
        kernel = self._instance_in(edited, point.values)
        if kernel and not change.left and self._has_values(kernel, point.values):
            return self._applied(point, kernel, edited, change.refusal)
        refusal = change.refusal or f"the edit does not reach the code that launches {swept.kernel.name}"
        built = self._builder.build(number, job)
        is_in_the_file = all(map(swept.is_parameter, change.left))
        if is_in_the_file and built.kernel and (same := edited.counterpart(built.kernel)):
            return self._applied(point, same, edited, refusal, has_own_launch=True)
        return self._added(point, built, edited, refusal)

    def _edited(self, change: RowChange, job: Job) -> Edited:
        part = self._swept.analysis.snapshot
        in_python = {name: value for name, value in change.left.items() if self._swept.is_in_python(name)}
        if in_python and part.embedded and part.embedded.remade:
            remade = replace(part, embedded=part.embedded.remade(in_python))
            return Edited(self._before, self._analyzer.analyze(remade, job, self._until, self._purpose), {})
        if not change.edits and not change.macros:
            return self._unedited
        flags = [f"-D{name}={value}" for name, value in change.macros.items()]
        return Edited.of(self._analyzer, self._before, change.edits, self._until, job, flags, self._purpose)

    def _broken(self, point: Point, error: str, edited: Edited, job: Job) -> Measured:
        """A row with another type still gets figures, though the launch's arguments no longer suit it."""
        swept = self._swept
        names = [each.name for each in swept.parameters if each.is_type]
        types = {name: value for name, value in point.values.items() if name in names}
        rest = change_for(swept, {name: value for name, value in point.values.items() if name not in types})
        if types and rest.edits != change_for(swept, point.values).edits:
            edited = self._edited(rest, job)
            if not edited.broken_build and (kernel := self._instance_in(edited, {})):
                own = swept_instance(edited.after, kernel)
                builder = self._analyzer.builder(own.analysis, [own.recipe({**rest.left, **types})], job)
                return self._added(point, builder.build(0, job), edited, error)
        return Measured(Variant(point.values, failure=edited.new_error or error))

    def _applied(
        self, point: Point, kernel: Kernel, edited: Edited, refusal: str | None, has_own_launch: bool = False
    ) -> Measured:
        report = edited.after.report
        real = launches_of(kernel, report.launches)
        launches, mismatch = as_given(point, kernel, real, edited)
        if not has_own_launch:
            every = [each for k in self._instances(edited) for each in launches_of(k, report.launches)]
            launches = launches if point.block_dim else self._in_step(launches, point, kernel, edited)[0]
            mismatch = mismatch or self._in_step(every, point, kernel, edited)[1]
        refusal = refusal or mismatch or next(self._others_out_of_step(point, edited), None)
        variant = variant_of(point, kernel, launches, refusal)
        if not mismatch:
            variant = replace(variant, failure=variant.failure or edited.broken_launch)
        accesses = partial(self._accesses, kernel, edited) if launches == real else None
        return Measured(variant, edited.after.code_with(kernel), accesses)

    def _accesses(self, kernel: Kernel, edited: Edited, job: Job) -> list[Access]:
        snapshot = replace(edited.after.snapshot, only=lambda each: each.key == kernel.key)
        accesses = self._analyzer.analyze(snapshot, job, Stage.ACCESSES, self._purpose).report.accesses
        return [replace(each, location=edited.place_before(each.location)) for each in accesses]

    def _added(self, point: Point, built: Built, edited: Edited | None, refusal: str | None) -> Measured:
        if not (kernel := built.kernel):
            return Measured(Variant(point.values, failure=built.failure))
        launches = self._borrowed(point, kernel, edited) if edited else []
        launches = as_given(point, kernel, launches, None)[0]
        return Measured(variant_of(point, kernel, launches, refusal), built.code)

    def _borrowed(self, point: Point, kernel: Kernel, edited: Edited) -> list[Launch]:
        """The launches of the file's instance, if the row is sure to have the same block."""
        if not (owner := self._instance_in(edited, point.values)):
            return []
        every, instances = edited.after.report.launches, self._instances(edited)
        launches = lent(every, owner, kernel)
        blocks = [{each.block_dim for each in launches_of(instance, every)} for instance in instances]
        if blocks[1:] and all(each == blocks[0] for each in blocks):
            return launches
        stepped = self._in_step(launches, point, kernel, edited, is_lent=True)[0]
        differing = zip(self._swept.parameters, arguments_of(owner), arguments_of(kernel), strict=False)
        has_other_numbers = any(old != new and not parameter.is_type for parameter, old, new in differing)
        text_of = edited.after.text_of
        is_fixed = not blocks[1:] and all(
            has_a_fixed_block(each, text_of(each.location.path)) for each in launches
        )
        return stepped if stepped != launches or is_fixed or not has_other_numbers else []

    def _in_step(
        self, launches: Sequence[Launch], point: Point, kernel: Kernel, edited: Edited, is_lent: bool = False
    ) -> tuple[list[Launch], str | None]:
        if not (old := self._instance_in(self._unedited, {})):
            return list(launches), None
        found = list(ties(self._swept, point.values, old, kernel))
        role = Role.LENT if is_lent else Role.BLOCK_GIVEN if point.block_dim else Role.SWEPT
        return in_step(self._swept, launches, found, edited, role)

    def _others_out_of_step(self, point: Point, edited: Edited) -> Iterator[str]:
        """A constant that the row changes may size other kernels and their launches too."""
        before, after, own = edited.before, edited.after, self._instances(edited)
        values = {name: value for name, value in point.values.items() if not self._swept.is_parameter(name)}
        old_kernels = {each.key: each for each in before.report.kernels}
        for new in (k for k in after.report.kernels if k not in own and k.arch == after.report.arch):
            for launch in launches_of(new, after.report.launches):
                earlier = next(iter(launches_before(launch, edited)), None)
                if not earlier or not (old := old_kernels.get(earlier.kernel_key)) or old.triton:
                    continue
                if earlier.block_dim != launch.block_dim or _ptx_of(old, before) != _ptx_of(new, after):
                    other = swept_instance(before, old, is_named=True)
                    found = list(ties(other, values, old, new, swept_instance(after, new, is_named=True)))
                    if refusal := in_step(other, [launch], found, edited, Role.OTHER)[1]:
                        yield refusal

    def _instances(self, edited: Edited) -> list[Kernel]:
        swept, wanted = self._swept, self._swept.kernel
        text = swept.analysis.snapshot.embedded
        named = [
            each
            for each in edited.after.report.kernels
            if (each.path, each.arch, each.unit)
            == (wanted.path, swept.analysis.report.arch, text.unit if text else 0)
            and each.name.replace("(anonymous namespace)", "").partition("<")[0].rpartition("::")[2]
            == wanted.name
        ]
        own = [k for k in named if edited.place_before(Location(k.path, k.line or 0)).line == wanted.line]
        # The other branch of an #if has the kernel on another line.
        return own or (named if len(named) == 1 else [])

    def _instance_in(self, edited: Edited, values: Mapping[str, str]) -> Kernel | None:
        """The instance that matches most arguments: these values, and for the rest the swept instance's."""
        swept = self._swept
        wanted = [
            values.get(each.name, old) for each, old in zip(swept.parameters, swept.instance, strict=False)
        ]

        def likeness(kernel: Kernel) -> int:
            return sum(map(self._is_same, arguments_of(kernel), wanted))

        instances = self._instances(edited)
        best = max(map(likeness, instances), default=0)
        return most_demanding(each for each in instances if likeness(each) == best) if instances else None

    def _has_values(self, kernel: Kernel, values: Mapping[str, str]) -> bool:
        """Whether the edit has reached the instance. It cannot reach a launch that a macro writes."""
        swept = self._swept
        wanted = {**(swept.fixed(values) if swept.is_named else {}), **values}
        before = dict(zip((each.name for each in swept.parameters), swept.instance, strict=False))
        for parameter, argument in zip(swept.parameters, arguments_of(kernel), strict=False):
            if parameter.name in wanted and not parameter.is_pack:
                # An alias or an enumerator has another spelling in the instance's name.
                value, has_changed = wanted[parameter.name], argument != before.get(parameter.name)
                is_written = value in (
                    each.argument(swept.parameters.index(parameter)) for each in swept.mentions
                )
                may_be_alias = parameter.name in values and self._number(value) is None
                if not self._is_same(argument, value) and not (may_be_alias and (has_changed or is_written)):
                    return False
        return True

    def _is_same(self, argument: str, value: str) -> bool:
        if (number := self._number(value)) is not None:
            return number == self._number(argument)
        return (value_type(argument) or argument.replace(" ", "")) == (
            value_type(value) or value.replace(" ", "")
        )

    def _number(self, written: str) -> float | None:
        try:
            return self._expressions.number(re.sub(r"^\([\w: ]+\)(?=-?\d)", "", written), {})
        except WarpgaugeError:
            return None


def _ptx_of(kernel: Kernel, analysis: Analysis) -> tuple[str, str, int]:
    function = analysis.code_with(kernel).module.functions[kernel.mangled_name]
    return function.header, without_positions(function.body), kernel.static_shared_bytes


def _has_only_added(macros: Mapping[str, str], swept: Swept, edited: Edited) -> bool:
    """Whether the -D flags took effect and changed nothing else.

    They do not reach a compile by a Python library, and they replace flags that were guessed.
    """
    before, after = (
        swept.analysis.code_for(),
        edited.after.artifacts[0].code if edited.after.artifacts else None,
    )
    return bool(
        after
        and after.flags.caveats == before.flags.caveats
        and set(before.unit.options) <= set(after.unit.options)
        and all(macro_in(after.unit.options, name) == value for name, value in macros.items())
    )


def applicable(analyzer: Analyzer, swept: Swept, point: Point, job: Job) -> RowChange:
    """The row's edits, once the pipeline has found the edited text sound on each architecture."""
    change = change_for(swept, point.values)
    objection = change.refusal
    if change.edits and not objection:
        variant = (
            Rows(analyzer, swept, [point], Stage.COMPLETE, Purpose.COMPARING, job).measure(0, job).variant
        )
        objection = variant.failure or variant.refusal
    if change.edits and not objection and swept.is_unused:
        before = analyzer.analyze(swept.whole.snapshot, job)
        edited = Edited.of(analyzer, before, change.edits, Stage.COMPLETE, job)
        objection = edited.broken_build or edited.broken_launch
    if objection:
        raise WarpgaugeError(f"the row is not applied: {objection}")
    return change
