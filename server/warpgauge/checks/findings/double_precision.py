"""double-precision: a literal or a call that drags a kernel of floats into doubles."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from warpgauge.checks.check import Check, Subject, TextOf
from warpgauge.model import Code, Edit, Finding, Kernel, Proposal, ProposalKind, Report, Severity
from warpgauge.model.facts import Widenings
from warpgauge.source.scopes import function_at
from warpgauge.source.text import Lines, Span, code_only, without_comments
from warpgauge.source.units import is_header

_LITERAL = r"(?<![\w.])(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)(?![\w.])"
_CALL = re.compile(
    r"(?<![\w.])(?<!\w::)(?<!->)(?:(?:cuda::)?std::)?"
    r"(?:pow|exp2?|log(?:2|10|1p)?|r?sqrt|cbrt|a?(?:sin|cos|tan)h?|atan2|erfc?|hypot|fmod)(?=\s*\()"
)
_CONSTANT = re.compile(
    rf"(?:#\s*define\s+(\w+)\s+[-(\s]*|\bconst(?:expr)?\s+(?:double|auto)\s+(\w+)\s*=\s*-?){_LITERAL}"
)
_OF_THE_LIBRARY = r"M_(?:PI|E|SQRT|LN|LOG|[12]_)\w*|CUDART_\w+(?<!_F)"
_ALIAS = re.compile(
    r"\btypedef\s+(?P<type>double|float)\s+(?P<name>\w+)"
    r"|(?:\busing|#\s*define)\s+(?P<name2>\w+)[\s=]+(?P<type2>double|float)[ \t]*(?:;|$)",
    re.MULTILINE,
)
_OF_TWO_ARGUMENTS = ("pow", "atan2", "hypot", "fmod")
_SMALLEST_FLOAT, _LARGEST_FLOAT = 1.17e-38, 3.41e38
_LONGEST_STATEMENT = 600


@dataclass(frozen=True)
class _Doubles:
    """The names that the file and its headers give to constant doubles, and to the type."""

    constants: tuple[str, ...]
    types: tuple[str, ...]

    @classmethod
    def of(cls, report: Report, path: str, text_of: TextOf) -> _Doubles:
        paths = sorted({path, *filter(is_header, report.dependencies)})
        text = "\n".join(without_comments(text_of(each)) for each in paths)
        aliases = {(a["name"] or a["name2"], a["type"] or a["type2"]) for a in _ALIAS.finditer(text)}
        # A `real` that a macro makes either type is a float here, or the data would be doubles.
        types = (name for name, _ in aliases if (name, "float") not in aliases)
        return cls(tuple(each[1] or each[2] for each in _CONSTANT.finditer(text)), ("double", *types))


def run(subject: Subject) -> Iterator[Finding]:
    doubles = cache(lambda path: _Doubles.of(subject.report, path, subject.text_of))
    for kernel in subject.kernels:
        for place in subject.fact(Widenings).lines.get(kernel.mangled_name, ()):
            text = subject.text_of(place.path)
            if causes := _causes(text, place.line, doubles(place.path)):
                word = causes[0].of(text)
                verb = "is called for doubles" if _CALL.match(text, causes[0].start) else "is a double"
                advice = (
                    "Cast to the template's type, since another instance needs the double."
                    if _has_double_instance(kernel, subject.report)
                    else f"Write {_as_float(text, causes[0])}."
                )
                message = (
                    f"{word} {verb}, so {kernel.name} computes this in double precision, though its data "
                    f"are single. {kernel.arch} does that at a small fraction of the rate of floats. {advice}"
                )
                yield CHECK.finding(Lines(text).location(place.path, causes[0]), message, kernel)


def _has_double_instance(kernel: Kernel, report: Report) -> bool:
    others = (each for each in report.kernels if (each.path, each.line) == (kernel.path, kernel.line))
    return any(re.search(r"<.*\bdouble\b", each.name) for each in others)


def _causes(text: str, line: int, doubles: _Doubles) -> list[Span]:
    """The literals and named constants of the line's statement, then the calls that may take doubles.

    Empty where doubles are meant: the function names the type, printf takes them, or no float would do.
    """
    code, whole = code_only(text), Lines(text).span(line)
    scope = function_at(code, whole.end - 1) or function_at(code, whole.start)
    body = code[scope.declaration : scope.body.end] if scope else whole.of(code)
    if re.search(rf"\b(?:{'|'.join(doubles.types)})\b", _CONSTANT.sub("", body)):
        return []
    start = max(whole.start - _LONGEST_STATEMENT, *(code.rfind(each, 0, whole.start) + 1 for each in ";{}"))
    rest = re.compile(r"[;{}]|\Z").search(
        code, max(whole.start, whole.start + len(whole.of(code).rstrip()) - 1)
    )
    end = min(rest.start() if rest else whole.end, whole.end + _LONGEST_STATEMENT)
    literals = (float(each) for each in re.findall(_LITERAL, code[start:end]))
    if re.search(r"\bprintf\s*\(", code[start:end]) or any(
        each and not _SMALLEST_FLOAT < each < _LARGEST_FLOAT for each in literals
    ):
        return []
    constants = re.compile(rf"{_LITERAL}|\b(?:{'|'.join([_OF_THE_LIBRARY, *doubles.constants])})\b")
    found = [each for each in constants.finditer(code, start, end) if not _is_converted(code, each)]
    # sqrt(x) of a float stays a float, while pow(x, 3) does not.
    calls = list(_CALL.finditer(code, start, end))
    mixed = [each for each in calls if each[0].endswith(_OF_TWO_ARGUMENTS)]
    return [Span(*each.span()) for each in found + mixed or calls[:1]]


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
        return f"{word.rpartition(':')[2]}f"
    return f"{word}f" if re.fullmatch(_LITERAL, word) else f"float({word})"


def _fixes(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    place, text = finding.location, text_of(finding.location.path)
    causes = _causes(text, place.line, _Doubles.of(report, place.path, text_of))
    edits = tuple(
        Edit(each.start, each.end, _as_float(text, each))
        for each in sorted(causes, key=lambda each: each.start)
    )
    if edits and not _has_double_instance(kernel, report):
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
