"""Follows a shell command: for its output in `$(shell …)`, or for the programs that a recipe starts."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from warpgauge.project.builds.make.shell.files import FILE_PROGRAMS, Place
from warpgauge.project.builds.make.shell.filters import FILTERS, Answer, unescaped
from warpgauge.project.builds.make.shell.probes import probe, shape_of
from warpgauge.project.builds.make.shell.syntax import Node, NotUnderstood, parse
from warpgauge.project.builds.make.shell.words import WordExpander
from warpgauge.project.builds.make.text import (
    ANY,
    EMPTY,
    SPACE,
    SURE,
    Doubts,
    Guard,
    Tag,
    Text,
    either,
    joined,
    unknown,
)
from warpgauge.project.builds.make.world import World, path_of, spelled

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")
_BRACES = re.compile(r"""[^'"`$]*\{[^}]*(?:,|\.\.)""")
_SILENT = ("true", ":", "set", "mkdir", "rm", "touch", "cp", "mv", "ln", "chmod", "sleep", "trap", "wait")
_LAUNCHERS = ("env", "time", "nice", "exec", "ccache", "sccache", "nohup")


@dataclass(frozen=True)
class Outcome:
    output: Text = EMPTY
    status: int = 0  # the likeliest
    doubts: Doubts = SURE  # about the status


class Shell:
    def __init__(
        self,
        world: World,
        folder: str,
        inherited: Callable[[str], Text | None],
        blame: Doubts,
        started: Callable[[list[Text], Shell], None] | None = None,
    ) -> None:
        """`blame` is the doubt for what is not understood. `started` hears of a recipe's programs."""
        self.world, self.folder, self.inherited, self.blame = world, folder, inherited, blame
        self.started = started
        self.variables: dict[str, Text] = {}
        self.exported: set[str] = set()
        self.guard = Guard()
        self.unsure = SURE  # of the folder, or of the variables as a whole
        self.last = Outcome()
        self.has_left = False

    def fork(self) -> Shell:
        child = copy.copy(self)
        child.variables, child.exported = dict(self.variables), set(self.exported)
        return child

    def variable(self, name: str) -> Text:
        if name == "?":
            return either(Text(str(self.last.status)), [ANY], self.last.doubts)
        if name == "PWD":
            return Text(spelled(self.folder))
        return self.variables[name] if name in self.variables else self.inherited(name) or EMPTY

    @property
    def place(self) -> Place:
        path = self.variable("PATH").guess
        return Place(self.world, self.folder, None if path == os.environ.get("PATH") else path)

    def output_of(self, command: Text) -> Text:
        child = self.fork()
        child.started = None
        try:
            output = child.run(parse(command)).output
        except NotUnderstood:
            return unknown(self.blame)
        output = either(output, [ANY], child.unsure)
        output = output.retagged(lambda tag: _without_last_break(tag) if tag.others else tag)
        return output[: len(output.chars.rstrip("\n"))]

    def run(self, node: Node, given: Text = EMPTY) -> Outcome:
        if self.has_left:
            return Outcome(EMPTY, self.last.status, self.last.doubts)
        self.world.step()
        keeps_output, merges_errors = True, False
        for operator, word in node.redirects:
            if operator[0] == "&" and not self.world.is_bash:
                return Outcome(self._node(node, given).output)  # to sh, & starts it in the background
            name = self._words.whole(word)
            if operator.startswith("<"):
                text = self.world.disk.text(path_of(self.folder, name.guess)) if operator == "<" else None
                given = unknown(self.blame) if text is None else Text(text)
            elif operator[0] != "2":
                keeps_output = False
                self.world.unseen_effects.append((name.guess, self.blame))
            merges_errors |= operator == "2>&1"
        outcome = self._node(node, given)
        if not keeps_output:
            outcome = Outcome(EMPTY, outcome.status, outcome.doubts)
        elif merges_errors and outcome.status:  # the words of the complaint are not known
            outcome = Outcome(outcome.output + unknown(self.blame), outcome.status, outcome.doubts)
        self.last = outcome
        return outcome

    @property
    def _words(self) -> WordExpander:
        return WordExpander(self.variable, self.output_of, lambda each: self.world.glob(self.folder, each))

    def _node(self, node: Node, given: Text) -> Outcome:
        parts = node.parts
        match node.kind:
            case "simple":
                return self._simple(node.words, given)
            case "subshell":
                return self.fork().run(parts[0], given)
            case "|":
                return self.fork().run(parts[1], self.fork().run(parts[0], given).output)
            case "!":
                first = self.run(parts[0], given)
                return Outcome(first.output, int(not first.status), first.doubts)
            case "&&":
                return self._branch(self.run(parts[0], given), parts[1], None)
            case "||":
                return self._branch(self.run(parts[0], given), None, parts[1])
            case "if":
                return self._branch(self._asked(parts[0]), parts[1], parts[2])
            case "for":
                return self._loop(node)
            case "case":
                subject = self._words.whole(node.words[0])
                self.unsure |= subject.doubts
                for part in parts:
                    if any(fnmatchcase(subject.guess, self._words.whole(each).guess) for each in part.words):
                        return self.run(part)
                return Outcome()
        return _in_turn([self.run(part, given) for part in parts])

    def _asked(self, test: Node) -> Outcome:
        """In a recipe, a program is taken to succeed, unless it is there to decide something."""
        child = self.fork()
        child.started = None
        outcome = self.run(test)
        return child.run(test) if self.started else outcome

    def _branch(self, test: Outcome, yes: Node | None, no: Node | None) -> Outcome:
        def taken(node: Node | None, is_likely: bool) -> Outcome:
            outer, self.guard = self.guard, self.guard.within(test.doubts, is_likely)
            outcome = self.run(node) if node else Outcome(EMPTY, test.status if is_likely else 0)
            self.guard = outer
            return outcome

        likely, other = (no, yes) if test.status else (yes, no)
        first = taken(likely, True)
        output = first.output
        if test.doubts:
            rest = taken(other, False).output
            output = either(output, rest.variants(), test.doubts | rest.doubts) if output or rest else EMPTY
        return Outcome(test.output + output, first.status, first.doubts | test.doubts)

    def _loop(self, node: Node) -> Outcome:
        outcomes = []
        for item in [each for word in node.words[1:] for each in self._words.fields(word)]:
            self.variables[node.words[0].chars] = item
            outcome = self.run(node.parts[0])
            outcomes.append(
                Outcome(either(outcome.output, [ANY], item.doubts), outcome.status, outcome.doubts)
            )
        return _in_turn(outcomes)

    def _set(self, word: Text, value: Callable[[Text], Text] = lambda text: text) -> str:
        name = word.chars.partition("=")[0]
        if "=" in word.chars:
            self.variables[name] = self.guard.change(self.variable(name), value(word[len(name) + 1 :]))
        return name

    def _simple(self, written: list[Text], given: Text) -> Outcome:
        count = next(
            (at for at, word in enumerate(written) if not _ASSIGNMENT.match(word.chars)), len(written)
        )
        if written[count:] and written[count].chars == "export":
            self.exported.update(self._set(word, self._words.whole) for word in written[count + 1 :])
            return Outcome()
        if self.world.is_bash and any(_BRACES.match(word.chars) for word in written):
            self.unsure |= self.blame
        words = [each for word in written[count:] for each in self._words.fields(word)]
        shell = self.fork() if count and words else self
        names = [shell._set(word, shell._words.whole) for word in written[:count]]
        if not words:
            is_asked = any(re.search(r"`|\$\(", word.chars) for word in written)
            return Outcome(doubts=self.blame if is_asked and not self.started else SURE)
        shell.exported.update(names)
        while len(words) > 1 and os.path.basename(words[0].chars) in _LAUNCHERS:
            shell, words = shell.fork(), words[1:]
            while len(words) > 1 and _ASSIGNMENT.match(words[0].chars):
                shell.exported.add(shell._set(words.pop(0)))
        return shell._program(words, given)

    def _program(self, words: list[Text], given: Text) -> Outcome:
        program, *arguments = [word.guess for word in words]
        name, doubts = os.path.basename(program), SURE.union(*(word.doubts for word in words))
        if name in _SILENT or name == "false":
            self.world.unseen_effects.append((" ".join(arguments) if name != "mkdir" else "", self.blame))
            return Outcome(status=int(name == "false"))
        if name in ("cd", "pushd") and arguments:
            return self._enter(words[-1])
        if name == "exit":
            # Under a condition that is not known, a recipe is taken to go on.
            self.has_left = not self.guard.doubts
            self.unsure |= SURE if self.started else self.guard.doubts
            return Outcome(status=int(arguments[0]) if "".join(arguments).isdigit() else 0)
        if name in ("source", ".", "eval", "unset", "popd", "break", "continue", "read", "cd", "alias"):
            self.unsure |= self.blame
        if name == "echo" and not any("\\" in each or each in ("-e", "-E") for each in arguments):
            is_bare = arguments[:1] == ["-n"]
            return Outcome(joined(words[1 + is_bare :], SPACE) + Text("" if is_bare else "\n"))
        if name in ("sh", "bash") and arguments[:1] == ["-c"] and len(words) == 3:
            return self._in_shell(words[2], given, name == "bash")
        if self.started and name not in ("test", "[", "which", "command", "hash", "grep", "[["):
            self.started(words, self)
            return Outcome(unknown(self.blame))
        doubts |= given.doubts
        self.world.step(len(given) * 10)
        try:
            output, status = self._answer(program, arguments, given.guess)
        except (NotUnderstood, ValueError, LookupError, re.error):
            self.world.unseen_effects.append((" ".join(arguments), self.blame))
            return Outcome(either(EMPTY, [shape_of(program, arguments)], self.blame), 0, self.blame)
        text = Text(output, Tag(self.world.here))
        is_silent = name in ("test", "[") or (name == "grep" and "-q" in arguments)
        return Outcome(text if is_silent else either(text, [ANY], doubts), status, doubts)

    def _in_shell(self, command: Text, given: Text, is_bash: bool) -> Outcome:
        outer, self.world.is_bash = self.world.is_bash, is_bash
        try:
            return self.fork().run(parse(command), given)
        finally:
            self.world.is_bash = outer

    def _enter(self, name: Text) -> Outcome:
        folder = path_of(self.folder, name.guess)
        # A recipe may have made the folder by now.
        if not name.doubts and not self.started and not self.world.disk.is_folder(folder):
            return Outcome(status=2)
        self.unsure |= name.doubts | self.guard.doubts
        if self.guard.is_likely:
            self.folder = folder
        return Outcome()

    def _answer(self, program: str, arguments: list[str], given: str) -> Answer:
        def read(names: list[str]) -> str:
            if any(name in command for name in names for command, _ in self.world.unseen_effects):
                raise NotUnderstood
            paths = [path_of(self.folder, name) for name in names]
            texts = [
                None if path.startswith(("/proc/", "/sys/")) else self.world.disk.text(path) for path in paths
            ]
            if None in texts:
                raise NotUnderstood
            self.world.step(10 * sum(len(text or "") for text in texts))
            return "".join(text or "" for text in texts) if names else given

        name = re.sub(r"^(?:/usr)?/bin/", "", program)
        if name == "echo" and arguments[0][:1] != "-":
            return unescaped(" ".join(arguments)) + "\n", 0
        if name == "xargs" and arguments in ([], ["echo"]):
            return " ".join(given.split()) + "\n", 0
        if name == "xargs":
            return self._answer(arguments[0], arguments[1:] + given.split(), "")
        if name in FILTERS:
            return FILTERS[name](arguments, read)
        if name in FILE_PROGRAMS:
            return FILE_PROGRAMS[name](arguments, self.place)
        return probe(program, arguments, self.place)


def _in_turn(outcomes: list[Outcome]) -> Outcome:
    last = outcomes[-1] if outcomes else Outcome()
    return Outcome(joined(each.output for each in outcomes), last.status, last.doubts)


def _without_last_break(tag: Tag) -> Tag:
    return Tag(tag.origin, tag.doubts, tuple(other.rstrip("\n") for other in tag.others), tag.rivals)
