"""double-precision: a literal or a call that drags a kernel of floats into doubles."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from warpgauge.checks.check import Check, Subject, TextOf
from warpgauge.model import Code, Edit, Finding, Kernel, Location, Proposal, ProposalKind, Report, Severity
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
_PLAIN_VALUE = re.compile(rf"[-(\s]*({_LITERAL})[) \t]*(?:;|$)", re.MULTILINE)
_LIBRARY_VALUES = {
    "M_E": math.e,
    "M_LOG2E": math.log2(math.e),
    "M_LOG10E": math.log10(math.e),
    "M_LN2": math.log(2),
    "M_LN10": math.log(10),
    "M_PI": math.pi,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 1 / math.pi,
    "M_2_PI": 2 / math.pi,
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
    "CUDART_PI": math.pi,
}
_DEFINED_FUNCTION = re.compile(r"\b__device__\b[^;{}()]*?(\w+)\s*\(")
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

    text: str
    constants: tuple[str, ...]
    types: tuple[str, ...]
    float_types: tuple[str, ...]
    values: Mapping[str, float]  # of the constants that are one literal, and the same in each definition
    own_functions: frozenset[str]

    @classmethod
    def of(cls, report: Report, path: str, text_of: TextOf) -> _Doubles:
        paths = sorted({path, *filter(is_header, report.dependencies)})
        text = "\n".join(without_comments(text_of(each)) for each in paths)
        aliases = {(a["name"] or a["name2"], a["type"] or a["type2"]) for a in _ALIAS.finditer(text)}
        # A `real` that a macro makes either type is a float here, or the data would be doubles.
        floats = tuple(name for name, kind in aliases if kind == "float")
        types = (name for name, _ in aliases if name not in floats)
        defined: dict[str, set[float | None]] = {}
        for each in _CONSTANT.finditer(text):
            defined.setdefault(each[1] or each[2], set()).add(_value_in(text, each))
        values = {name: value for name, (value, *others) in defined.items() if value and not others}
        functions = frozenset(_DEFINED_FUNCTION.findall(text))
        return cls(text, tuple(defined), ("double", *types), floats, _LIBRARY_VALUES | values, functions)


def _value_in(text: str, definition: re.Match[str]) -> float | None:
    start = definition.end(1) if definition[1] else text.index("=", definition.end(2)) + 1
    plain = _PLAIN_VALUE.match(text, start)
    return plain and float(plain[1]) * (-1) ** text.count("-", start, plain.start(1))


@dataclass(frozen=True)
class _Narrowable(Finding):
    """Floats would give the same result, but for its last digits."""

    edits: tuple[Edit, ...] = ()


def run(subject: Subject) -> Iterator[Finding]:
    doubles = cache(lambda path: _Doubles.of(subject.report, path, subject.text_of))
    for kernel in subject.kernels:
        for place in subject.fact(Widenings).lines.get(kernel.mangled_name, ()):
            if causes := _causes(subject.text_of(place.path), place.line, doubles(place.path)):
                yield _finding(subject, kernel, place, causes, doubles(place.path))


def _finding(
    subject: Subject, kernel: Kernel, place: Location, causes: list[Span], doubles: _Doubles
) -> Finding:
    # The parser takes a while to import, and most files have no such finding.
    from warpgauge.source.precision import Names, survives_floats

    text = subject.text_of(place.path)
    lines, statement = Lines(text), _statement(code_only(text), place.line)
    own_lines = range(lines.line_of(statement.start), lines.line_of(statement.end) + 1)
    is_rounded = any(Location(place.path, line) in subject.fact(Widenings).rounding for line in own_lines)
    edits: tuple[Edit, ...] = ()
    names = Names(doubles.text, doubles.values, doubles.float_types, doubles.own_functions)
    if is_rounded or not survives_floats(code_only(text), causes, names):
        advice = "Floats could change the result, so no fix is offered."
    elif _has_double_instance(kernel, subject.report):
        advice = "Cast to the template's type, since another instance needs the double."
    else:
        advice = f"Write `{_as_float(text, causes[0])}`."
        in_order = sorted(causes, key=lambda each: each.start)
        edits = tuple(Edit(each.start, each.end, _as_float(text, each)) for each in in_order)
    verb = "is called for doubles" if _CALL.match(text, causes[0].start) else "is a double"
    message = f"`{causes[0].of(text)}` {verb}, so this is computed in slow double precision. {advice}"
    details = [
        f"The data of `{kernel.label}` are floats, and {kernel.arch} computes doubles at a small fraction "
        "of their rate."
    ]
    finding = CHECK.finding(lines.location(place.path, causes[0]), message, kernel, details=details)
    return _Narrowable(**vars(finding), edits=edits) if edits else finding


def _has_double_instance(kernel: Kernel, report: Report) -> bool:
    others = (each for each in report.kernels if (each.path, each.line) == (kernel.path, kernel.line))
    return any(re.search(r"<.*\bdouble\b", each.name) for each in others)


def _statement(code: str, line: int) -> Span:
    """The statements that reach into a line, from their first word."""
    whole = Lines(code).span(line)
    start = max(whole.start - _LONGEST_STATEMENT, *(code.rfind(each, 0, whole.start) + 1 for each in ";{}"))
    rest = re.compile(r"[;{}]|\Z").search(
        code, max(whole.start, whole.start + len(whole.of(code).rstrip()) - 1)
    )
    end = min(rest.start() if rest else whole.end, whole.end + _LONGEST_STATEMENT)
    return Span(end - len(code[start:end].lstrip()), end)


def _causes(text: str, line: int, doubles: _Doubles) -> list[Span]:
    """The literals and named constants of the line's statement, then the calls that may take doubles.

    Empty where doubles are meant: the function names the type, printf takes them, or no float would do.
    """
    code, whole = code_only(text), Lines(text).span(line)
    scope = function_at(code, whole.end - 1) or function_at(code, whole.start)
    body = code[scope.declaration : scope.body.end] if scope else whole.of(code)
    if re.search(rf"\b(?:{'|'.join(doubles.types)})\b", _CONSTANT.sub("", body)):
        return []
    statement = _statement(code, line)
    start, end = statement.start, statement.end
    literals = (float(each) for each in re.findall(_LITERAL, code[start:end]))
    if re.search(r"\bprintf\s*\(", code[start:end]) or any(
        each and not _SMALLEST_FLOAT < each < _LARGEST_FLOAT for each in literals
    ):
        return []
    constants = re.compile(rf"{_LITERAL}|\b(?:{'|'.join([_OF_THE_LIBRARY, *doubles.constants])})\b")
    found = [each for each in constants.finditer(code, start, end) if not _is_converted(code, each)]
    # A name that ends in f takes only floats, and the user's own function or a complex number may be meant.
    calls = [
        each
        for each in _CALL.finditer(code, start, end)
        if each[0].rpartition(":")[2] not in doubles.own_functions and "omplex" not in body
    ]
    # sqrt(x) of a float stays a float, while pow(x, 3) does not.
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
    if isinstance(finding, _Narrowable):
        title = f"Compute in floats: {', '.join(each.text for each in finding.edits[:3])}"
        yield Proposal(ProposalKind.FIX, title, finding.location.path, finding.edits, (kernel,))


CHECK = Check(
    Code.DOUBLE_PRECISION,
    Severity.INFORMATION,
    "A kernel of floats computes in doubles, on a GPU where that is slow",
    run,
    needs=(Widenings,),
    fixes=_fixes,
)
