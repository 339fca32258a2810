"""Turns a word as written into the arguments that a program receives."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from warpgauge.project.builds.make.shell.arithmetic import calculate
from warpgauge.project.builds.make.shell.syntax import NotUnderstood, piece_end
from warpgauge.project.builds.make.text import ANY, EMPTY, Text, either, joined
from warpgauge.project.builds.make.world import is_glob

_SPECIAL = re.compile(r"""['"`\\$]""")
_SPECIAL_IN_QUOTES = re.compile(r"""[`$]|\\[$`"\\\n]""")


@dataclass(frozen=True)
class WordExpander:
    variable: Callable[[str], Text]
    output_of: Callable[[Text], Text]
    glob: Callable[[str], list[str]]

    def whole(self, word: Text) -> Text:
        return joined(piece for piece, _ in self._pieces(word))

    def fields(self, word: Text) -> list[Text]:
        if word.chars.startswith("~/"):
            word = Text("${HOME}") + word[1:]
        fields: list[list[Text]] = [[]]
        may_glob = False
        for piece, is_quoted in self._pieces(word):
            if is_quoted:
                fields[-1].append(piece)
                continue
            may_glob = may_glob or is_glob(piece.chars)
            for found in re.finditer(r"[ \t\n]+|([^ \t\n]+)", piece.chars):
                if found[1]:
                    fields[-1].append(piece[found.start() : found.end()])
                else:
                    fields.append([])
        texts = [joined(field) for field in fields if field]
        return [each for text in texts for each in self._globbed(text)] if may_glob else texts

    def _globbed(self, word: Text) -> list[Text]:
        names = self.glob(word.chars) if word.chars[:1] != "-" else []
        return [word.like(name) for name in names] or [word]

    def _pieces(self, word: Text, in_quotes: bool = False) -> list[tuple[Text, bool]]:
        pieces, at = [], 0
        while found := (_SPECIAL_IN_QUOTES if in_quotes else _SPECIAL).search(word.chars, at):
            pieces.append((word[at : found.start()], in_quotes))
            at = piece_end(word.chars, found.start())
            piece = word[found.start() : at]
            match piece.chars[0]:
                case "\\" if piece.chars == "\\\n":
                    pass
                case "\\":
                    pieces.append((piece[1:], True))
                case "'":
                    pieces.append((piece[1:-1], True))
                case '"':
                    pieces += self._pieces(piece[1:-1], True)
                case "`":
                    command = piece[1:-1].substituted(r"\\(?=[$`])", EMPTY)
                    pieces.append((self.output_of(command), in_quotes))
                case _:
                    pieces.append((self._dollar(piece).doubted(piece.tags[0].doubts), in_quotes))
        return [*pieces, (word[at:], in_quotes)]

    def _dollar(self, piece: Text) -> Text:
        chars = piece.chars
        if chars == "$":
            return piece
        if chars.startswith("$(("):
            formula = self.whole(piece[3:-2])
            if formula.doubts:
                return either(EMPTY, [ANY], formula.doubts)
            formula = joined(
                self.variable(part) or Text("0") if part.isidentifier() else Text(part)
                for part in re.split(r"(\b[A-Za-z_]\w*)", formula.chars)
            )
            return either(piece.like(str(calculate(formula.guess))), [ANY], formula.doubts)
        if chars[1] == "(":
            return self.output_of(piece[2:-1])
        if not (found := re.match(r"\$\{?(\w+|\?)(:-|%%?|##?|\}|$)", chars)):
            raise NotUnderstood
        value, operator = self.variable(found[1]), found[2]
        if operator in ("", "}"):
            return value
        operand = self.whole(piece[found.end() : -1])
        result = (
            (value if value.guess else operand) if operator == ":-" else _trimmed(value, operator, operand)
        )
        return either(result, [ANY], value.doubts | operand.doubts)


def _trimmed(value: Text, operator: str, pattern: Text) -> Text:
    if "[" in pattern.chars or pattern.chars.count("*") > 2 or len(value) > 1000:
        raise NotUnderstood
    regex = re.escape(pattern.guess).replace(r"\*", ".*").replace(r"\?", ".")
    cuts = range(len(value) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if re.fullmatch(regex, removed.guess):
            return kept
    return value
