"""double-precision: a literal or a call that drags a kernel of floats into doubles."""

from __future__ import annotations

import re
from collections.abc import Iterator

from warpgauge.checks.check import Check, Subject, TextOf
from warpgauge.model import Code, Edit, Finding, Kernel, Proposal, ProposalKind, Report, Severity
from warpgauge.model.facts import Widenings
from warpgauge.source.scopes import function_at
from warpgauge.source.text import Lines, Span, code_only, without_comments

_LITERAL = r"(?<![\w.])(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)(?![\w.])"
_CALL = re.compile(
    r"(?<![\w.])(?:std::)?(?:pow|exp2?|log(?:2|10|1p)?|r?sqrt|cbrt|a?(?:sin|cos|tan)h?|atan2|erfc?|hypot|fmod)(?=\s*\()"
)
_CONSTANT = re.compile(
    rf"(?:#\s*define\s+(\w+)\s+[-(\s]*|\bconst(?:expr)?\s+(?:double|auto)\s+(\w+)\s*=\s*-?){_LITERAL}"
)
_OF_THE_LIBRARY = r"M_(?:PI|E|SQRT|LN|LOG|[12]_)\w*|CUDART_\w+(?<!_F)"
_LONGEST_STATEMENT = 600


def run(subject: Subject) -> Iterator[Finding]:
    for kernel in subject.kernels:
        for place in subject.fact(Widenings).lines.get(kernel.mangled_name, ()):
            text = subject.text_of(place.path)
            if causes := _causes(text, place.line):
                word = causes[0].of(text)
                verb = "is called for doubles" if _CALL.match(text, causes[0].start) else "is a double"
                message = (
                    f"{word} {verb}, so {kernel.name} computes this in double precision, though its data "
                    f"are single. {kernel.arch} does that at a small fraction of the rate of floats. "
                    f"Write {_as_float(text, causes[0])}."
                )
                yield CHECK.finding(Lines(text).location(place.path, causes[0]), message, kernel)


def _causes(text: str, line: int) -> list[Span]:
    """The literals and named constants of the line's statement; without any, its calls.

    Empty in a function that says `double`, whose author knows.
    """
    code, whole = code_only(text), Lines(text).span(line)
    scope = function_at(code, whole.end - 1) or function_at(code, whole.start)
    body = code[scope.declaration : scope.body.end] if scope else whole.of(code)
    if re.search(r"\bdouble\b", _CONSTANT.sub("", body)):
        return []
    start = max(whole.start - _LONGEST_STATEMENT, *(code.rfind(each, 0, whole.start) + 1 for each in ";{}"))
    rest = re.compile(r"[;{}]|\Z").search(
        code, max(whole.start, whole.start + len(whole.of(code).rstrip()) - 1)
    )
    end = min(rest.start() if rest else whole.end, whole.end + _LONGEST_STATEMENT)
    names = [re.escape(each[1] or each[2]) for each in _CONSTANT.finditer(without_comments(text))]
    constants = re.compile(rf"{_LITERAL}|\b(?:{'|'.join([_OF_THE_LIBRARY, *names])})\b")
    found = [each for each in constants.finditer(code, start, end) if not _is_converted(code, each)]
    return [Span(*each.span()) for each in found or list(_CALL.finditer(code, start, end))[:1]]


def _is_converted(code: str, constant: re.Match[str]) -> bool:
    """As in `(float)M_PI` or `float x = 0.5;`, which the compiler folds."""
    before, after = (
        code[max(0, constant.start() - 30) : constant.start()],
        code[constant.end() :][:9].lstrip(),
    )
    is_cast = re.search(r"\(float\)\s*$", before) or (
        re.search(r"float>?\s*\(\s*$", before) and after[:1] == ")"
    )
    return bool(is_cast or (re.search(r"[^-+*/=!<>]=\s*-?$", before) and after[:1] in ";,"))


def _as_float(text: str, cause: Span) -> str:
    word = cause.of(text)
    if _CALL.match(text, cause.start):
        return f"{word.removeprefix('std::')}f"
    return f"{word}f" if re.fullmatch(_LITERAL, word) else f"float({word})"


def _fixes(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    place, text = finding.location, text_of(finding.location.path)
    edits = tuple(Edit(each.start, each.end, _as_float(text, each)) for each in _causes(text, place.line))
    if edits:
        title = f"Compute in floats: {', '.join(each.text for each in edits[:3])}"
        yield Proposal(ProposalKind.FIX, title, place.path, edits, (kernel,), is_sure=True)


CHECK = Check(
    Code.DOUBLE_PRECISION,
    Severity.INFORMATION,
    "A kernel of floats computes in doubles, on a GPU where that is slow",
    run,
    needs=(Widenings,),
    fixes=_fixes,
)
