"""What one thread can come to, given a few known values. A branch on any other value goes both ways."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from warpgauge.ptx.constants import as_type, is_whole, result_of
from warpgauge.ptx.module import Function

_NOISE = re.compile(r"//.*|^\s*\.(?:loc|pragma)\s.*", re.MULTILINE)
_STEP = re.compile(r"(?<![^\s;{}])(?:([\w$]+):(?!:)|\.[^;]*;|(?:@(!?)(%?\w+)\s+)?([a-z][\w.:]*)\s*([^;]*);)")
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")
_ADDRESS = re.compile(r"\[([^\]+]+)(?:\+(-?\d{1,12}))?\]")
_NUMBER = re.compile(r"-?(?:0x[0-9a-fA-F]{1,16}|[1-9]\d{0,19}|0)")
_STACK, _FRAME = 1 << 56, 1 << 32  # made-up addresses of local memory
_MOST_STEPS, _MOST_LEVELS = 300_000, 130

# A register by its name; a parameter's bytes by name and offset; local memory by "" and the address.
Values = dict[str | tuple[str, int], int]


class TooLong(Exception):
    """The code was not followed to its end."""


@dataclass(frozen=True)
class _Step:
    label: str
    guard: str
    is_negated: bool
    opcode: list[str]
    operands: list[str]


@dataclass
class Outcome:
    """What a function and its callees can do."""

    returned: Values | None = None  # None: no path returns
    traps: set[tuple[str, int]] = field(default_factory=set)
    register_requests: set[int] = field(default_factory=set)  # the operands of setmaxnreg
    stack_bytes: int = 0


@lru_cache(maxsize=32)
def _steps(body: str) -> list[_Step]:
    return [
        _Step(label, guard, bool(negated), opcode.split("."), [o.strip() for o in _OPERAND.findall(rest)])
        for label, negated, guard, opcode, rest in _STEP.findall(_NOISE.sub("", body))
        if label or opcode
    ]


def _common(known: Values | None, other: Values) -> Values:
    return dict(other) if known is None else {k: v for k, v in known.items() if other.get(k) == v}


def _slots(values: Values, names: Mapping[str, str]) -> Values:
    """The memory and parameters among `names`, under their new names."""
    return {(names[k[0]], k[1]): v for k, v in values.items() if isinstance(k, tuple) and k[0] in names}


@dataclass
class Thread:
    special: Mapping[str, int]  # registers such as %tid.x
    callees: Callable[[Function, str], Iterable[Function]]  # by the caller and the call's target
    frame_bytes: Callable[[Function], int] = lambda _: 0
    turns: int = 0  # of loops, that are followed one by one before their values are merged
    _steps_taken: int = 0
    _outcomes: dict[object, Outcome] = field(default_factory=dict)

    def run(self, function: Function, given: Values, level: int = 0) -> Outcome:
        key = function, level, frozenset(given.items())
        if level > _MOST_LEVELS:
            raise TooLong
        if key not in self._outcomes:
            self._outcomes[key] = self._run(function, given, level)
        return self._outcomes[key]

    def _run(self, function: Function, given: Values, level: int) -> Outcome:
        steps, outcome = _steps(function.body), Outcome()
        labels: dict[str, list[int]] = {}  # inline assembly repeats its labels
        for index, step in enumerate(steps):
            labels.setdefault(step.label, []).append(index)
        frames = dict.fromkeys(re.findall(r"__local_depot\d+", function.body), _STACK + level * _FRAME)
        seen: dict[tuple[int, int], Values] = {(0, 0): _common(None, given)}
        seen[0, 0].update([*self.special.items(), *frames.items()])
        waiting = {(0, 0)}

        def go(turn: int, index: int, values: Values) -> None:
            place = min(turn, self.turns), index
            if (merged := _common(seen.get(place), values)) != seen.get(place):
                seen[place] = merged
                waiting.add(place)

        while waiting:
            waiting.remove(place := min(waiting))
            (turn, start), values = place, dict(seen[place])
            for index in range(start, len(steps)):
                self._steps_taken += 1
                if self._steps_taken > _MOST_STEPS:
                    raise TooLong
                step, name = steps[index], steps[index].opcode[0]
                if step.label and index > start:
                    go(turn, index, values)
                    break
                guard = values.get(step.guard) if step.guard else 1
                if step.label or guard == step.is_negated:
                    continue
                before = values if guard is not None else dict(values)
                goes_on = name not in ("bra", "brx", "ret", "exit", "trap")
                if name == "bra":
                    target = min(labels.get(step.operands[0], [index + 1]), key=lambda at: abs(at - index))
                    go(turn + (target <= index), target, values)
                elif name == "brx":
                    for target in (at for at, each in enumerate(steps) if each.label):
                        go(self.turns, target, values)
                elif name in ("ret", "exit"):
                    outcome.returned = _common(outcome.returned, values)
                elif name == "trap":
                    outcome.traps.add((function.name, index))
                elif name == "setmaxnreg":
                    outcome.register_requests.add(_value(step.operands[0], values) or 0)
                elif name == "call":
                    goes_on = self._call(function, index, values, level, outcome)
                elif step.operands:
                    _compute(step, values)
                if guard is None:
                    values = _common(before, values)
                elif not goes_on:
                    break
            else:
                outcome.returned = _common(outcome.returned, values)
        outcome.stack_bytes += self.frame_bytes(function)
        return outcome

    def _call(self, caller: Function, index: int, values: Values, level: int, outcome: Outcome) -> bool:
        """Whether the call can return."""
        operands = _steps(caller.body)[index].operands
        result, target, *rest = operands if operands[0].startswith("(") else ["", *operands]
        arguments = re.findall(r"[\w$]+", rest[0]) if rest else []
        callees, after = list(self.callees(caller, target)), None
        for callee in callees:
            names = {each: f"{callee.name}_param_{n}" for n, each in enumerate(arguments)}
            inner = self.run(callee, _slots(values, {"": "", **names}), level + 1)
            # Under -G all traps are in one function, so they are told apart by the calls that lead there.
            outcome.traps |= {(f"{caller.name} {index} {name}", at) for name, at in inner.traps}
            outcome.register_requests |= inner.register_requests
            outcome.stack_bytes = max(outcome.stack_bytes, inner.stack_bytes)
            if inner.returned is not None:
                after = _common(after, _slots(inner.returned, {"": "", "func_retval0": result.strip("()")}))
        for key in [each for each in values if isinstance(each, tuple) and "_param_" not in each[0]]:
            del values[key]
        end = _STACK + (level + 1) * _FRAME
        values.update({k: v for k, v in (after or {}).items() if k[0] or int(k[1]) < end})
        return after is not None or not callees


def _value(operand: str, values: Values) -> int | None:
    return int(operand, 0) if _NUMBER.fullmatch(operand) else values.get(operand)


def _compute(step: _Step, values: Values) -> None:
    opcode, (first, *others) = step.opcode, step.operands
    if opcode[0] in ("st", "ld") and others:
        _access(step, values)
        return
    written = re.findall(r"[%\w$]+", first) if not first.startswith("[") else []
    is_plain = len(written) == 1 or opcode[0] == "shfl"
    result = result_of(opcode, [_value(each, values) for each in others]) if is_plain and others else None
    for register in written if others else ():
        values.pop(register, None)
    if result is not None:
        values[written[0]] = result


def _access(step: _Step, values: Values) -> None:
    """Memory is kept byte by byte, since a struct may be written and read in different widths."""
    is_store, kind = step.opcode[0] == "st", step.opcode[-1]
    place, data = step.operands[:2] if is_store else step.operands[1::-1]
    match, bits = _ADDRESS.match(place), re.search(r"\d+", kind)
    space, start, width = None, int(match[2] or 0) if match else 0, int(bits[0]) // 8 if bits else 0
    if match and step.opcode[1].startswith("param"):
        space = match[1]
    elif match and (base := values.get(match[1], 0)) >= _STACK:
        space, start = "", start + base
    elif is_store and "local" in step.opcode:
        for key in [each for each in values if each[0] == ""]:
            del values[key]
    for number, operand in enumerate(re.findall(r"[-%\w$]+", data)):
        keys = [] if space is None else [(space, start + number * width + n) for n in range(width)]
        if is_store:
            value = _value(operand, values) if is_whole(kind) else None
            for n, key in enumerate(keys):
                values.pop(key, None)
                values.update({} if value is None else {key: value >> 8 * n & 255})
        elif keys and is_whole(kind) and all(key in values for key in keys):
            values[operand] = as_type(sum(values[key] << 8 * n for n, key in enumerate(keys)), kind)
        else:
            values.pop(operand, None)
