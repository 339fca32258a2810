"""The sums and comparisons of `$((…))`, `expr` and `bc`."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable

from warpgauge.project.builds.make.shell.syntax import NotUnderstood

_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: int(left / right),
    ast.Mod: lambda left, right: left - right * int(left / right),
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def calculate(formula: str) -> int:
    if not re.fullmatch(r"[\d\s.+*/%()<>=!&|-]{1,200}", formula):
        raise NotUnderstood
    try:
        tree = ast.parse(formula.replace("&&", " and ").replace("||", " or ").strip(), mode="eval")
        result = _value(tree.body)
    except (SyntaxError, KeyError, ArithmeticError):
        raise NotUnderstood from None
    if isinstance(result, float):
        raise NotUnderstood
    return int(result)


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.Compare(left, [comparison], [right]):
            return _OPERATORS[type(comparison)](_value(left), _value(right))
        case ast.BoolOp(kind, values):
            return (all if isinstance(kind, ast.And) else any)(map(_value, values))
    raise NotUnderstood
