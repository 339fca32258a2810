"""Gets a failed CMake run further, by editing the copy of the project so that stand-ins fill the gaps."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import is_inside
from warpgauge.builds.trial import TOKEN, Trial, shortened
from warpgauge.source.units import is_cuda_source

_ERROR = re.compile(
    r"(?m)^CMake Error(?: (?:at|in) (.+?)(?::(\d+) \((\w+)\))?)?:(.*\n(?:(?!CMake |-- ).*\n)*)"
)
_UNFOUND = re.compile(r"(\w+)-NOTFOUND|(\w+)(?: \(ADVANCED\))? (?:linked by target|used as include)")
# Not CMake's own variables, nor the switches that a user may give.
_MAY_COME_FROM_OUTSIDE = re.compile(
    r"(?!(?:CMAKE|CUDA|MSVC|PROJECT|BUILD|ENABLE|USE|WITH)_|.*_FOUND$)[A-Z]+_[A-Z0-9_]+"
)
_FRAME = re.compile(r"(?m)^  (.+):(\d+) \((\w+)\)$")
_REPLACED = {
    r"find_package\s*\((?=[^)]*\bREQUIRED\b)": "_warpgauge_find_package(",
    r"FetchContent_Declare\s*\(": "_warpgauge_fetchcontent_declare(",
    r"add_subdirectory\s*\(": "_warpgauge_add_subdirectory(",
    r"file\s*\((?=\s*DOWNLOAD\b)": "_warpgauge_download(",
}
_CANNOT_BE_SKIPPED = (
    "project",
    "enable_language",
    "foreach",
    "while",
    "function",
    "macro",
    "_warpgauge_skipped",
)
_CURED_BY_REPLACING = re.compile(r"find_package|FetchContent_\w+|add_subdirectory|file|CPM\w+", re.IGNORECASE)


@dataclass(frozen=True)
class Error:
    text: str
    frames: tuple[tuple[str, int, str], ...]  # in the project, innermost first: script, line and command


def errors_in(output: str, trial: Trial) -> list[Error]:
    errors = []
    for script, line, command, body in _ERROR.findall(output + "\n"):
        text, _, stack = body.partition("Call Stack")
        frames = []
        for name, number, called in ((script, line, command), *_FRAME.findall(stack)):
            path = trial.copy.original(os.path.normpath(os.path.join(trial.folder, name)))
            if number and path in trial.copy.files:
                # The prelude's line stands before the first of the project's own.
                frames.append((path, int(number) - (path == trial.question.script), called))
        errors.append(Error(" ".join(text.split()), tuple(frames)))
    return errors


def lacks_only_libraries(errors: list[Error]) -> bool:
    """Their files add nothing to a compile."""
    return bool(errors) and all(
        "set to NOTFOUND" in each.text and "used as" not in each.text for each in errors
    )


class Repairs:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._has_replaced = trial, False
        self.definitions: list[str] = []  # to be given to cmake
        self._text = ""  # of all the project's scripts, once a run has failed

    def names_for_prelude(self) -> str:
        """The names in the project's scripts that something which is missing could have defined."""
        reading = re.compile(r"(?i)\$\{\w+\}|\b(?:else|end)?if\s*\(.*")
        read = re.findall(r"\w+", " ".join(reading.findall(self._text)))
        # A name that stands anywhere else gets a value there, as does ARG_NAME for the keyword NAME.
        assigned = set(re.findall(r"\w+", reading.sub("", self._text)))
        never_set = (name for name in read if name not in assigned and name.partition("_")[2] not in assigned)
        lists = {
            "variables": re.findall(r"\b[A-Za-z]\w*_\w+", self._text),
            "targets": re.findall(r"\b\w+::[\w-]+", self._text),
            "never_set": list(filter(_MAY_COME_FROM_OUTSIDE.fullmatch, never_set)),
        }
        return "".join(
            f"set(_warpgauge_{kind} {' '.join(sorted(set(names)))})\n" for kind, names in lists.items()
        )

    def repair(self, errors: list[Error]) -> bool:
        """False if there is nothing left to try."""
        if not self._has_replaced:
            self._replace_commands()
            # An error that follows from a missing package or folder goes with it.
            if self._trial.wanted_network or any(map(_is_cured_by_replacing, errors)):
                return True
        return sum(map(self._repair, errors)) > 0

    def _replace_commands(self) -> None:
        def replaced(text: str) -> str:
            for pattern, name in _REPLACED.items():
                text = re.sub(rf"(?im)^([ \t]*){pattern}", rf"\1{name}", text)
            return re.sub(r"(_warpgauge_download\(\s*)DOWNLOAD", r"\1", text)

        self._has_replaced = True
        for path in list(self._trial.copy.files):
            if path.endswith(("CMakeLists.txt", ".cmake")):
                self._trial.copy.edit(path, replaced)
                if not os.path.basename(path).startswith("Find"):
                    self._text += re.sub(r"#.*", "", text_or_nothing(path))

    def _repair(self, error: Error) -> bool:
        trial, reply = self._trial, self._trial.reply
        if unfound := _UNFOUND.findall(error.text):
            return sum(self._define(first or second) for first, second in unfound) > 0
        if re.search(r"CUDA_ARCHITECTURES (?:is empty|must be non-empty)", error.text):
            definition = f"-DCMAKE_CUDA_ARCHITECTURES={trial.machine.gpu_arch.removeprefix('sm_')}"
            reply.stand_in_everywhere(f"the build names no architecture, so {definition} was given")
            return self._add(definition)
        if missing := re.search(
            r"Cannot find source file: (.+?\.(?:c|cc|cpp|cxx|cu|h|hpp|cuh))(?: |$)", error.text
        ):
            folder = os.path.dirname(error.frames[-1][0]) if error.frames else ""
            path = os.path.normpath(os.path.join(folder, trial.copy.original(missing[1])))
            if is_inside(path, trial.copy.root) and trial.copy.edit(path, lambda text: text or "\n"):
                return True
        if not error.frames or "No SOURCES given" in error.text:
            return False
        return self._leave_out_folder(error) or self._skip(error)

    def _add(self, definition: str) -> bool:
        is_new = definition not in self.definitions
        self.definitions += [definition] * is_new
        return is_new

    def _define(self, variable: str) -> bool:
        """An include folder then shows in the commands that it reaches, and a library in none."""
        if "INC" not in variable.upper() and "LIB" in variable.upper():
            return self._add(f"-D{variable}=/lib/missing.so")
        os.makedirs(folder := str(self._trial.scratch / f"{TOKEN}{variable}"), exist_ok=True)
        return self._add(f"-D{variable}={folder}")

    def _leave_out_folder(self, error: Error) -> bool:
        """A folder without CUDA, which sets nothing for the others, is not worth a round for each error."""
        lists = [path for path, _, _ in error.frames if path.endswith("CMakeLists.txt")]
        if not lists or lists[0] == self._trial.question.script:
            return False
        script, copy = lists[0], self._trial.copy
        has_cuda = any(
            is_cuda_source(path) and is_inside(path, os.path.dirname(script)) for path in copy.files
        )
        if has_cuda or re.search(r"\.cu\b|PARENT_SCOPE|\bINTERNAL\b|\bFORCE\b", text_or_nothing(script)):
            return False
        copy.edit(script, lambda _: f"_warpgauge_skipped([=====[{self._cause(error)}]=====])\n")
        return True

    def _cause(self, error: Error) -> str:
        script, line, _ = error.frames[0]
        cause = f"{os.path.relpath(script, self._trial.copy.root)}:{line} fails: {shortened(error.text)}"
        return self._trial.copy.original(cause)

    def _skip(self, error: Error) -> bool:
        """Renames the command that failed, so its arguments need no parsing."""
        script, line, command = error.frames[0]
        name = "_warpgauge_unknown_command" if "Unknown CMake command" in error.text else "_warpgauge_skipped"
        called = re.compile(rf"(?i)\b{command}\s*\(")
        stand_in = f"{name}([=====[{self._cause(error)}]=====] "
        if command.lower() in ("if", "elseif"):  # mostly for an empty variable, as in `if(${X} MATCHES y)`
            called, stand_in = re.compile(rf"(?i)\b{command}\s*\(.*\)"), f"{command}(FALSE)"
            self._trial.reply.stand_in_everywhere(self._cause(error))

        def renamed(text: str) -> str:
            lines, at = text.split("\n"), line - (script != self._trial.question.script)
            lines[at : at + 1] = [called.sub(lambda _: stand_in, each, 1) for each in lines[at : at + 1]]
            return "\n".join(lines)

        return command.lower() not in _CANNOT_BE_SKIPPED and self._trial.copy.edit(script, renamed)


def _is_cured_by_replacing(error: Error) -> bool:
    return any(_CURED_BY_REPLACING.fullmatch(command) for _, _, command in error.frames[:1])
