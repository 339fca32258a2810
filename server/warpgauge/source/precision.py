"""Whether an expression of doubles keeps its result when it is computed in floats.

It is worked out both ways for many inputs. Only a short list of constructs is understood, and a double that
reaches any other, such as an index, a comparison or the user's own function, counts as needed.
"""

from __future__ import annotations

import math
import operator
import random
import re
import struct
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial

from tree_sitter import Node

from warpgauge.source.definitions import definitions_of
from warpgauge.source.scopes import function_at
from warpgauge.source.syntax import parsed
from warpgauge.source.text import Span
from warpgauge.source.variables import parameter_names

_TOLERANCE = 1e-3
_MOST_MISSES = 0.05  # any difference loses its digits near its zero, in floats as in doubles
_NEGLIGIBLE = 1e-30
_OPERATORS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_OF_PYTHON = """pow exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan asin acos atan sinh cosh tanh
    asinh acosh atanh atan2 erf erfc hypot fabs copysign"""
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in _OF_PYTHON.split()},
    **{"abs": abs, "min": min, "max": max, "fmin": min, "fmax": max},
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "fma": lambda x, y, z: x * y + z,
}
_TAKES_FLOATS = re.compile(r"make_float[1-4]|atomicAdd|__float2half\w*|__float2bfloat16\w*")
_SMALL_INTEGERS = ("threadIdx.", "blockDim.")
_ARITHMETIC = {"binary_expression", "unary_expression", "parenthesized_expression", "conditional_expression"}
_CONVERSIONS = {"cast_expression", "call_expression", "argument_list"}


class _NotUnderstood(Exception):
    pass


@dataclass(frozen=True)
class _Range:
    trials: int
    smallest: float  # of the inputs, which have either sign and go up to 1000
    integer_bits: tuple[int, int] | None = None  # if set, the integers are this long and close to one another


_USUAL = _Range(250, 1e-3)
_EXTREMES = _Range(100, 1e-10), _Range(50, 1e-3, (10, 31)), _Range(20, 1e-3, (31, 62))


@dataclass(frozen=True)
class Names:
    """What a file and its headers say about the names in an expression."""

    text: str  # without comments
    doubles: Mapping[str, float]  # the constants whose value is known
    float_types: Collection[str]
    own_functions: Collection[str]


def survives_floats(code: str, causes: Collection[Span], names: Names) -> bool:
    """`causes` are the doubles and the called names of one statement. `code` has no comments."""
    first = min(each.start for each in causes)
    if not (function := function_at(code, first)):
        return False
    start = function.body.start
    root = parsed(function.body.of(code))
    spans = [Span(each.start - start, each.end - start) for each in causes]
    deduces_result = bool(re.search(r"\bauto\b", code[function.declaration : start].partition("(")[0]))
    earlier = code[function.declaration : first]
    sources = cache(partial(_sources, earlier, parameter_names(code, function), names))
    is_float = cache(partial(_is_float, earlier, names))
    trials = partial(_Trials, spans, names, sources, is_float)
    try:
        nodes = (root.descendant_for_byte_range(each.start, each.end) for each in spans)
        expressions = {_whole_expression(each, deduces_result) for each in nodes}
        return all(trials(inputs).agree_on(each) for each in expressions for inputs in (_USUAL, *_EXTREMES))
    except (_NotUnderstood, RecursionError):
        return False


def _sources(earlier: str, parameters: Collection[str], names: Names, name: str) -> list[Node | None]:
    """The expressions that may give a name its value. None stands for any value."""
    written = re.findall(rf"(?<![\w.>]){name}\s*(?:=(?!=)|\{{)((?:\([^;]*?\)|[^;,{{}}])+)[;,}}]", earlier)
    is_variable = bool(written) or name in parameters
    if not is_variable:
        written = [each.of(names.text) for each in definitions_of(names.text, name)]
    statements = (parsed(f"_ = {each};").named_children[0] for each in written)
    found = [each.named_children[0] for each in statements if each.named_children and not each.has_error]
    return [*found, None] if is_variable or not found else [*found]


def _is_float(earlier: str, names: Names, expression: str) -> bool:
    """Whether the array, the object or its member is declared as a float. All else may be an integer."""
    words = re.findall(r"\w+", re.sub(r"\[.*\]|\(.*|(?:\.|->)[xyzw]$", "", expression))
    types = "|".join([r"_*(?:nv_b)?(?:float|half)\d*", *names.float_types])
    marks = r"(?:[\s*&]|const\b|volatile\b|__restrict__)*+"
    declaration = rf"\b(?:{types})\b(?:{marks}\w+\s*(?:[=\[][^;,]*)?,)*{marks}"
    for name in {*words[:1], *words[-1:]}:
        is_local = name == words[0] and re.search(rf"\w(?:\s|[*&])+{name}\s*[=,;)\[]", earlier)
        if re.search(rf"{declaration}{name}\b", earlier if is_local else names.text):
            return True
    return bool(re.match(r"\w+f\(", expression))


def _text(node: Node | None) -> str:
    return "".join((node.text or b"").decode().split()) if node else ""


def _part(node: Node, name: str) -> Node:
    if not (found := node.child_by_field_name(name)):
        raise _NotUnderstood
    return found


def _whole_expression(node: Node | None, deduces_result: bool) -> Node:
    """The one around `node`, if its value goes where the type is fixed, and so no further as a double."""
    while node and (parent := node.parent):
        call = parent.parent if parent.type == "argument_list" else None
        if call and _TAKES_FLOATS.fullmatch(_text(call.child_by_field_name("function"))):
            return node
        if parent.type in (*_ARITHMETIC, *_CONVERSIONS):
            node = parent
        elif parent.type == "assignment_expression" and node == _part(parent, "right"):
            return parent
        elif parent.type == "init_declarator" and parent.parent:
            if "auto" not in _text(_part(parent.parent, "type")):
                return node
            break
        elif parent.type == "return_statement" and not deduces_result and not _is_in_lambda(parent):
            return node
        else:
            break
    raise _NotUnderstood


def _is_in_lambda(node: Node | None) -> bool:
    while node and node.type != "lambda_expression":
        node = node.parent
    return node is not None


def _as_float(value: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


@dataclass(frozen=True)
class _Number:
    now: float
    in_floats: float
    is_double: bool = False  # now
    is_integer: bool = False  # which is rounded only where it meets a float

    def narrowed(self) -> _Number:
        return _Number(_as_float(self.now), _as_float(self.in_floats))


@dataclass
class _Trials:
    causes: Collection[Span]
    names: Names
    sources: Callable[[str], list[Node | None]]
    is_float: Callable[[str], bool]
    range: _Range
    inputs: dict[str, _Number] = field(default_factory=dict)  # by their text
    chance: random.Random = field(default_factory=lambda: random.Random(0))
    large_integer: int = 0

    def agree_on(self, expression: Node) -> bool:
        misses = compared = 0
        for _ in range(self.range.trials):
            self.inputs.clear()
            self.large_integer = int(2 ** self.chance.uniform(*self.range.integer_bits or (0, 0)))
            result = self._value(expression).narrowed()
            if math.isfinite(result.now) and math.isfinite(result.in_floats):
                compared += 1
                misses += abs(result.in_floats - result.now) > _TOLERANCE * abs(result.now) + _NEGLIGIBLE
            elif math.isfinite(result.now) and not self.range.integer_bits:
                return False
        return (compared > 0 or self.range != _USUAL) and misses <= _MOST_MISSES * compared

    def _has_cause(self, node: Node) -> bool:
        return any(node.start_byte <= each.start < node.end_byte for each in self.causes)

    def _value(self, node: Node) -> _Number:
        text, sign = _text(node), _text(node.child_by_field_name("operator"))
        if text in self.names.doubles:
            return _double(self.names.doubles[text])
        if integer := re.fullmatch(r"([-+]?\d+)[uUlL]*", text):
            return _Number(float(integer[1]), float(integer[1]), is_integer=True)
        if literal := re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)([fF]?)", text):
            number = float(literal[1])
            return _Number(number, number).narrowed() if literal[2] else _double(number)
        match node.type:
            case "parenthesized_expression" if len(node.named_children) == 1:
                return self._value(node.named_children[0])
            case "unary_expression" if sign in ("+", "-"):
                return _applied(operator.neg if sign == "-" else operator.pos, self._of(node, "argument"))
            case "binary_expression" if sign in _OPERATORS:
                return _applied(_OPERATORS[sign], self._of(node, "left"), self._of(node, "right"))
            case "assignment_expression" if sign == "=":
                return self._of(node, "right")
            case "assignment_expression" if sign[:-1] in _OPERATORS:
                return _applied(_OPERATORS[sign[:-1]], self._of(node, "left"), self._of(node, "right"))
            case "conditional_expression":
                branches = self._of(node, "consequence"), self._of(node, "alternative")
                chosen = self._input(_part(node, "condition")).now > 0
                return _applied(lambda *values: values[chosen], *branches)
            case "cast_expression" if _text(_part(node, "type")) == "float":
                return self._of(node, "value").narrowed()
            case "call_expression":
                return self._call(node)
        return self._input(node)

    def _of(self, node: Node, name: str) -> _Number:
        return self._value(_part(node, name))

    def _call(self, node: Node) -> _Number:
        name = re.sub(r"^(?:cuda::)?(?:std)?::|^__", "", _text(_part(node, "function")))
        arguments = _part(node, "arguments").named_children
        if name in ("float", "static_cast<float>") and len(arguments) == 1:
            return self._value(arguments[0]).narrowed()
        function = _FUNCTIONS.get(name) or _FUNCTIONS.get(name.removesuffix("f"))
        if not function or name in self.names.own_functions:
            return self._input(node)
        values = [self._value(each) for each in arguments]
        if name not in _FUNCTIONS:
            return _applied(function, *(each.narrowed() for each in values))
        takes_doubles = self._has_cause(_part(node, "function")) or all(each.is_integer for each in values)
        return _applied(function, *values, is_double=takes_doubles)

    def _input(self, node: Node) -> _Number:
        if self._has_cause(node):
            raise _NotUnderstood
        if (text := _text(node)) not in self.inputs:
            self.inputs[text] = self._any_value(text)  # also for a definition that names itself
            if node.type == "identifier" and (source := self.chance.choice(self.sources(text))):
                value = replace(self, causes=())._value(source)
                is_exact = value.is_integer and not self.is_float(text)
                self.inputs[text] = value if is_exact else _Number(value.now, value.now).narrowed()
        return self.inputs[text]

    def _any_value(self, text: str) -> _Number:
        if self.range.integer_bits and not self.is_float(text) and not text.startswith(_SMALL_INTEGERS):
            integer = float(self.large_integer + self.chance.randrange(1000))
            return _Number(integer, integer, is_integer=True)
        size = self.chance.choice((1, -1)) * 10 ** self.chance.uniform(math.log10(self.range.smallest), 3)
        return _Number(size, size).narrowed()


def _double(number: float) -> _Number:
    """0.99999999 is not written to mean 1."""
    if _as_float(number).is_integer() and not number.is_integer():
        raise _NotUnderstood
    return _Number(number, _as_float(number), is_double=True)


def _applied(function: Callable[..., float], *operands: _Number, is_double: bool = False) -> _Number:
    def result(values: list[float]) -> float:
        try:
            return function(*values)
        except (OverflowError, ZeroDivisionError):
            return math.inf
        except ValueError:
            return math.nan
        except TypeError:
            raise _NotUnderstood from None

    now = result([each.now for each in operands])
    if not is_double and all(each.is_integer for each in operands):
        return _Number(now, now, is_integer=True)
    in_floats = _as_float(result([_as_float(each.in_floats) for each in operands]))
    if is_double or any(each.is_double for each in operands):
        return _Number(now, in_floats, is_double=True)
    return _Number(_as_float(result([_as_float(each.now) for each in operands])), in_floats)
