"""Parses the shell's language, as far as Makefiles commonly use it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from warpgauge.project.builds.make.text import EMPTY, Text

_OPERATOR = re.compile(r"&&|\|\||;;|\d?>&[\d-]|&>>?|\d?>>?|<<<|<<|<|[;&|()\n]")
_BETWEEN = re.compile(r"(?:[ \t]+|\\\n|#[^\n]*)*")
_ORDINARY = re.compile(r"""[^ \t\n;&|()<>'"`\\$]+""")
_ENDS = ("then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;", "")


class NotUnderstood(Exception):
    """The command uses what the model lacks."""


@dataclass
class Node:
    kind: str  # simple, list, subshell, if, for, case, or an operator: && || | !
    words: list[Text] = field(default_factory=list)  # as written, with their quotes
    parts: list[Node] = field(default_factory=list)
    redirects: list[tuple[str, Text]] = field(default_factory=list)


def piece_end(chars: str, at: int) -> int:
    """The end of the quotation, escape or substitution that starts here."""
    first = chars[at]
    if first == "\\":
        return at + 2
    if first == "$" and chars[at + 1 : at + 2] not in ("(", "{"):
        found = re.compile(r"[A-Za-z_]\w*|[\d?$@*#!]").match(chars, at + 1)
        return found.end() if found else at + 1
    if first == "$":
        return piece_end(chars, at + 1)
    close, inner = {
        "'": ("'", ""),
        "`": ("`", "\\"),
        '"': ('"', "\\$`"),
        "(": (")", "\\$`'\"("),
        "{": ("}", "\\$`'\""),
    }[first]
    at += 1
    while at < len(chars) and chars[at] != close:
        at = piece_end(chars, at) if chars[at] in inner else at + 1
    if at >= len(chars):
        raise NotUnderstood
    return at + 1


def parse(text: Text) -> Node:
    parser = _Parser(text)
    node = parser.sequence()
    parser.expect("")
    return node


class _Parser:
    def __init__(self, text: Text) -> None:
        self.text, self.at = text, 0
        self.token, self.is_word = EMPTY, False
        self.take()

    def take(self) -> Text:
        taken, chars = self.token, self.text.chars
        start = at = found.end() if (found := _BETWEEN.match(chars, self.at)) else self.at
        operator = _OPERATOR.match(chars, at)
        while not operator and at < len(chars) and chars[at] not in " \t\n;&|()<>":
            at = found.end() if (found := _ORDINARY.match(chars, at)) else piece_end(chars, at)
        self.at = operator.end() if operator else at
        self.token, self.is_word = self.text[start : self.at], not operator and at > start
        if self.token.chars.endswith("\\\n"):
            self.token = self.token[:-2]
        return taken

    def accept(self, *wanted: str) -> str:
        return self.take().chars if self.token.chars in wanted else ""

    def expect(self, wanted: str) -> None:
        if self.take().chars != wanted:
            raise NotUnderstood

    def skip_breaks(self) -> None:
        while self.accept(";", "\n", "&"):
            pass

    def sequence(self) -> Node:
        parts = []
        self.skip_breaks()
        while self.token.chars not in _ENDS:
            node = self.pipeline()
            while operator := self.accept("&&", "||"):
                self.skip_breaks()
                node = Node(operator, parts=[node, self.pipeline()])
            parts.append(node)
            self.skip_breaks()
        return Node("list", parts=parts)

    def closed_by(self, end: str) -> Node:
        node = self.sequence()
        self.expect(end)
        return node

    def pipeline(self) -> Node:
        if self.accept("!"):
            return Node("!", parts=[self.pipeline()])
        node = self.command()
        while self.accept("|"):
            node = Node("|", parts=[node, self.command()])
        return node

    def command(self) -> Node:
        node = self.compound() or Node("simple")
        while True:
            if self.is_word and node.kind == "simple":
                node.words.append(self.take())
            elif not self.is_word and re.search("[<>]", self.token.chars):
                operator = self.take().chars
                node.redirects.append((operator, EMPTY if ">&" in operator else self.take()))
            elif node.kind == "simple" and not node.words and not node.redirects:
                raise NotUnderstood
            else:
                return node

    def compound(self) -> Node | None:
        match self.accept("(", "{", "if", "for", "case", "while", "until"):
            case "":
                return None
            case "(":
                return Node("subshell", parts=[self.closed_by(")")])
            case "{":
                return self.closed_by("}")
            case "if":
                return self.branches()
            case "for":
                words = [self.take()]
                self.expect("in")
                while self.is_word:
                    words.append(self.take())
                self.skip_breaks()
                self.expect("do")
                return Node("for", words, [self.closed_by("done")])
            case "case":
                return self.cases()
        raise NotUnderstood

    def branches(self) -> Node:
        parts = [self.closed_by("then"), self.sequence()]
        if self.accept("elif"):
            return Node("if", parts=[*parts, self.branches()])
        self.accept("else")
        return Node("if", parts=[*parts, self.closed_by("fi")])

    def cases(self) -> Node:
        node = Node("case", [self.take()])
        self.expect("in")
        while not self.accept("esac"):
            self.accept("(")
            patterns = [self.take()]
            while self.accept("|"):
                patterns.append(self.take())
            self.expect(")")
            node.parts.append(Node("list", patterns, self.sequence().parts))
            self.accept(";;")
        return node
