"""The arithmetic of benchmarks and sweeps: C's operators on numbers and names."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from warpgauge.gpu.arguments import Number
from warpgauge.model import WarpgaugeError

_TOKEN = re.compile(r"<<|>>|[<>=!]=|&&|\|\||(?:\d+\.?\d*|\.\d+)[eE][+-]\d+\w*|[\w.']+|\S")
_INTEGER = re.compile(r"(0x[0-9a-f]{1,16}|0|[1-9][0-9]{0,19})[ul]{0,3}")
_REAL = re.compile(r"((?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(?:e[+-]?[0-9]+)?)f?")
_CONSTANTS = {"true": 1, "false": 0}
_SPELLED = {"and": "&&", "or": "||", "not": "!"}
_FUNCTIONS: dict[str, Callable[[Number, Number], Number]] = {"min": min, "max": max}
_MOST_TOKENS = 100


def _divide(left: Number, right: Number) -> Number:
    if isinstance(left, int) and isinstance(right, int):
        return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return left / right


_LOOSEST_FIRST: tuple[dict[str, Callable[[Any, Any], Number]], ...] = (
    {"||": lambda left, right: int(bool(left or right))},
    {"&&": lambda left, right: int(bool(left and right))},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda left, right: left << min(right, 65), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda left, right: left - right * int(_divide(left, right))},
)


def evaluate(expression: str, value_of: Callable[[str], Number]) -> Number:
    """Whole numbers divide as in C, and do not wrap."""
    tokens = [_SPELLED.get(each, each) for each in reversed(_TOKEN.findall(expression))]
    skipping = 0  # as in C, the right of && and || may have no value once the left decides

    def refusal(cause: str) -> WarpgaugeError:
        return WarpgaugeError(f"cannot work out {expression.strip()!r:.80}: {cause}")

    def operand() -> Number:
        token = tokens.pop() if tokens else ""
        if token in ("-", "+"):
            return -operand() if token == "-" else operand()
        if token == "!":
            return int(not operand())
        if token in _FUNCTIONS and tokens[-1:] == ["("]:
            tokens.pop()
            first = choice()
            if not tokens or tokens.pop() != ",":
                raise refusal(f"{token} takes two numbers")
            tokens.append("(")
            return _FUNCTIONS[token](first, operand())
        if token == "(":
            inner = choice()
            if not tokens or tokens.pop() != ")":
                raise refusal("a ) is missing")
            return inner
        if token.isidentifier():
            return _CONSTANTS[token] if token in _CONSTANTS else value_of(token)
        if match := _INTEGER.fullmatch(token.replace("'", "").lower()):
            return int(match[1], 0)
        if match := _REAL.fullmatch(token.lower()):
            return float(match[1])
        raise refusal(f"{token!r:.30} is not a number" if token else "a number is missing")

    def level(depth: int) -> Number:
        if depth == len(_LOOSEST_FIRST):
            value = operand()
        else:
            value = level(depth + 1)
            while tokens and tokens[-1] in _LOOSEST_FIRST[depth]:
                sign = tokens.pop()
                right = unless(sign == ("||" if value else "&&"), lambda: level(depth + 1))
                try:
                    value = +_LOOSEST_FIRST[depth][sign](value, right)
                except (ArithmeticError, TypeError, ValueError):
                    if not skipping:
                        raise refusal(f"{value} {sign} {right} has no value") from None
        if abs(value) >= (2**64 if isinstance(value, int) else math.inf):
            raise refusal("it is too large")
        return value

    def unless(is_decided: bool, read: Callable[[], Number]) -> Number:
        nonlocal skipping
        skipping += is_decided
        value = read()
        skipping -= is_decided
        return value

    def choice() -> Number:
        condition = level(0)
        if tokens[-1:] != ["?"]:
            return condition
        tokens.pop()
        first = unless(not condition, choice)
        if not tokens or tokens.pop() != ":":
            raise refusal("a : is missing")
        second = unless(bool(condition), choice)
        return first if condition else second

    if len(tokens) > _MOST_TOKENS:
        raise refusal("it is too long")
    try:
        result = choice()
    except RecursionError:
        raise refusal("it is nested too deeply") from None
    if tokens:
        raise refusal(f"{tokens[-1]!r:.30} is not expected there")
    return result
