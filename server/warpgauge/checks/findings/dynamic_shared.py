"""dynamic-shared: a kernel uses more dynamic shared memory than its launch gives it, or none of that."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

from warpgauge.checks.check import Check, Phase, Subject, TextOf
from warpgauge.checks.launches.verdicts import AcceptedLaunch, LaunchVerdicts
from warpgauge.checks.places import code_location, signature_of, with_siblings
from warpgauge.model import Code, Edit, Finding, Kernel, Proposal, ProposalKind, Related, Report, Severity
from warpgauge.model.facts import Hazards, SharedReach
from warpgauge.occupancy.calculator import Footprint
from warpgauge.source.launches import CHEVRONS, site_at
from warpgauge.source.shared_arrays import TYPE_BYTES
from warpgauge.source.text import Lines, code_only, without_comments

_EXTERN = r"\b(?:extern\s+(?:volatile\s+)?__shared__|__shared__\s+extern)\b"
_DECLARATION = re.compile(
    rf"{_EXTERN}(?:\s+(?:volatile|__align__\s*\([^;\[]*\)))*\s*([^;\[]*?)\s*\b\w+\s*\[\s*\]"
)
_WIDER_TYPES = {name: size for name, size in TYPE_BYTES.items() if size > 1}
_RESIDENCY = r"(?:occupan|residen|(?:blocks?|ctas?)[\s_]*(?:per|/)[\s_]*(?:sm|multiproc))"
_INTENT = r"(?:limit|cap|restrict|reduc|lower|forc|keep|control|pin|pad)"
_DELIBERATE = re.compile(
    rf"{_INTENT}.{{0,40}}{_RESIDENCY}|{_RESIDENCY}\w*[\s_]?{_INTENT}"
    r"|throttl|ballast|dummy|on purpose|deliberat",
    re.IGNORECASE,
)
_LOSS_WORTH_SAYING = 0.1


@dataclass(frozen=True)
class _Shortfall(Finding):
    """A finding with what its fix writes: a factor for the launch's bytes, or else the bytes themselves."""

    factor: str | None = None
    needed: str | None = None


def run(subject: Subject) -> Iterator[Finding]:
    use, by_place = subject.fact(Hazards), dict[object, list[AcceptedLaunch]]()
    for launch in subject.fact(LaunchVerdicts).accepted:
        by_place.setdefault(launch.place, []).append(launch)
    for launches in by_place.values():
        reaches = [(each, use.reaches.get((each.kernel.mangled_name, each.call))) for each in launches]
        short = [_shortfall(launch, reach, subject.text_of) for launch, reach in reaches if reach]
        if short:
            # One edit serves all the sizes and instances that are launched here, so it must suit each.
            agree = len(short) == len(launches) and len({(s.factor, s.needed) for s in short}) == 1
            yield short[0] if agree else replace(short[0], factor=None, needed=None)
        elif all(each.kernel.mangled_name in use.unused_by for each in launches):
            yield from filter(None, (_waste(each, subject.text_of) for each in launches))


def _shortfall(launch: AcceptedLaunch, reach: SharedReach, text_of: TextOf) -> _Shortfall:
    kernel, given, reached = launch.kernel, reach.given_bytes, reach.reached_bytes
    declared = _declared_type(kernel, text_of(kernel.path))
    size = _element_bytes(reach, declared) if "sizeof" not in _bytes_as_written(launch, text_of) else None
    factor = size and (f"sizeof({declared})" if declared in _WIDER_TYPES else str(size))
    amount = f"{'' if reach.is_whole else 'at least '}{reached:,} bytes of " if reached else ""
    gives = f"{given:,}" if given else "none"
    details = ["It goes out of bounds, though CUDA accepts the launch."]
    if launch.call.shared_bytes is None:
        gives = "only one byte for each thread"
        details.append(f"That is with {given} threads.")
    fix = "Give it that many." if reached and reach.is_whole else "Give it enough."
    if factor:
        fix = f"Multiply by {factor}."
        details.append("The size is in bytes, not elements.")
    message = f"`{kernel.label}` uses {amount}dynamic shared memory, but the launch gives it {gives}. {fix}"
    needed = None
    if reach.is_whole and not given and not launch.call.caller:
        count, rest = divmod(reached, _WIDER_TYPES.get(declared, reached + 1))
        needed = str(reached) if rest else f"{count} * sizeof({declared})"
    places = [code_location(reach.place, text_of(reach.place.path))] if reach.place else []
    related = (Related(each, "this access is out of bounds") for each in places)
    finding = CHECK.finding(launch.place, message, kernel, related, details)
    return _Shortfall(**vars(finding), factor=factor or None, needed=needed)


def _element_bytes(reach: SharedReach, declared: str) -> int | None:
    """The size of an element, if the launch's bytes would be about right as a count of them."""
    sizes = (_WIDER_TYPES[declared],) if declared in _WIDER_TYPES else reach.element_bytes
    given, reached = reach.given_bytes, reach.reached_bytes
    return next((size for size in sizes if given * size / 2 < reached <= given * size), None)


def _declared_type(kernel: Kernel, text: str) -> str:
    """The element type of the kernel's extern __shared__ array, if it declares just one."""
    signature = signature_of(kernel, text)
    types = set(_DECLARATION.findall(signature.body.of(code_only(text)))) if signature else set()
    return " ".join(types.pop().split()) if len(types) == 1 else ""


def _bytes_as_written(launch: AcceptedLaunch, text_of: TextOf) -> str:
    text = text_of(launch.place.path)
    site = site_at(text, launch.place)
    return site.shared_bytes.of(code_only(text)) if site and site.shared_bytes else ""


def _waste(launch: AcceptedLaunch, text_of: TextOf) -> Finding | None:
    kernel, given = launch.kernel, launch.call.shared_bytes
    threads = prod(each or 0 for each in launch.call.block)
    if not given or not threads:
        return None
    now, without = (Footprint.of(kernel, each).at(threads).blocks_per_sm for each in (given, 0))
    if not now or without - now < without * _LOSS_WORTH_SAYING or _may_be_meant(launch, text_of):
        return None
    message = (
        f"`{kernel.label}` uses no dynamic shared memory, but the launch gives it {given:,} bytes. "
        f"Give it none, and an SM holds {without} blocks in place of {now}."
    )
    static = "Its __shared__ arrays of fixed size need no bytes from the launch."
    finding = CHECK.finding(
        launch.place, message, kernel, details=[static] * bool(kernel.static_shared_bytes)
    )
    return replace(finding, severity=Severity.INFORMATION)


def _may_be_meant(launch: AcceptedLaunch, text_of: TextOf) -> bool:
    """Whether the bytes are there to limit occupancy, or for code that this instance leaves out."""
    source, text = text_of(launch.kernel.path), text_of(launch.place.path)
    signature = signature_of(launch.kernel, source)
    if signature and re.search(_EXTERN, signature.body.of(without_comments(source))):
        return True
    lines, site, code = Lines(text), site_at(text, launch.place), code_only(text)
    words = [
        _with_comments(lines, launch.place.line, lines.line_of(site.end - 1) if site else launch.place.line)
    ]
    for name in re.findall(r"[^\W\d]\w*", _bytes_as_written(launch, text_of)):
        for assigned in list(re.finditer(rf"\b{name}\s*=(?!=)", code[: lines.span(launch.place.line).end]))[
            -1:
        ]:
            line = lines.line_of(assigned.start())
            words.append(_with_comments(lines, line, line))
    return any(map(_DELIBERATE.search, words))


def _with_comments(lines: Lines, first: int, last: int) -> str:
    """These lines and the comment right above them, as one line."""
    while first > 1 and lines[first - 1].lstrip().startswith(("//", "/*", "* ", "*/")):
        first -= 1
    return " ".join(lines[each].strip() for each in range(first, last + 1))


def _fixes(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    text = text_of(finding.location.path)
    site = site_at(text, finding.location)
    if not site or not site.block:
        return
    span = site.shared_bytes
    written = span.of(text) if span else ""
    if not isinstance(finding, _Shortfall):
        if not span:
            return
        title, edit = "Launch with no dynamic shared memory", Edit(span.start, span.end, "0")
    elif finding.factor and span:
        count = written if re.fullmatch(r"[\w\s.:*]+", written) else f"({written})"
        title = f"Multiply the size by {finding.factor}"
        edit = Edit(span.start, span.end, f"{count} * {finding.factor}")
    elif finding.needed and (written == "0" or (not span and site.form == CHEVRONS)):
        title = f"Give the launch {finding.needed} bytes of shared memory"
        end = site.block.end
        edit = Edit(span.start, span.end, finding.needed) if span else Edit(end, end, f", {finding.needed}")
    else:
        return
    instances = with_siblings(kernel, report.kernels)
    yield Proposal(ProposalKind.FIX, title, finding.location.path, (edit,), instances)


CHECK = Check(
    Code.DYNAMIC_SHARED,
    Severity.WARNING,
    "A kernel uses more dynamic shared memory than its launch gives it, or none of it",
    run,
    needs=(LaunchVerdicts, Hazards),
    fixes=_fixes,
    phase=Phase.SIMULATED,
)
