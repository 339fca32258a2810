"""The `list` command, and the rounds of `foreach`."""

from __future__ import annotations

import re
from itertools import zip_longest

from warpgauge.project.builds.cmake.commands.strings import replaced, without_expressions
from warpgauge.project.builds.cmake.language.state import State
from warpgauge.project.builds.cmake.language.text import (
    ANYTHING,
    Unreadable,
    elements,
    is_open,
    regex,
    sections,
)


def list_command(state: State, words: list[str]) -> None:
    action, name, *rest = words
    if action in ("APPEND", "PREPEND"):
        if rest:
            state.append(name, ";".join(rest), in_front=action == "PREPEND")
        return
    text = state.get(name)
    found = elements(text)
    if action == "LENGTH":
        state.set(rest[0], str(len(found)))
    elif action == "GET":
        state.set(rest[-1], "NOTFOUND" if text is None else ";".join(found[int(at)] for at in rest[:-1]))
    elif action == "JOIN":
        state.memory.afford(len(rest[0]) * len(found))
        state.set(rest[1], rest[0].join(found))
    elif action == "FIND":
        state.set(rest[1], str(found.index(rest[0]) if rest[0] in found else -1))
    elif action == "SUBLIST":
        state.set(rest[2], ";".join(found[int(rest[0]) :][: None if rest[1] == "-1" else int(rest[1])]))
    elif action in ("POP_BACK", "POP_FRONT"):
        for output in rest or [""]:
            state.set(output, found.pop(-1 if action == "POP_BACK" else 0) if found else None)
        state.set(name, None if text is None else ";".join(found))
    elif action == "TRANSFORM":
        given = sections(rest[1:], "AT FOR OUTPUT_VARIABLE REGEX")
        state.set(
            given.get("OUTPUT_VARIABLE", [name])[0], ";".join(_transformed(state, found, rest[0], given))
        )
    elif text is not None or action == "INSERT":
        state.set(name, ";".join(_changed(found, action, rest)))


def _changed(found: list[str], action: str, rest: list[str]) -> list[str]:
    if action == "INSERT":
        return [*found[: int(rest[0])], *rest[1:], *found[int(rest[0]) :]]
    if action == "REMOVE_ITEM":
        gone = {item for word in rest for item in elements(word) or [""]}
        return [ANYTHING] if any(map(is_open, gone)) else [item for item in found if item not in gone]
    if action == "REMOVE_AT":
        places = {range(len(found))[int(at)] for at in rest}
        return [item for at, item in enumerate(found) if at not in places]
    if action == "REMOVE_DUPLICATES":
        return list(dict.fromkeys(found))
    if action == "REVERSE":
        return found[::-1]
    if action == "FILTER":
        keeps = rest[0] == "INCLUDE"
        return [item for item in found if is_open(item) or bool(regex(rest[2], item).search(item)) == keeps]
    if action != "SORT":
        raise Unreadable

    def key(item: str) -> str:
        item = item.lower() if "INSENSITIVE" in rest else item
        item = item.rpartition("/")[2] if "FILE_BASENAME" in rest else item
        return re.sub(r"\d+", lambda number: number[0].zfill(20), item) if "NATURAL" in rest else item

    return sorted(found, key=key, reverse="DESCENDING" in rest)


def _transformed(state: State, found: list[str], action: str, given: dict[str, list[str]]) -> list[str]:
    every, values = range(len(found)), given[""]
    chosen = set(every)
    if "AT" in given:
        chosen = {every[int(at)] for at in given["AT"]}
    elif "FOR" in given:
        first, last, step = map(int, [*given["FOR"], "1"][:3])
        chosen = set(range(every[first], every[last] + 1, step))
    elif "REGEX" in given:
        chosen = {at for at in every if regex(given["REGEX"][0], found[at]).search(found[at])}
    state.memory.afford(len(found) * len("".join(values)))

    def changed(item: str) -> str:
        if action in ("APPEND", "PREPEND"):
            return item + values[0] if action == "APPEND" else values[0] + item
        if action == "REPLACE":
            return ANYTHING if is_open(item) else replaced(state, values[0], values[1], item)
        if action == "GENEX_STRIP":
            return without_expressions(item)
        return {"TOUPPER": item.upper, "TOLOWER": item.lower, "STRIP": item.strip}[action]()

    return [changed(item) if at in chosen else item for at, item in enumerate(found)]


def loop_rows(state: State, words: list[str]) -> tuple[list[str], list[tuple[str, ...]]]:
    """The loop's variables, and their values in each round."""
    name, *rest = words
    if rest[:1] == ["RANGE"]:
        if any(map(is_open, rest)) or (
            state.memory.choice and not all(re.fullmatch(r"-?\d+", n) for n in rest[1:])
        ):
            return [name], [(ANYTHING,)]
        first, last, step = [*map(int, rest[1:] if rest[2:] else ["0", *(rest[1:] or ["0"])]), 0][:3]
        step = step or (1 if first <= last else -1)
        numbers = range(first, last + (1 if step > 0 else -1), step)
        state.memory.spend(len(numbers) // 4)
        return [name], [(str(number),) for number in numbers]
    if "ZIP_LISTS" in rest:
        names, lists = words[: words.index("IN")], rest[rest.index("ZIP_LISTS") + 1 :]
        names = names if names[1:] else [f"{name}_{index}" for index in range(len(lists))]
        return names, list(zip_longest(*(elements(state.get(each)) for each in lists), fillvalue=""))
    if rest[:1] != ["IN"]:
        return [name], [(word,) for word in rest]
    found: list[str] = []
    mode = ""
    for word in rest[1:]:
        if word in ("LISTS", "ITEMS") and mode != "ITEMS":
            mode = word
        else:
            found += elements(state.get(word)) if mode == "LISTS" and not is_open(word) else [word]
    return [name], [(word,) for word in found]
