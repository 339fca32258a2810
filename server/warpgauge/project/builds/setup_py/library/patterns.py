"""`re`. A match cannot be interrupted, so one that might backtrack for long is not tried."""

from __future__ import annotations

import re
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from warpgauge.project.builds.setup_py.language.run import Run
from warpgauge.project.builds.setup_py.language.values import Bound, Builtin, Instance, NotModelled, pure

_MOST_TRIES = 5_000_000
_TRIES_PER_STEP = 2000
_LONGEST_PATTERN = 300
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_FLAGS = "I IGNORECASE M MULTILINE S DOTALL X VERBOSE A ASCII".split()


def _ways(parsed: Any, text: str) -> int:
    """At most how many ways there are to match from one position."""
    ways = 1
    for code, argument in parsed:
        if code.name in ("MAX_REPEAT", "MIN_REPEAT"):
            least, most, body = argument
            if len(body) == 1 and body[0][0].name in _ONE_CHARACTER:
                repeated = _parser.SubPattern(
                    parsed.state, [(_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, body))]
                )
                longest = max(
                    map(len, (each[0] for each in _compiler.compile(repeated).finditer(text))), default=0
                )
                ways *= max(min(longest, most) - least, 0) + 1
            elif most <= 4:
                ways *= (_ways(body, text) + 1) ** most
            else:
                raise NotModelled
        elif code.name == "BRANCH":
            ways *= sum(_ways(each, text) for each in argument[1])
        elif code.name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT") and not any(argument[1:-1]):
            ways *= _ways(argument[-1], text)
        elif code.name not in (*_ONE_CHARACTER, "AT"):
            raise NotModelled
    return ways


def _checked(run: Run, pattern: str, text: str, flags: int) -> re.Pattern[str]:
    if len(pattern) > _LONGEST_PATTERN or flags & re.DEBUG or not isinstance(text, str):
        raise NotModelled
    run.spend(len(pattern) + len(text) // 50)
    tries = _ways(_parser.parse(pattern, flags), text) * (len(text) + 1)
    if tries > _MOST_TRIES:
        raise NotModelled
    run.spend(tries // _TRIES_PER_STEP)
    return re.compile(pattern, flags)


def _searcher(name: str) -> Builtin:
    def search(run: Run, pattern: str, string: str, flags: int = 0) -> Any:
        found = getattr(_checked(run, pattern, string, flags), name)(string)
        return list(found) if name == "finditer" else found

    return Builtin(search)


def _split(run: Run, pattern: str, string: str, maxsplit: int = 0, flags: int = 0) -> Any:
    return _checked(run, pattern, string, flags).split(string, maxsplit)


def _sub(run: Run, pattern: str, repl: str, string: str, count: int = 0, flags: int = 0) -> Any:
    run.make_room(len(repl) * (len(string) + 1))
    return _checked(run, pattern, string, flags).sub(repl, string, count)


_FUNCTIONS = {
    **{name: _searcher(name) for name in ("search", "match", "fullmatch", "findall", "finditer")},
    "split": Builtin(_split),
    "sub": Builtin(_sub),
}


def _compile(pattern: str, flags: int = 0) -> Instance:
    def use(run: Run, name: str, *values: Any, **named: Any) -> Any:
        return run.call(_FUNCTIONS[name], pattern, *values, flags=flags, **named)

    return Instance({name: Bound(Builtin(use), name) for name in _FUNCTIONS}, is_partial=True)


TABLE: dict[str, Any] = {
    **{f"re.{name}": function for name, function in _FUNCTIONS.items()},
    **{f"re.{name}": int(getattr(re, name)) for name in _FLAGS},
    "re.compile": pure(_compile),
    "re.escape": pure(re.escape),
}
