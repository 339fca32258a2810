"""Records reports in a baseline, and compares them with one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from posixpath import basename

from warpgauge.binary.names import name_of
from warpgauge.features.gate.names import Names
from warpgauge.features.gate.notes import accuracy_notes, flag_notes
from warpgauge.features.gate.rules import change, is_less_sure
from warpgauge.features.gate.slowdowns import profile_of, slowdowns
from warpgauge.features.matching import matched
from warpgauge.model import Accuracy, Body, Compilation, FlagOrigin, Kernel, Report, WarpgaugeError
from warpgauge.model.accesses import Access
from warpgauge.model.baselines import Baseline, Change, Comparison, Difference, Record, Section, Slowdown
from warpgauge.occupancy.architectures import named_gpu
from warpgauge.occupancy.calculator import Footprint
from warpgauge.occupancy.working_size import working_size
from warpgauge.source.units import is_header, is_python


@dataclass(frozen=True)
class _Row:
    file: str
    arch: str
    signature: str
    record: Record
    kernel: Kernel | None = None
    through: str | None = None  # the file that was compiled, which for a header is one that includes it
    limited_by: tuple[str, ...] = ()

    @property
    def definition(self) -> tuple[str, str, str]:
        return self.record.defined_in or self.file, self.arch, self.signature


def is_recorded(kernel: Kernel) -> bool:
    """What Triton's cache has from other code, or may have, tells of this machine alone."""
    return not kernel.triton or kernel.accuracy == Accuracy.EXACT


def _compilations(report: Report) -> list[Compilation]:
    """Those that can be recorded. One for Triton stands also where its cache has nothing."""
    return [
        each
        for each in report.compilations
        if not (each.failed or each.has_no_code)
        and (
            FlagOrigin.TRITON not in each.flag_origins
            or any(each.made(k) and is_recorded(k) for k in report.kernels)
        )
    ]


def _rows(report: Report, names: Names) -> Iterator[_Row]:
    file, taken = names.of(report.path), set[tuple[str, str]]()
    accesses: dict[tuple[str, str], list[Access]] = {}
    for each in report.accesses:
        accesses.setdefault((each.mangled_name, each.arch), []).append(each)
    units = {each.arch: names.of(each.path) for each in report.compilations}
    for kernel in filter(is_recorded, report.kernels):
        size = working_size(kernel, report.launches_of(kernel))
        record = Record(
            kernel.registers,
            kernel.spill_store_bytes,
            kernel.stack_bytes,
            kernel.static_shared_bytes,
            size.occupancy.block,
            round(size.occupancy.occupancy, 4),
            None if kernel.path == report.path else names.of(kernel.path),
            kernel.spill_load_bytes,
            kernel.local_bytes,
            str(kernel.accuracy),
            profile_of(kernel, accesses.get((kernel.mangled_name, kernel.arch), ())),
            size.at_most,
            kernel.body != Body.WORKS,
        )
        signature, count = kernel.signature, 1
        while (kernel.arch, signature) in taken:  # static kernels of several files, in one binary
            signature = f"{kernel.signature} #{(count := count + 1)}"
        taken.add((kernel.arch, signature))
        yield _Row(
            file, kernel.arch, signature, record, kernel, units.get(kernel.arch), size.occupancy.limited_by
        )


def usual_archs(baseline: Baseline, file: str) -> list[str]:
    """The architectures that the baseline has for a file; for a new file, all those in the baseline."""
    sections = baseline.get(file) or {arch: each for own in baseline.values() for arch, each in own.items()}
    # A card is compiled with its own features, which its architecture's name does not ask for.
    return [each.gpu if each.gpu and named_gpu(each.gpu) else arch for arch, each in sorted(sections.items())]


def recorded(reports: Sequence[Report], names: Names) -> Baseline:
    baseline = {}
    for report in reports:
        rows, compilations = list(_rows(report, names)), _compilations(report)
        if report.compilations and not compilations:
            continue
        baseline[names.of(report.path)] = {
            each.arch: Section(
                each.compiler,
                {row.signature: row.record for row in rows if row.arch == each.arch},
                tuple(map(names.flag, each.flags)),
                each.code or each.arch,
                next(iter(each.gpus), None),
            )
            for each in compilations
        }
    return baseline


def compared(
    reports: Sequence[Report],
    baseline: Baseline,
    names: Names,
    path: str,
    is_this_runs: Callable[[str], bool],
    is_wanted: Callable[[str], bool] = lambda _: True,
    fails_on_slowdown: Collection[str] = (),
    ref: str | None = None,
) -> tuple[Comparison, list[tuple[Kernel, Difference]]]:
    """The comparison, and the kernels that regressed.

    Only the files that were compiled are compared, so a run may cover one shard or one file. `is_this_runs`
    tells whether this shard speaks for a file. `is_wanted` tells by its signature whether the run would have
    reported a kernel. `fails_on_slowdown` lists the files whose settings say so. `ref` names the commit that
    stands for a baseline; its names are surely this repository's, even if no file is known.
    """
    compilers = {
        (names.of(each.path), each.arch): each for report in reports for each in _compilations(report)
    }
    unknown = {(file, arch) for file, arch in compilers if baseline.get(file) and arch not in baseline[file]}
    if unknown and unknown == compilers.keys() and not ref:
        held = ", ".join(sorted({arch for file, _ in unknown for arch in baseline[file]}))
        raise WarpgaugeError(
            f"nothing can be compared: {path} is for {held}, and this run for {_archs(unknown)}; "
            "give the same --arch"
        )
    now = [row for report in reports for row in _rows(report, names)]
    known = [
        _Row(file, arch, signature, record)
        for file, sections in baseline.items()
        for arch, section in sections.items()
        for signature, record in section.kernels.items()
    ]
    gone = names.gone(baseline)
    emptied = {names.of(each.path) for each in reports if not each.compilations and not each.diagnostics}
    is_covered, present = _coverage(reports, names), {row.definition for row in now}
    wanted = [row for row in known if row.definition in present or is_wanted(row.signature)]
    before = [
        row
        for row in wanted
        if row.file in gone or row.file in emptied or ((row.file, row.arch) in compilers and is_covered(row))
    ]
    pairs = matched(
        now,
        before,
        lambda row: (row.file, row.arch, row.signature),
        lambda row: (row.file, row.arch, name_of(row.signature).short),  # its parameters changed
        lambda row: (row.arch, row.signature),  # it moved to another file
    )
    earlier = _with_copies(now, {n: before[index] for n, index in pairs.items()}, known)
    differences = [
        _difference(row, old, row.file in fails_on_slowdown) for row, old in zip(now, earlier, strict=True)
    ]
    regressed = [
        (r.kernel, d)
        for r, d in zip(now, differences, strict=True)
        if r.kernel and d and d.change == Change.REGRESSED
    ]
    # A variant that this machine's cache lacks has not left the code.
    cached = {
        names.of(c.path) for each in reports for c in each.compilations if FlagOrigin.TRITON in c.flag_origins
    }
    taken = set(pairs.values())
    removed = [
        row
        for index, row in enumerate(before)
        if index not in taken and row.file not in cached
        if row.file not in gone or names.is_in_a_given_folder(row.file)
    ]
    seen = {row.definition for row in (*filter(None, earlier), *removed)}
    left_out = [row for row in wanted if row.definition not in seen and is_this_runs(row.file)]
    changed = [each for each in differences if each]
    unchanged = len(differences) - len(changed)
    changed += (
        Difference(Change.REMOVED, row.file, row.arch, row.signature, row.record, None)
        for row in removed
        if row.file not in gone or is_this_runs(row.file)
    )
    # Under --against, other files are analysed only to find what has moved.
    checked = {names.of(each.path) for each in reports} | set(filter(is_python, baseline.keys() - gone))
    not_compared = _named(row for row in left_out if not ref or row.file in checked)
    against = ref or "the baseline"
    notes = [
        *_notes(baseline, compilers, unknown, bool(ref) or any(earlier)),
        *flag_notes(reports, baseline, names, against),
        *accuracy_notes(
            ((old.record, row.record) for row, old in zip(now, earlier, strict=True) if old),
            against,
        ),
    ]
    return Comparison(path, tuple(changed), unchanged, tuple(notes), not_compared), regressed


def _named(rows: Iterable[_Row]) -> tuple[str, ...]:
    by_file: dict[str, list[_Row]] = {}
    for row in rows:
        by_file.setdefault(row.file, []).append(row)
    return tuple(f"{file} ({_kernels_in_words(rows)})" for file, rows in sorted(by_file.items()))


def _kernels_in_words(rows: Sequence[_Row]) -> str:
    first, *others = sorted({name_of(row.signature).short for row in rows})
    archs = ", ".join(sorted({row.arch for row in rows}))
    return f"{first} and {len(others)} more on {archs}" if others else f"{first} on {archs}"


def _coverage(reports: Sequence[Report], names: Names) -> Callable[[_Row], bool]:
    """A header is compiled through a file that includes it, whose other kernels are not part of the run."""
    headers = {names.of(each.path) for each in reports if is_header(each.path)}
    whole = {names.of(each.path) for r in reports if not is_header(r.path) for each in r.compilations}
    return lambda row: row.file in whole or (row.record.defined_in or row.file) in headers


def _with_copies(now: Sequence[_Row], paired: dict[int, _Row], known: Sequence[_Row]) -> list[_Row | None]:
    """Each row's baseline row, if any. A kernel is not new just because its file was included or copied."""
    by_definition, files = {row.definition: row for row in known}, {row.file for row in known}
    by_unit: dict[tuple[str | None, str, str], _Row] = {(r.file, r.arch, r.signature): r for r in known}
    earlier = [
        paired.get(n)
        or by_definition.get(row.definition)
        or by_unit.get((row.through, row.arch, row.signature))  # it moved from there into a header
        for n, row in enumerate(now)
    ]
    strays = [n for n, row in enumerate(now) if not earlier[n] and row.file not in files]
    copies = matched(
        [now[n] for n in strays], known, lambda row: (basename(row.file), row.arch, row.signature)
    )
    for stray, index in copies.items():
        earlier[strays[stray]] = known[index]
    return earlier


def _difference(row: _Row, earlier: _Row | None, is_strict: bool) -> Difference | None:
    before = earlier.record if earlier else None
    found = change(before, _like(before, row))
    old, new = before and before.profile, row.record.profile
    slower = faster = tuple[Slowdown, ...]()
    if before and old and new and not before.is_empty and not row.record.is_empty:
        slower = tuple(slowdowns(old, new))
        faster = () if is_less_sure(before, row.record) else tuple(slowdowns(new, old))
    if is_strict and not all(each.is_guessed for each in slower):
        found = Change.REGRESSED
    elif (slower or faster) and found != Change.REGRESSED:
        found = Change.CHANGED if slower else Change.IMPROVED
    if not found:
        return None
    return Difference(
        found, row.file, row.arch, row.signature, before, row.record, slower, faster, row.limited_by
    )


def _like(before: Record | None, row: _Row) -> Record:
    """Against an upper bound, the kernel's own bound shows a loss, whatever its launches have become."""
    if not before or not before.occupancy_is_upper_bound or not row.kernel:
        return row.record
    bound = round(Footprint.of(row.kernel).at(row.record.block).occupancy, 4)
    return replace(row.record, occupancy_is_upper_bound=True) if bound < before.occupancy else row.record


def _archs(units: set[tuple[str, str]]) -> str:
    return ", ".join(sorted({arch for _, arch in units}))


def _notes(
    baseline: Baseline,
    compilers: dict[tuple[str, str], Compilation],
    unknown: set[tuple[str, str]],
    any_matched: bool,
) -> Iterator[str]:
    pairs = {
        (now.compiler_name, baseline[file][arch].compiler, now.compiler)
        for (file, arch), now in compilers.items()
        if arch in baseline.get(file, ())
    }
    for name, then, now in sorted(pairs):
        if then != now:
            yield f"The baseline is from {name} {then}, and this is {now}: that alone can change the figures."
    if unknown:
        yield f"The baseline has no figures for {_archs(unknown)}, so the kernels count as new there."
    files = {file for file, _ in compilers}
    if files and baseline and files.isdisjoint(baseline) and not any_matched:
        yield f"The baseline knows none of these files; it has names such as {min(baseline)}."
