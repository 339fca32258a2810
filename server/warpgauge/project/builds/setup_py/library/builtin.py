"""Python's built-in functions, and the modules that only work on values."""

from __future__ import annotations

import ast
import builtins
import itertools
import json
import shlex
import tomllib
from collections.abc import Callable
from typing import Any

from warpgauge.project.builds.setup_py.language import methods, operators
from warpgauge.project.builds.setup_py.language.run import Run, spread_in
from warpgauge.project.builds.setup_py.language.values import (
    Bound,
    Builtin,
    Class,
    Instance,
    NotModelled,
    Opaque,
    Raised,
    Spread,
    Stream,
    constant,
    lenient,
    pure,
)


class _DefaultDict(dict[Any, Any]):
    make_default: Any


def _default_dict(run: Run, factory: Any) -> _DefaultDict:
    made = _DefaultDict()
    made.make_default = factory
    return made


def _over_items(function: Callable[..., Any], iterables: int | None = None) -> Builtin:
    """For a function that only rearranges the items of its first arguments."""

    def call(run: Run, *values: Any, **named: Any) -> Stream:
        lists = [run.items(each) for each in values[:iterables]]
        others = values[len(lists) :]
        if run.unknown_in((others, named)) or any(
            type(n) is int and n > 99 for n in (*others, *named.values())
        ):
            raise NotModelled
        spread = spread_in(each for items in lists for each in items)
        if spread:
            run.spoil(*lists)
            return Stream([spread])
        return methods.streamed(run, function(*lists, *others, **named))

    return Builtin(call, takes_unknowns=True)


def _chain(run: Run, *values: Any) -> Stream:
    return Stream(
        each for value in values for each in ([value] if type(value) is Spread else run.items(value))
    )


def _map(run: Run, function: Any, *values: Any) -> Stream:
    rows = zip(*map(run.items, values), strict=False)
    return Stream(
        ((spread := spread_in(row)) and Spread(spread.place)) or run.call(function, *row) for row in rows
    )


def _filter(run: Run, function: Any, value: Any) -> Stream:
    return Stream(
        each
        for each in run.items(value)
        if type(each) is Spread or run.truth(each if function is None else run.call(function, each))
    )


def _extreme(is_largest: bool) -> Builtin:
    def extreme(run: Run, *values: Any, key: Any = None, **named: Any) -> Any:
        items = methods.in_order(run, values if len(values) > 1 else values[0], key, is_largest)
        if spread := spread_in(items):
            run.spoil(*items)
            return Opaque(spread.place)
        if not items and not named:
            raise ValueError
        return items[0] if items else named["default"]

    return Builtin(extreme, takes_unknowns=True)


def _sum(run: Run, value: Any, start: Any = 0) -> Any:
    for each in run.items(value):
        start = operators.binary(run, ast.Add(), start, each)
    return start


def _length(run: Run, value: Any) -> Any:
    if isinstance(value, list | tuple | dict | set):
        run.spend(len(value) // 20)
        if spread := spread_in(value):
            return Opaque(spread.place)
    return len(value) if isinstance(value, list | tuple | dict) else run.unknown_in(value) or len(value)


def _next(run: Run, stream: Any, *default: Any) -> Any:
    if type(stream) is not Stream or spread_in(stream[:1]):
        raise NotModelled
    if not stream and not default:
        raise StopIteration
    return stream.pop(0) if stream else default[0]


def _is_instance(run: Run, value: Any, kinds: Any) -> Any:
    if isinstance(value, Opaque):
        return Opaque(value.place)
    for kind in kinds if isinstance(kinds, tuple) else (kinds,):
        if isinstance(kind, Class):
            if isinstance(value, Instance) and value.of and kind in value.of.lineage():
                return True
        elif not isinstance(kind, Builtin) or not kind.kind:
            raise NotModelled
        elif isinstance(value, kind.kind) and type(value) is not Stream:
            return True
    return False


def _get_attribute(run: Run, value: Any, name: Any, *default: Any) -> Any:
    if not isinstance(name, str):
        raise NotModelled
    try:
        return run.attribute(value, name)
    except Raised:
        if not default:
            raise
        return default[0]


def _has_attribute(run: Run, value: Any, name: Any) -> Any:
    found = _get_attribute(run, value, name, operators.MISSING)
    is_unknown = isinstance(found, Opaque) and not getattr(found, "is_module", False)
    return Opaque(run.place) if is_unknown else found is not operators.MISSING


def _set_attribute(run: Run, target: Any, name: Any, value: Any) -> None:
    if not isinstance(name, str):
        run.doubt("sets an attribute with {}")
    else:
        run.set_attribute(target, name, value)


def _deep_copy(run: Run, value: Any) -> Any:
    run.spend()
    if isinstance(value, Instance):
        return Instance(_deep_copy(run, value.names), value.of, value.is_partial)
    if isinstance(value, dict):
        return {key: _deep_copy(run, each) for key, each in value.items()}
    return (
        type(value)(_deep_copy(run, each) for each in value) if type(value) in (list, tuple, set) else value
    )


def _copy(run: Run, value: Any) -> Any:
    if isinstance(value, Instance):
        return Instance(dict(value.names), value.of, value.is_partial)
    return methods.call_method(run, value, "copy") if isinstance(value, list | dict | set) else value


def _partial(run: Run, function: Any, /, *first: Any, **fixed: Any) -> Bound:
    def call(run: Run, held: Any, /, *values: Any, **named: Any) -> Any:
        return run.call(function, *first, *values, **(fixed | named))

    return Bound(Builtin(call, takes_unknowns=True), (function, first, *fixed.values()))


def _cached(run: Run, function: Any = None, **_: Any) -> Any:
    if function is None or isinstance(function, int):
        return Builtin(_cached, takes_unknowns=True)
    results: dict[Any, Any] = {}

    def call(run: Run, held: Any, /, *values: Any, **named: Any) -> Any:
        run.unknown_in((values, named))
        if (key := (values, *named.items())) not in results:
            results[key] = run.call(function, *values, **named)
        return results[key]

    return Bound(Builtin(call, takes_unknowns=True), function)


def _text(run: Run, value: Any = "", *encoding: Any) -> Any:
    if encoding:
        return methods.call_method(run, value, "decode", *encoding)
    return value if type(value) is Opaque else run.unknown_in(value) or str(value)


def _exit(run: Run, *_: Any) -> None:
    raise run.error(SystemExit)


_DICT = lenient(lambda run, /, *values, **named: methods.update(run, {}, *values, **named), dict)
TABLE: dict[str, Any] = {
    **{
        name: kind
        for name, kind in vars(builtins).items()
        if isinstance(kind, type) and issubclass(kind, BaseException)
    },
    **{function.__name__: pure(function) for function in (abs, chr, divmod, hex, ord, range, repr)},
    **{"int": pure(int, int), "float": pure(float, float), "str": lenient(_text, str)},
    **{"dict": _DICT, "collections.OrderedDict": _DICT, "collections.defaultdict": lenient(_default_dict)},
    **{"map": lenient(_map), "filter": lenient(_filter), "sorted": lenient(methods.in_order)},
    **{"max": _extreme(True), "min": _extreme(False), "sum": lenient(_sum), "len": lenient(_length)},
    **{"zip": _over_items(zip), "enumerate": _over_items(enumerate, 1), "next": lenient(_next)},
    **{
        "getattr": lenient(_get_attribute),
        "hasattr": lenient(_has_attribute),
        "setattr": lenient(_set_attribute),
    },
    **dict.fromkeys(("exit", "quit", "sys.exit"), lenient(_exit)),
    **dict.fromkeys(("print", "warnings.warn", "sys.stdout.write", "sys.stderr.write"), constant(None)),
    **dict.fromkeys(("functools.cache", "functools.lru_cache"), lenient(_cached)),
    "bool": lenient(lambda run, value=False: run.truth(value), bool),
    "list": lenient(lambda run, value=(): run.items(value), list),
    "tuple": lenient(lambda run, value=(): tuple(run.items(value)), tuple),
    "set": lenient(lambda run, value=(): set(methods.hashable(run, run.items(value))), set),
    "frozenset": pure(frozenset, frozenset),
    "iter": lenient(lambda run, value: Stream(run.items(value))),
    "reversed": lenient(lambda run, value: Stream(run.items(value)[::-1])),
    "any": lenient(lambda run, value: any(map(run.truth, run.items(value)))),
    "all": lenient(lambda run, value: all(map(run.truth, run.items(value)))),
    "isinstance": lenient(_is_instance),
    "dict.fromkeys": pure(dict.fromkeys),
    "itertools.chain": lenient(_chain, itertools.chain),
    "chain.from_iterable": lenient(lambda run, value: _chain(run, *run.items(value))),
    "itertools.product": _over_items(itertools.product),
    "itertools.zip_longest": _over_items(itertools.zip_longest),
    **{
        f"itertools.{name}": _over_items(getattr(itertools, name), 1)
        for name in ("combinations", "permutations", "islice")
    },
    "functools.partial": lenient(_partial),
    "contextlib.suppress": lenient(lambda run, *kinds: Instance({"<suppressed>": kinds})),
    "types.SimpleNamespace": lenient(lambda run, /, **names: Instance(names)),
    "copy.copy": lenient(_copy),
    "copy.deepcopy": lenient(_deep_copy),
    "json.loads": pure(json.loads),
    "json.load": lenient(
        lambda run, file: run.call(TABLE["json.loads"], run.call(run.attribute(file, "read")))
    ),
    "tomllib.loads": pure(tomllib.loads),
    "shlex.split": pure(shlex.split),
    "shlex.quote": pure(shlex.quote),
    "typing.TYPE_CHECKING": False,
}
