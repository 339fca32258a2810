"""Asks setup.py, or a script that calls PyTorch's `load()`, by running it under `python_probe.py`."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from warpgauge.base.files import text_or_nothing
from warpgauge.builds.choices import words_in
from warpgauge.builds.leftovers.shell import compiled_files
from warpgauge.builds.model import Choice, StandIn
from warpgauge.builds.pythons import PACKAGE_FOLDERS, python_prefixes
from warpgauge.builds.stand_ins.recorder import STEP
from warpgauge.builds.trial import TOKEN, Trial
from warpgauge.model import WarpgaugeError
from warpgauge.source.libraries import TORCH_HEADER

_HELPERS = ("python_probe.py", "python_stand_ins.py", "python_quick_torch.py")


def ask_setup_py(trial: Trial) -> None:
    # A source named ../../x.cu puts its object that far above the build folder.
    build = os.path.join(trial.build, *["build"] * 6)
    _ask(trial, "build_ext", "--force", f"--build-temp={build}/temp", f"--build-lib={build}/lib")


def ask_load(trial: Trial) -> None:
    _ask(trial)


def _ask(trial: Trial, *own: str) -> None:
    question, reply, python = trial.question, trial.reply, _python(trial)
    given = (*question.arguments, *question.choices)
    variables = dict(word.split("=", 1) for word in given if re.match(r"\w+=", word))
    options = [word for word in given if not re.match(r"\w+=", word)]
    assigned = (f"{name}={value}" for name, value in variables.items())
    trial.announce(*assigned, python, os.path.basename(question.script), *own[:1], *options)
    for name in _HELPERS:
        shutil.copyfile(Path(__file__).with_name(name), trial.scratch / "stand-ins" / name)
    environment = {
        "CUDA_HOME": os.environ.get("CUDA_HOME") or trial.machine.cuda_home,
        "PATH": trial.environment["PATH"] + os.pathsep + os.path.dirname(python),
        "WARPGAUGE_CUDA": trial.machine.cuda_version,
        "WARPGAUGE_ROOT": trial.copy.of(trial.copy.root),
        "WARPGAUGE_TOKEN": TOKEN,
        STEP: "python",
        **variables,
    }
    probe = str(trial.scratch / "stand-ins" / _HELPERS[0])
    words = [python, probe, trial.copy.of(question.script), *own, *options]
    ended = trial.run(words, environment)
    calls, notes = trial.recorder.take_calls(), trial.recorder.take_lines("python")
    reply.by_token["tensors"] = StandIn("the flags come from tensors, which need a GPU")
    for line in notes:
        with suppress(ValueError, TypeError):
            _take(trial, *map(str, json.loads(line)))
    undecided = set[str]()
    if '["decision", ""]' in notes:
        # The script has asked the stand-in for PyTorch something that it does not know. That may not matter.
        trial.run(words, {**environment, "WARPGAUGE_OTHER_WAY": "1"})
        same = {call.words for call in calls}
        others = (call for call in trial.recorder.take_calls() if call.words not in same)
        undecided = {file for call in others for file in compiled_files(call.words, call.directory)}
    for call in calls:
        is_undecided = undecided.intersection(compiled_files(call.words, call.directory))
        reply.add(
            [call], *[StandIn("the flags depend on PyTorch, which is not installed")] * bool(is_undecided)
        )
    for _, name in trial.recorder.take_programs_run(cuda=False)[:1]:
        reply.stand_in_everywhere(f"the build runs {name[:80]}, a program of its own that was not compiled")
    if ended.status:
        reply.fail("".join(ended.output.strip().splitlines()[-1:]), ended.output)


def _take(trial: Trial, kind: str, subject: str) -> None:
    reply = trial.reply
    if kind == "variable":
        reply.choices.append(Choice(f"{subject}=1", _words_after(trial, subject)))
    elif kind == "switch":
        reply.choices.append(Choice(subject, _words_after(trial, subject)))
    elif kind == "no torch":
        reply.notes.append("PyTorch is not installed, so its flags are those of version 2.13.")
        reply.by_token["torch"] = StandIn(
            "PyTorch is not installed, or its environment is not active", TORCH_HEADER
        )
        reply.stand_ins.append((os.sep, reply.by_token["torch"]))
    elif kind == "missing":
        reply.by_token.setdefault(subject, StandIn(f"the Python module {subject} is missing"))
    elif kind == "doubt":
        reply.stand_in_everywhere(subject[:200])


def _words_after(trial: Trial, switch: str) -> frozenset[str]:
    """Those of the blocks that begin on a line with the switch."""
    block = rf"(?m)^( *)(?:el)?if .*{re.escape(switch)}\b.*\n((?:\1 .*\n|\n)*)"
    return words_in(" ".join(body for _, body in re.findall(block, text_or_nothing(trial.question.script))))


def _python(trial: Trial) -> str:
    """Of the project's likely environments, the first with PyTorch, else the first with setuptools."""
    if chosen := trial.question.python:
        if not os.access(chosen, os.X_OK):
            raise WarpgaugeError(f"needs {chosen}, which is not a program")
        return chosen

    def lacks(prefix: str, package: str) -> bool:
        folders = glob.glob(os.path.join(glob.escape(prefix), PACKAGE_FOLDERS))
        trial.looked_at |= {os.path.join(folder, package): False for folder in folders}
        return not any(os.path.isdir(os.path.join(folder, package)) for folder in folders)

    prefixes = python_prefixes(trial.copy.root)
    trial.looked_at |= {f"{prefix}/bin/python3": False for prefix in prefixes}
    usable = [prefix for prefix in prefixes if os.access(f"{prefix}/bin/python3", os.X_OK)]
    best = min(usable, key=lambda prefix: (lacks(prefix, "torch"), lacks(prefix, "setuptools")), default=None)
    return f"{best}/bin/python3" if best else sys.executable
