"""Asks make, by running it in the copy with its compiles recorded and skipped.

A dry run would not do: recipes write headers, test files, call scripts and start other makes.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import is_inside
from warpgauge.base.sandbox.running import Ended
from warpgauge.builds.choices import guarded_words, words_in
from warpgauge.builds.leftovers.shell import compiled_files
from warpgauge.builds.model import Choice, StandIn
from warpgauge.builds.stand_ins.recorder import BUILDS_TOOLS, STEP, Recorded
from warpgauge.builds.trial import Trial, shortened
from warpgauge.source.units import is_cuda_source

_MAKEFILE = r"(?i)(?:makefile[^/]*|\.(?:mk|mak|make|inc|include|config|rules))$"
# Only recipes get this variable, so a compile inside $(shell …) stays real. Nested makes inherit the option.
_MARKS_RECIPES = f"--eval=%: export {STEP} = recipe"
_OWN_ERROR = re.compile(r"(?m)^(.+?):(\d+): \*\*\* (.*)\.  Stop\.$")
_MISSING_INCLUDE = re.compile(r"(?m)^.+?:\d+: (.+): No such file or directory\n.*No rule to make target")
_MISSING_NVCC = re.compile(r"(?m)(?:^|[ :])(/?\S*?)/bin/nvcc: (?:not found|No such file or directory)")
_FAILED = re.compile(r"(?m)^\S*make(?:\[\d+\])?: \*\*\* (.*)")
_RULE = re.compile(r"(?m)^(?<!Not a target:\n)([^#\s][^\s:=]*)::?(?!=)(.*)")
_OF_ONE_GOAL = re.compile(r"(?ms)^echo warpgauge-(\d+)$(.*?)(?=^echo warpgauge-|\Z)")
_NEVER_A_BUILD = re.compile(
    r"(?:^|[-_.])(?:\w*clean|(?:un)?install|clobber|lint|deploy|publish|docker)(?:$|[-_.])"
    r"|^(?:dist|format|image)$|^\.|%"
)
_MAKES_A_HEADER = re.compile(r"(?m)^[^\t#:=]*\.(?:cuh|h|hh|hpp|inl)\s*:(?!=)|(?:>\s*|\bcp .* )\$@")
# Otherwise make deletes a header that it made only on the way to an object.
_KEEPS_HEADERS = "--eval=.PRECIOUS: %.h %.cuh %.hpp %.inc %.inl"
_ON_THE_SIDE = re.compile(r"debug|dbg|prof|test|check|run|bench|ptx|sass|cubin")
_MOST_REPAIRS, _MOST_GOALS = 6, 400


def ask(trial: Trial) -> None:
    question, reply = trial.question, trial.reply
    arguments = ["-f", os.path.basename(question.script), *question.arguments, *question.choices]
    trial.announce("make", *arguments)
    # As after an edit of each. -B would also overwrite a header that is made only where it is missing.
    sources = list(filter(is_cuda_source, trial.copy.files))
    for source in sources:
        trial.copy.touch(source)
    make = _Make(trial, arguments)
    ended = make.run()
    for _ in range(_MOST_REPAIRS):
        if not ended.status or not make.repair(ended.output):
            break
        ended = make.run()
    if make.ran_its_own_program:
        make.variables[BUILDS_TOOLS] = "1"
        reply.calls.clear()
        ended = make.run("-B")
    if ended.status:
        # What -k reached does not depend on the failure. The rest is built as if nothing had failed.
        cause = next(iter([*_FAILED.findall(ended.output), *ended.output.splitlines()[-1:]]), "")
        reply.fail(cause, ended.output)
        failed = StandIn(f"make failed before this compile: {shortened(trial.copy.original(cause))}")
        reply.has_shown_all = not make.run("-i", "--eval=.DEFAULT: ;", stand_in=failed).status
    elif not reply.calls and re.search(r"is up to date|Nothing to be done", ended.output):
        make.run("-B")
    # An edit of a header matters to the build only if another header may be made from it.
    makes_headers = any(
        _MAKES_A_HEADER.search(text_or_nothing(each)) for each in trial.scripts_read(_MAKEFILE)
    )
    reply.timed = (
        r"(?i)^(?!.*\.(?:cu|c|cc|cpp|cxx" + ("" if makes_headers else "|cuh|h|hh|hpp|hxx|inl") + ")$)"
    )
    folder = os.path.dirname(question.script)
    compiled = make.compiled()
    if not compiled or any(
        is_inside(path, folder) and trial.copy.of(path) not in compiled for path in sources
    ):
        reply.choices += [*make.goals(), *_variables(trial, sources)]


class _Make:
    def __init__(self, trial: Trial, arguments: list[str]) -> None:
        self._trial, self._arguments = trial, arguments
        self._make = trial.program("make")
        self.variables: dict[str, str] = {}
        self.ran_its_own_program = False

    def compiled(self) -> set[str]:
        return {file for call, _ in self._trial.reply.calls for file in _files_of(call)}

    def run(self, *options: str, stand_in: StandIn | None = None) -> Ended:
        trial, known = self._trial, self.compiled()
        # -B would also remake the Makefile itself, which in a generated build configures for ever.
        kept = ("-o", "Makefile") if "-B" in options else ()
        ended = trial.run(
            [self._make, "-k", _MARKS_RECIPES, _KEEPS_HEADERS, *options, *kept, *self._arguments, "-j1"],
            self.variables,
        )
        calls, ran = trial.recorder.take_calls(), trial.recorder.take_programs_run(cuda=False)
        self.ran_its_own_program |= bool(ran and calls) and ran[0][0] <= calls[-1].time_ns
        # This run has written the headers again, so its times count for the compiles that it repeated.
        again = {(call.directory, call.words): call for call in calls}
        trial.reply.calls = [(again.get((c.directory, c.words), c), marks) for c, marks in trial.reply.calls]
        trial.reply.add((call for call in calls if set(_files_of(call)) - known), *filter(None, [stand_in]))
        return ended

    def repair(self, output: str) -> bool:
        """Edits the copy so that make gets further. False if it is not known how."""
        trial, copy = self._trial, self._trial.copy
        makefiles = trial.scripts_read(_MAKEFILE)
        if missing := _MISSING_NVCC.search(output):
            toolkit, home = missing[1], trial.machine.cuda_home
            if re.search(r"\d", toolkit):
                trial.reply.stand_in_everywhere(f"the build uses {toolkit}/bin/nvcc, which was not found")
            if not toolkit:  # a variable that should name it is not set
                names = re.findall(r"\$[({](\w+)[)}]/bin/nvcc", "".join(map(text_or_nothing, makefiles)))
                unset = [name for name in names if name not in self.variables]
                self.variables |= dict.fromkeys(unset, home)
                return bool(unset)
            return self._edit(makefiles, lambda text: text.replace(toolkit, home))
        if include := _MISSING_INCLUDE.search(output):
            path = copy.original(os.path.normpath(os.path.join(trial.folder, include[1])))
            trial.reply.stand_in_everywhere(f"the Makefile includes {include[1]}, which is missing")
            return is_inside(path, copy.root) and copy.edit(path, lambda text: text or "\n")
        if error := _OWN_ERROR.search(output):
            trial.reply.stand_in_everywhere(f"{error[1]}:{error[2]} stops make: {shortened(error[3])}")
            named = [path for path in makefiles if path.endswith(os.sep + os.path.basename(error[1]))]
            return self._edit(named, lambda text: re.sub(r"(\$[({])error\b", r"\1warning", text))
        return False

    def _edit(self, makefiles: list[str], change: Callable[[str], str]) -> bool:
        return sum(self._trial.copy.edit(path, change) for path in makefiles) > 0

    def _dry_run(self, *words: str) -> str:
        """Without the goals of the question. A dry run still runs some lines, so recipes are marked."""
        arguments = [word for at, word in enumerate(self._arguments) if at < 2 or "=" in word]
        ended = self._trial.run([self._make, "-n", "-k", _MARKS_RECIPES, *arguments, *words], self.variables)
        self._trial.recorder.take_calls()
        return ended.output

    def goals(self) -> Iterator[Choice]:
        """The Makefile's own goals, each with the further files that a dry run shows it to compile."""
        rules = _RULE.findall(
            self._dry_run("-pqrR", "--eval=warpgauge: ;", "warpgauge").rpartition("# Files")[2]
        )
        needed = {name for _, prerequisites in rules for name in prerequisites.split()}
        names = sorted(
            {name for name, _ in rules if name != "warpgauge" and not _NEVER_A_BUILD.search(name)},
            key=lambda name: (name != "all", bool(_ON_THE_SIDE.search(name)), name in needed, name),
        )[:_MOST_GOALS]
        if not names:
            return
        # One run serves all goals: before each stands one of ours that prints its number.
        numbered = [goal for number, name in enumerate(names) for goal in (f"warpgauge-{number}", name)]
        printed = self._dry_run("-B", "-o", "Makefile", "--eval=warpgauge-%: ; @echo $@", *numbered)
        built = {os.path.basename(file).lower() for file in self.compiled()}
        for number, lines in _OF_ONE_GOAL.findall(printed):
            files = frozenset(word for word in words_in(lines) if word.endswith(".cu")) - built
            if files and int(number) < len(names):
                yield Choice(names[int(number)], files, is_goal=True)


def _files_of(call: Recorded) -> list[str]:
    return compiled_files(call.words, call.directory)


def _variables(trial: Trial, sources: list[str]) -> Iterator[Choice]:
    """The values that the Makefiles test for, and those that choose one source among several."""
    for makefile in trial.scripts_read(_MAKEFILE):
        lines = text_or_nothing(makefile).split("\n")
        for number, line in enumerate(lines):
            test = re.match(
                r"""\s*(?:else\s+)?(?:ifeq\W+\$[({](\w+)[)}]["']?[\s,"']+([\w.+-]+)|ifdef\s+(\w+))""", line
            )
            if test:
                block = ["ifeq", *lines[number + 1 : number + 60]]
                words = guarded_words(block, r"\s*ifn?(?:eq|def)", r"\s*endif", r"\s*else")
                yield Choice(f"{test[1] or test[3]}={test[2] or 1}", words)
            if assigned := re.fullmatch(r"(\w+)\s*[:?]?=\s*([\w./-]+\.cu)\s*", line):
                folder = os.path.normpath(
                    os.path.join(os.path.dirname(makefile), os.path.dirname(assigned[2]))
                )
                for name in (os.path.basename(path) for path in sources if os.path.dirname(path) == folder):
                    value = os.path.join(os.path.dirname(assigned[2]), name)
                    if value != assigned[2]:
                        yield Choice(f"{assigned[1]}={value}", frozenset([name.lower()]), is_goal=True)
