"""Checks a benchmark's arguments against the kernel's parameters, and works out their values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from warpgauge.features.bench.language.arithmetic import evaluate
from warpgauge.features.bench.language.comment import items
from warpgauge.features.bench.language.value_types import bare, value_type
from warpgauge.gpu.arguments import Buffer, Number, Placed, Scalar, ValueType
from warpgauge.model import WarpgaugeError
from warpgauge.source.signatures import Signature
from warpgauge.source.text import Span, split_at_commas, without_comments

_BUFFER = re.compile(r"([^\W\d][\w: ]*)\[([^\[\]]*)\](.*)", re.DOTALL)
_RANDOM = re.compile(r"random\s*(?:\((.*)\))?", re.DOTALL)
_FIELD = re.compile(r"([^\W\d][\w: ]*)\((.*)\)", re.DOTALL)
_NULL = ("null", "nullptr", "NULL")
_CONSTANT_FILLS = {"zeros": "0", "ones": "1"}
_POINTER = ValueType("uint64")
_LARGEST = {"float16": 65504.0, "bfloat16": 3.38e38, "float32": 3.4028235e38}
_LONGEST_CHAIN_OF_NAMES = 4


@dataclass(frozen=True)
class Declared:
    name: str
    type: str


def declared_parameters(demangled: str, signature: Signature | None, text: str) -> list[Declared]:
    """The parameters: names from the source, types from `demangled` if possible, as it resolves templates."""
    written = (
        [_as_written(each.name, each.span.of(text)) for each in signature.parameters] if signature else []
    )
    types = _parameter_types(demangled) if demangled.endswith(")") else [each.type for each in written]
    names = [each.name for each in written] if len(written) == len(types) else [""] * len(types)
    pairs = enumerate(zip(names, types, strict=True), 1)
    return [Declared(name or f"arg{number}", kind) for number, (name, kind) in pairs]


def _as_written(name: str, declaration: str) -> Declared:
    declaration = without_comments(declaration).partition("=")[0]
    before, _, after = declaration.rpartition(name) if name else (declaration, "", "")
    if not bare(before) or value_type(declaration):  # the last word is part of the type, not a name
        return Declared("", declaration.strip())
    return Declared(name, before.strip() + "*" * ("[" in after))


def _parameter_types(demangled: str) -> list[str]:
    depth = 0
    for start in reversed(range(len(demangled))):
        depth += (demangled[start] == ")") - (demangled[start] == "(")
        if not depth:
            spans = split_at_commas(demangled, Span(start + 1, len(demangled) - 1), angles=True)
            return [span.of(demangled) for span in spans]
    return []


@contextmanager
def about(what: str) -> Iterator[None]:
    try:
        yield
    except WarpgaugeError as error:
        raise WarpgaugeError(f"{what}: {error}") from None


class Arguments:
    def __init__(self, given: Mapping[str, str], declared: Sequence[Declared]) -> None:
        names = [each.name for each in declared]
        if unknown := [name for name in given if name not in names]:
            raise WarpgaugeError(
                f"there is no parameter {unknown[0]}; there are {', '.join(names) or 'none'}"
            )
        if missing := [name for name in names if name not in given]:
            raise WarpgaugeError(f"no value is given for {', '.join(missing)}")
        self._given, self._declared = given, declared
        self._values: dict[str, Number] = {}
        self._waiting: list[str] = []

    def number(self, expression: str, **more: int) -> Number:
        return evaluate(expression, lambda name: more[name] if name in more else self._value_of(name))

    def count(self, expression: str, least: int, **more: int) -> int:
        value = self.number(expression, **more)
        if value != int(value) or value < least:
            raise WarpgaugeError(f"{expression.strip()} is {value}, not a whole number from {least} up")
        return int(value)

    def placed(self, slots: Sequence[range]) -> tuple[Placed, ...]:
        """Each argument's value and byte offset. `slots` are the byte ranges of the kernel's parameters."""
        if len(slots) != len(self._declared):
            raise WarpgaugeError("the kernel's parameters cannot be read from its source")
        found: list[Placed] = []
        for declared, slot in zip(self._declared, slots, strict=True):
            with about(f"{declared.name} ({bare(declared.type)})"):
                found += self._argument(declared, self._given[declared.name], slot)
        return tuple(found)

    def _value_of(self, name: str) -> Number:
        if name not in self._values:
            if name not in self._given or _BUFFER.fullmatch(self._given[name]):
                raise WarpgaugeError(f"{name} is not an argument with a number for its value")
            if name in self._waiting or len(self._waiting) >= _LONGEST_CHAIN_OF_NAMES:
                raise WarpgaugeError(f"{name} depends on itself, or on too long a chain of others")
            self._waiting.append(name)
            try:
                self._values[name] = self.number(self._given[name])
            finally:
                self._waiting.pop()
        return self._values[name]

    def _argument(self, declared: Declared, value: str, slot: range) -> list[Placed]:
        kind = bare(declared.type)
        is_pointer = kind.endswith(("*", "&")) or "(*)" in kind
        known = value_type(kind[:-1] if is_pointer else kind)
        if value.startswith("{") and value.endswith("}") and not is_pointer:
            return self._fields(declared.name, value[1:-1], slot)
        if value in _NULL or _BUFFER.fullmatch(value):
            if not is_pointer and (known or len(slot) != _POINTER.scalar_bytes):
                raise WarpgaugeError("it is no pointer, so it takes no buffer")
            buffer = self._pointer(declared.name, value)
            if isinstance(buffer, Buffer) and (kind.endswith("**") or "(*)(" in kind):
                raise WarpgaugeError("a buffer holds numbers, not addresses; only null fits here")
            if isinstance(buffer, Buffer) and known and buffer.type.scalar != known.scalar:
                raise WarpgaugeError(
                    f"it takes a buffer of {kind[:-1]}, not {value.partition('[')[0].strip()}"
                )
            return [(slot.start, buffer)]
        if is_pointer:
            raise WarpgaugeError(
                f"a pointer takes a buffer such as {kind[:-1] if known else 'float'}[n], or null"
            )
        if not known or known.lanes > 1:
            raise WarpgaugeError("write its fields in braces, as in {int(3), float(0.5)}, or {} for zeros")
        return [(slot.start, Scalar(known, self._fitting(value, known)))]

    def _fields(self, name: str, fields: str, slot: range) -> list[Placed]:
        """The values in a struct argument's braces, at the offsets that C gives to a struct's fields."""
        found: list[Placed] = []
        end, alignment = 0, 1
        for number, field in enumerate(items(fields), 1):
            typed = _FIELD.fullmatch(field)
            if field in _NULL or _BUFFER.fullmatch(field):
                value, size = self._pointer(f"{name}.{number}", field), _POINTER.scalar_bytes
            elif typed and (kind := value_type(typed[1])) and kind.lanes == 1:
                value, size = Scalar(kind, self._fitting(typed[2], kind)), kind.scalar_bytes
            else:
                raise WarpgaugeError(
                    f"a field is a buffer or a typed number such as int(3), not {field!r:.60}"
                )
            end += -end % size
            found.append((slot.start + end, value))
            end, alignment = end + size, max(alignment, size)
        if found and (size := end + -end % alignment) != len(slot):
            raise WarpgaugeError(f"it has {len(slot)} bytes, and these fields make {size}")
        return found

    def _pointer(self, name: str, value: str) -> Buffer | Scalar:
        if not (match := _BUFFER.fullmatch(value)):
            return Scalar(_POINTER, 0)
        if not (kind := value_type(match[1])):
            raise WarpgaugeError(f"a buffer holds a type such as float, int, half or float4, not {match[1]}")
        count, fill = self.count(match[2], 1) * kind.lanes, match[3].strip() or "zeros"
        if fill == "iota":
            self._fitting(str(count - 1), kind)
            return Buffer(name, kind, count, fill)
        if not (random := _RANDOM.fullmatch(fill)):
            return Buffer(name, kind, count, "constant", self._fitting(_CONSTANT_FILLS.get(fill, fill), kind))
        limits = items(random[1] or ("0, 1" if kind.is_float else "0, 2"))
        if len(limits) != 2:
            raise WarpgaugeError("random takes the lowest value and the first that is too high: random(0, n)")
        low = self._fitting(limits[0], kind)
        high = (
            self._fitting(limits[1], kind) if kind.is_float else self._fitting(f"({limits[1]})-1", kind) + 1
        )
        if not 0 < high - low < float("inf"):
            raise WarpgaugeError(f"{fill} is not a range to draw from")
        return Buffer(name, kind, count, "random", low, high)

    def _fitting(self, expression: str, kind: ValueType) -> Number:
        value = self.number(expression)
        if kind.is_float and abs(value) <= _LARGEST.get(kind.scalar, abs(value)):
            return float(value)
        if not kind.is_float and value == int(value) and int(value) in kind.integers:
            return int(value)
        raise WarpgaugeError(f"{value} does not fit in {kind.scalar}")
