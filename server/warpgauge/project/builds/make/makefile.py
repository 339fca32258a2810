"""Reads a Makefile and all that it includes, line by line, into variables and rules."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from warpgauge.project.builds.make import lines
from warpgauge.project.builds.make.assignments import Assignment, assign, expanded_now
from warpgauge.project.builds.make.conditions import CONDITIONS, Options, decide
from warpgauge.project.builds.make.expansion import Expander
from warpgauge.project.builds.make.functions import stem_span, with_stem
from warpgauge.project.builds.make.rules import Rule, Rules, plain_name
from warpgauge.project.builds.make.text import ANY, EMPTY, SPACE, SURE, Doubts, Guard, Text, TooMuch, joined
from warpgauge.project.builds.make.variables import Scope, Variable
from warpgauge.project.builds.make.world import brief, is_glob, path_of

_KEYWORD = re.compile(r"([a-z-]+)(?:[ \t]+|$|(?=\())")
_DEPENDENCY_FILE = re.compile(r".*\.(?:d|dep|deps|depend|P|Po|Plo)|\.?depend")
_DEEPEST = 40


@dataclass
class _Conditional:
    outer: Guard
    rest: Guard | None  # under which a later branch is reached; None if it cannot be
    is_skipped: bool = True


class Makefile:
    def __init__(self, expander: Expander) -> None:
        self.expander, self.world = expander, expander.world
        self.rules = Rules(self.world, expander.folder)
        self.target_scopes: dict[str, Scope] = {}
        self.pattern_assignments: list[tuple[str, Assignment]] = []
        self.exports: dict[str, tuple[bool, Guard]] = {}  # under "", whether all are
        self.include_folders: list[str] = []
        self.missing: list[tuple[str, bool, Doubts]] = []  # included files, and whether each is needed
        self.options: Options = {}
        self.goal_doubts = SURE
        self._recipe: list[Text] | None = None
        self._depth = 0
        expander.evaluate = self.read_text

    def include(self, name: str, is_needed: bool = True) -> None:
        if _DEPENDENCY_FILE.fullmatch(os.path.basename(name)):
            return  # these only list headers
        for spelling in (name, *(os.path.join(folder, name) for folder in self.include_folders)):
            path = path_of(self.expander.folder, spelling)
            if (content := self.world.disk.text(path)) is not None:
                listed = Assignment("MAKEFILE_LIST", "+=", Text(plain_name(spelling)), Guard())
                assign(self.expander, self.expander.globals, listed)
                self.read_text(lines.text_of_file(path, content))
                return
        is_needed = is_needed or self.world.exists(self.expander.folder, name)
        self.missing.append((name, is_needed, self.world.doubt(f"includes `{name}`, which cannot be read")))

    def read_text(self, text: Text) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise TooMuch
        outer = self._recipe, self.world.here, self.expander.guard
        self._recipe = None
        nest: list[_Conditional] = []
        source = lines.logical_lines(text)
        for raw in source:
            self.world.step(len(raw))
            if not raw or raw.chars[0] == "#":
                continue
            self.world.here = raw.origin or self.world.here
            self._line(raw, source, nest)
        self.expander.guard = outer[2]
        if nest:
            self.expander.fail("lacks an `endif`")
        self._recipe, self.world.here = outer[:2]
        self._depth -= 1

    def _line(self, raw: Text, source: Iterator[Text], nest: list[_Conditional]) -> None:
        is_skipped = bool(nest) and nest[-1].is_skipped
        chosen = self.expander.globals.get(".RECIPEPREFIX")
        prefix = (chosen.text.guess[:1] if chosen else "") or "\t"
        if raw.chars[0] == prefix and self._recipe is not None:
            if not is_skipped:
                command = raw[1:].substituted(rf"(?<=\\\n){re.escape(prefix)}", EMPTY)
                self._recipe.append(self.expander.guard.addition(command, True))
            return
        line = lines.without_comment(lines.unfolded(raw)).lstrip()
        if not line:
            return
        modifiers, rest = lines.split_modifiers(line)
        assignment = lines.split_assignment(rest)
        found = None if assignment else _KEYWORD.match(rest.chars)
        keyword, after = (found[1], rest[found.end() :]) if found else ("", rest)
        if keyword in (*CONDITIONS, "else", "endif"):
            self._conditional(keyword, after, nest)
            return
        if keyword == "define":
            name, operator, _ = lines.split_assignment(after) or (after, "=", EMPTY)
            assignment = name, operator, self._body(source)
        if is_skipped:
            return
        self._recipe = None
        if assignment:
            for each in self._assignments(modifiers, *assignment):
                assign(self.expander, self.expander.globals, each)
        elif not self._directive(keyword, after, modifiers):
            self._rule(raw, line)

    def _body(self, source: Iterator[Text]) -> Text:
        body, depth = [], 1
        for raw in source:
            self.world.step(len(raw))
            if found := re.match(r" *(define|endef)(?:\s|#|$)", raw.chars):
                depth += 1 if found[1] == "define" else -1
            if not depth:
                break
            body += [Text("\n"), lines.unfolded(raw)]
        else:
            self.expander.fail("lacks an `endef`")
        return joined(body[1:])

    def _conditional(self, keyword: str, rest: Text, nest: list[_Conditional]) -> None:
        expander = self.expander
        if keyword in CONDITIONS:
            nest.append(
                _Conditional(expander.guard, None if nest and nest[-1].is_skipped else expander.guard)
            )
        elif not nest:
            expander.fail(f"has an `{keyword}` too many")
            return
        current = nest[-1]
        expander.guard, current.is_skipped = current.outer, True
        if keyword == "endif":
            nest.pop()
            return
        if (reached := current.rest) is None:
            return
        if keyword == "else" and (found := _KEYWORD.match(rest.chars)):
            keyword, rest = found[1], rest[found.end() :]
        expander.guard = reached
        holds, doubts = (
            decide(expander, keyword, rest, self.options) if keyword in CONDITIONS else (True, SURE)
        )
        current.is_skipped = not holds and not doubts
        current.rest = None if holds and not doubts else reached.within(doubts, not holds)
        if not current.is_skipped:
            expander.guard = reached.within(doubts, holds)

    def _names(self, word: Text) -> list[tuple[str, Guard]]:
        """Each name that a word may be."""
        guard, doubts = self.expander.guard, word.doubts
        if not doubts:
            return [(word.chars, guard)]
        others = [name for each, _ in word.alternatives() for name in each.split() if name != word.guess]
        likely = [(word.guess, guard.within(doubts, True))] if word.guess else []
        return likely + [(name, guard.within(doubts, False)) for name in others]

    def _assignments(
        self, modifiers: set[str], name: Text, operator: str, value: Text
    ) -> Iterator[Assignment]:
        for each, guard in self._names(self.expander.expand(name).strip()):
            if ANY in each:
                self.expander.open |= guard.doubts
            if modifiers & {"export", "unexport"}:
                self._export(each, "export" in modifiers, guard)
            origin = "override" if "override" in modifiers else "file"
            yield Assignment(each, operator, value, guard, origin, "private" in modifiers)

    def _export(self, name: str, is_exported: bool, guard: Guard) -> None:
        if self.exports.get(name) != (is_exported, Guard()):
            self.exports[name] = is_exported, guard

    def _directive(self, keyword: str, rest: Text, modifiers: set[str]) -> bool:
        expander = self.expander
        if modifiers & {"export", "unexport"} or keyword in ("export", "unexport"):
            names = [each for word in expander.expand(rest).words() for each in self._names(word)]
            for name, guard in names if rest.strip() else [("", expander.guard)]:
                self._export(name, "export" in (*modifiers, keyword), guard)
                if name and name not in expander.globals:
                    assign(expander, expander.globals, Assignment(name, ":=", EMPTY, guard))
        elif keyword in ("include", "-include", "sinclude"):
            for word in expander.expand(rest).words():
                for name, guard in self._names(word):
                    if ANY in name and not _DEPENDENCY_FILE.fullmatch(name) and ".d" not in rest.chars:
                        expander.open |= guard.doubts
                    with expander.under(guard.doubts, guard.is_likely):
                        for each in self._globbed(name):
                            self.include(each, keyword == "include")
        elif keyword == "vpath":
            text = expander.expand(rest)
            pattern, *folders = text.guess.replace(":", " ").split() or [""]
            paths = self.rules.search_paths
            if not folders and not text.doubts:
                paths[:] = [each for each in paths if pattern not in ("", each[0])]
            paths += [(pattern, folder) for folder in folders]
        elif keyword == "undefine":
            name = expander.expand(rest).guess.strip()
            origin = "override" if modifiers else "file"
            assign(expander, expander.globals, Assignment(name, "=", EMPTY, expander.guard, origin))
            if (old := expander.globals.get(name)) and expander.guard.doubts:
                expander.globals[name] = replace(old, doubts=expander.guard.doubts)
            elif old and not old.outranks(origin):
                del expander.globals[name]
        elif keyword in ("load", "-load"):
            expander.open |= self.world.doubt("loads a plug-in")
        else:
            return False
        return True

    def _globbed(self, name: str) -> list[str]:
        return (self.world.glob(self.expander.folder, name) if is_glob(name) else []) or [name]

    def _rule(self, raw: Text, line: Text) -> None:
        expander = self.expander
        colon = lines.find_outside(line.chars, ":")
        is_expanded = colon < 0
        if is_expanded:
            written, line = line, expander.expand(line)
            if (colon := line.chars.find(":")) < 0:
                self._no_rule(written, line)
                return
        targets = line[:colon] if is_expanded else expander.expand(line[:colon])
        is_double = line.chars.startswith("::", colon)
        rest = line[colon + 1 + is_double :].lstrip()
        names = [
            (plain_name(each), guard)
            for word in targets.words()
            if word.chars != "&"
            for name, guard in self._names(word)
            for each in self._globbed(name)
        ]
        modifiers, unmodified = lines.split_modifiers(rest)
        if (assignment := lines.split_assignment(unmodified)) and ";" not in assignment[0].chars:
            for target, guard in names:
                with expander.under(guard.doubts, guard.is_likely):
                    self._for_target(target, modifiers, assignment)
            return
        self._recipe = []
        if (end := lines.find_outside(rest.chars, ";")) >= 0:
            whole = rest if is_expanded else raw
            command = whole[lines.find_outside(whole.chars, ";") + 1 :]
            self._recipe.append(expander.guard.addition(command, True))
            rest = rest[:end]
        needs = rest if is_expanded else expander.expand(rest)
        self._add(names, needs, self._recipe, is_double)

    def _no_rule(self, written: Text, expanded: Text) -> None:
        if expanded.doubts:
            # What prints text here breaks the build, so the line is there for what else it does.
            self.world.unseen_effects.append((ANY, expanded.doubts))
            if "$(shell" not in written.chars and ANY in "".join(expanded.variants()):
                self.expander.open |= expanded.doubts
        elif expanded.chars.strip(" \t\n;"):
            self.expander.fail(f"has a line that is no rule: `{brief(expanded.chars)}`")

    def _add(self, names: list[tuple[str, Guard]], needs: Text, recipe: list[Text], is_double: bool) -> None:
        is_twice = ".SECONDEXPANSION" in self.rules.explicit
        colon = lines.find_outside(needs.chars, ":")
        pattern, needs = plain_name(needs[: max(colon, 0)].guess.strip()), needs[colon + 1 :]
        for target, guard in names:
            # A doubt about a target's name does not reach its recipe.
            own = self.expander.guard if guard.is_likely and "%" not in target else guard
            rule = Rule(target, needs, recipe, own, is_double, is_twice and "$" in needs.chars)
            if pattern and (span := stem_span(pattern, target)):
                filled = joined((with_stem(word, Text(target[span])) for word in needs.words()), SPACE)
                rule = replace(rule, needs=filled, stem=target[span])
            self.rules.add(rule)
            goal = self.expander.globals.get(".DEFAULT_GOAL")
            if not (goal and goal.text) and "%" not in target and (target[0] != "." or "/" in target):
                self.goal_doubts |= self.expander.guard.doubts
                if guard.is_likely:
                    self.expander.globals[".DEFAULT_GOAL"] = Variable(Text(target))

    def _for_target(self, target: str, modifiers: set[str], parts: tuple[Text, str, Text]) -> None:
        expander = self.expander
        for assignment in self._assignments(modifiers, *parts):
            if ANY in target:
                expander.open |= assignment.guard.doubts
            if "%" in target:
                self.pattern_assignments.append((target, expanded_now(expander, assignment)))
                continue
            scope = self.target_scopes.setdefault(target, {})
            expander.scopes.insert(0, scope)
            assign(expander, scope, assignment)
            del expander.scopes[0]
