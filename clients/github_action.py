"""The step of action.yml: installs this checkout of warpgauge, and runs `check` with the action's inputs."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

CLIENTS = Path(__file__).resolve().parent
COULD_NOT_RUN = 2


def fail(message):
    print(f"::error title=warpgauge::{message}")
    sys.exit(COULD_NOT_RUN)


def text_of(name):
    return os.environ[f"INPUT_{name.upper()}"].strip()


def words_of(name):
    try:
        return shlex.split(text_of(name))
    except ValueError as error:
        fail(f"The input '{name}' cannot be split into words: {error}")


def check_arguments():
    return [
        *(words_of("paths") or ["."]),
        *(f"--arch={arch}" for arch in words_of("arch")),
        *(f"--{name}={text_of(name)}" for name in ("baseline", "against", "shard") if text_of(name)),
        "--format=github",
        f"--summary={os.environ['GITHUB_STEP_SUMMARY']}",
        *words_of("args"),  # last, since they may end in flags for nvcc
    ]


def installed_program():
    """A job that uses the action twice installs it once."""

    def installer(action):
        home = Path(os.environ["RUNNER_TEMP"], "warpgauge")
        return [sys.executable, "-I", CLIENTS / "private_server.py", action, CLIENTS.parent, home]

    status = json.loads(subprocess.check_output(installer("status")))
    if status["server"] and not status["outdated"]:
        return status["server"]
    print("::group::Installing warpgauge", flush=True)
    has_failed = subprocess.call(installer("install"))
    print("::endgroup::", flush=True)
    if has_failed:
        fail("warpgauge could not be installed. The log's group 'Installing warpgauge' says why.")
    return json.loads(subprocess.check_output(installer("status")))["server"]


if __name__ == "__main__":
    arguments = check_arguments()
    program = installed_program()
    os.execv(program, [program, "check", *arguments])
