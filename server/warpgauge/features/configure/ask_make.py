"""Asks make, by a dry run."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from warpgauge.features.configure.recipes import calls_in, may_matter
from warpgauge.features.configure.workshop import Told, Workshop
from warpgauge.project.builds.leftovers.shell import compiled_files
from warpgauge.toolchain.environment import assignments

# Without -B, targets that are up to date print nothing.
_DRY_RUN = ("-n", "-B", "-k", "-w")
_FOLDER_CHANGE = re.compile(r"\S*make(?:\[\d+\])?: (Entering|Leaving) directory [`'](.*)'")
_READING = re.compile(r"Reading makefile [`'](.*?)'(?: \(.*\))?\.\.\.")
_CHATTER = re.compile(
    r"\s*(?:\S*make(?:\[\d+\])?: |GNU Make|Considering|File [`']|Finished|Must remake|Successfully|Pruning"
    r"|Prerequisite|No need|Making [`']|Target [`']|The prerequisites|Recipe of|Giving up)"
)
_PRINTS_EXPORTS = "warpgauge-exports"
_MAKES_OWN = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "MAKE_RESTARTS"}
_MOST_NESTED = 200
_STARTS, _ENDS = "warpgauge: a make starts", "warpgauge: a make ends"
# Stands for $(MAKE). Relative paths mean nothing without the folder, which a Makefile may ask make to hide.
_NESTED_MAKE = rf"""#!/bin/sh
case $MAKEFLAGS in *--debug*) ;; *) exec "$WARPGAUGE_MAKE" "$@" ;; esac
for word; do shift; [ "$word" = --no-print-directory ] || set -- "$@" "$word"; done
MAKEFLAGS=$(printf %s "$MAKEFLAGS" | sed 's/--no-print-directory//g')
echo '{_STARTS}'
"$WARPGAUGE_MAKE" "$@" -w -j1
status=$?
echo '{_ENDS}'
exit $status
"""


def ask_make(workshop: Workshop) -> Told:
    dry_runs, name = _DryRuns(workshop), os.path.basename(workshop.script)
    arguments = ["-f", name, *workshop.request.arguments]
    (nested := workshop.temporary / "nested-make").write_text(_NESTED_MAKE)
    nested.chmod(0o755)
    environment = {"MAKE": str(nested), "WARPGAUGE_MAKE": workshop.program("make")}
    dry_runs.ask(arguments, workshop.folder, environment)
    told, source = dry_runs.told, workshop.request.source
    # The default goal often builds only a part, or prints help.
    stem = os.path.splitext(os.path.relpath(source, os.path.dirname(workshop.script)))[0] if source else None
    for goal in dict.fromkeys(["all", *([stem, os.path.basename(stem), f"{stem}.o"] if stem else [])]):
        files = {workshop.copy.original(file) for file in dry_runs.files()}
        if workshop.stopped or (source in files if source and source.endswith(".cu") else files):
            break
        further = _DryRuns(workshop)
        further.ask([*arguments, goal], workshop.folder, environment)
        known = dry_runs.files()
        told.commands += [c for c in further.told.commands if set(compiled_files(c[1], c[0])) - known]
        told.scripts += further.told.scripts
    return told


class _DryRuns:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop, self._make = workshop, workshop.program("make")
        self._asked: set[tuple[str, ...]] = set()
        self.told = Told()

    def files(self) -> set[str]:
        return {file for folder, words in self.told.commands for file in compiled_files(words, folder)}

    def ask(self, arguments: Sequence[str], folder: str, inherited: Mapping[str, str]) -> None:
        if (folder, *arguments) in self._asked or len(self._asked) > _MOST_NESTED:
            return
        self._asked.add((folder, *arguments))
        # -B would also remake the Makefile itself, which in a generated build configures for ever.
        kept = [word for name in ("Makefile", "makefile", "GNUmakefile") for word in ("-o", name)]
        if len(self._asked) == 1:  # the others are that run's own nested makes
            self._workshop.announce([self._make, *_DRY_RUN, *arguments])
        finished = self._workshop.run(
            [self._make, *_DRY_RUN, "--debug=v", *kept, *arguments, "-j1"], folder, inherited
        )
        self.told.status = self.told.status or finished.status
        self.told.complaints += finished.stderr
        lines = self._lines_by_folder(os.fsdecode(finished.stdout), folder)
        exported = {**inherited, **self._exports(arguments, folder, inherited)} if lines else {}
        for directory, recipes in lines.items():
            needs_own = directory != folder and any("$" in line or "`" in line for line in recipes)
            own = self._exports([], directory, exported) if needs_own else {}
            self._follow(recipes, directory, {**exported, **own})

    def _lines_by_folder(self, printed: str, top: str) -> dict[str, list[str]]:
        folders, outer, lines = [top], list[list[str]](), dict[str, list[str]]()
        # The last piece is empty, or the unfinished line of a run that was stopped.
        for line in printed.replace("\\\n", "").split("\n")[:-1]:
            if line == _STARTS:
                outer.append(folders)
            elif line == _ENDS and outer:
                folders = outer.pop()
            elif change := _FOLDER_CHANGE.fullmatch(line):
                folders = [*folders, change[2]] if change[1] == "Entering" else folders[:-1] or [top]
            elif reading := _READING.fullmatch(line):
                self.told.scripts += (
                    [] if reading[1].endswith(".d") else [os.path.join(folders[-1], reading[1])]
                )
            elif may_matter(line) and not _CHATTER.match(line):
                lines.setdefault(folders[-1], []).append(line)
        return lines

    def _exports(self, arguments: Sequence[str], folder: str, inherited: Mapping[str, str]) -> dict[str, str]:
        """The environment that make gives its recipes."""
        dump = self._workshop.temporary / "exports"
        dump.write_bytes(b"")
        rule = f'--eval={_PRINTS_EXPORTS}: ; +@env -0 > "$$WARPGAUGE_EXPORTS"'
        words = [self._make, "-n", "-k", rule, _PRINTS_EXPORTS, *arguments]
        self._workshop.run(words, folder, {**inherited, "WARPGAUGE_EXPORTS": str(dump)})
        values = dict(each.partition("=")[::2] for each in os.fsdecode(dump.read_bytes()).split("\0") if each)
        # Variables from the command line outrank those of a nested Makefile too.
        overrides = values.get("MAKEFLAGS", "").partition(" -- ")[2]
        exported = {name: value for name, value in values.items() if name not in _MAKES_OWN}
        return exported | ({"MAKEFLAGS": f"-- {overrides}"} if overrides else {})

    def _follow(self, recipes: list[str], folder: str, exported: Mapping[str, str]) -> None:
        for call in calls_in(recipes, folder, exported, self._workshop):
            # A dry run enters only $(MAKE).
            if call.words[:1] in (("make",), ("gmake",)):
                self.ask(call.words[1:], call.directory, {**exported, **call.variables})
            elif call.words:
                self.told.commands.append((call.directory, (*assignments(call.variables), *call.words)))
