"""A script's commands, nested into blocks. A grammar would take a third of the time that a reading may."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from warpgauge.model import Location

_SKIPPED = r"(?:\s++|#\[(?P<fence>=*)\[.*?\](?P=fence)\]|#[^\n]*+)*+"
_COMMAND = re.compile(_SKIPPED + r"(?:(?P<name>[A-Za-z_]\w*)[ \t]*\(|(?P<end>\Z))?", re.DOTALL)
_ARGUMENT = re.compile(
    _SKIPPED + r'(?:(?P<paren>[()])|"(?P<quoted>(?:[^"\\]++|\\.)*+)"'
    r"|\[(?P<level>=*)\[\n?(?P<bracket>.*?)\](?P=level)\]"
    r'|(?P<plain>(?:\$\(\w*\)|[^\s()#"\\]|\\.)(?:\$\(\w*\)|[^\s()#"\\]|\\.|"(?:[^\n()#"\\]|\\.)*+")*+))',
    re.DOTALL,
)
_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
_ENDS = {f"end{name}" for name in _BLOCKS}


class Argument(NamedTuple):
    raw: str
    kind: str  # plain, quoted, bracket or paren
    line: int


@dataclass(eq=False, slots=True)
class Command:
    name: str
    arguments: list[Argument]
    path: str
    line: int
    body: list[Command] = field(default_factory=list)
    otherwise: list[Command] = field(default_factory=list)  # an `elseif` is an `if` in here

    @property
    def location(self) -> Location:
        return Location(self.path, self.line)


class BadSyntax(Exception):
    def __init__(self, location: Location) -> None:
        self.location = location


@lru_cache(maxsize=1024)
def parse(path: str, text: str) -> list[Command]:
    top: list[Command] = []
    current = top
    opened: list[tuple[Command, list[Command]]] = []
    for command in _commands(path, text):
        name = command.name
        if name in ("elseif", "else"):
            if not opened or opened[-1][0].name != "if":
                raise BadSyntax(command.location)
            current = opened[-1][0].otherwise
            if name == "elseif":
                command.name = "if"
                current.append(command)
                opened[-1], current = (command, opened[-1][1]), command.body
        elif name in _ENDS:
            if not opened or opened[-1][0].name != name[3:]:
                raise BadSyntax(command.location)
            current = opened.pop()[1]
        else:
            current.append(command)
            if name in _BLOCKS:
                opened.append((command, current))
                current = command.body
    if opened:
        raise BadSyntax(opened[-1][0].location)
    return top


def _commands(path: str, text: str) -> list[Command]:
    commands: list[Command] = []
    position, counted, line = int(text.startswith("\ufeff")), 0, 1
    while (start := _COMMAND.match(text, position)) and start["end"] is None:
        position, depth = start.end(), 1
        line, counted = line + text.count("\n", counted, position), position
        if not start["name"]:
            raise BadSyntax(Location(path, line))
        commands.append(command := Command(start["name"].lower(), [], path, line))
        while True:
            if not (found := _ARGUMENT.match(text, position)):
                raise BadSyntax(command.location)
            kind, position = found.lastgroup or "", found.end()
            if kind == "paren" and not (depth := depth + (1 if found[kind] == "(" else -1)):
                break
            begin = found.start(kind)
            line, counted = line + text.count("\n", counted, begin), begin
            command.arguments.append(Argument(found[kind], kind, line))
    return commands
