"""A user's machine in a temporary folder: a project, a PATH, and places for the editor's own files."""

import os
import re
import shlex
import shutil
import sys
import time
from pathlib import Path

import forking
from warpgauge.toolchain.discovery import installed_nvccs

CHECKOUT = Path(__file__).resolve().parents[2]
TOOLS = CHECKOUT / ".tools"
SERVER = Path(sys.executable).with_name("warpgauge")
CLANGD = TOOLS / "editors/bin/clangd"

# Generous, for machines whose cores are busy: only a failing test waits this long.
PATIENCE_S = 180
INSTALL_PATIENCE_S = 900


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.project = folder / "project"
        self.bin = folder / "bin"
        self.project.mkdir()
        self.bin.mkdir()
        self.add_program(self.bin / "warpgauge", f'exec "{SERVER}" "$@"')
        # Not a developer's own warpgauge.
        path = [entry for entry in os.get_exec_path() if not shutil.which("warpgauge", path=entry)]
        self.add_program(self.bin / "python3", f'exec "{os.path.realpath(sys.executable)}" "$@"')
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("TMUX", "NVIM"))},
            "PATH": os.pathsep.join([str(self.bin), *path, str(TOOLS / "programs/bin")]),
            "XDG_DATA_HOME": str(folder / "data"),
            "XDG_STATE_HOME": str(folder / "state"),
            "WARPGAUGE_CACHE_DIR": str(folder / "cache"),
            "LC_ALL": "C.UTF-8",
        }

    def write(self, name, text):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def add_program(self, path, script):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def warm_up(self):
        """Forks the server, and gives it the cache of the other tests."""
        self.add_program(self.bin / "warpgauge", f'exec "{forking.python()}" -m warpgauge "$@"')
        self.environment["WARPGAUGE_CACHE_DIR"] = os.environ["WARPGAUGE_CACHE_DIR"]

    def add_counted_server(self, path, script=f'exec "{SERVER}" "$@"'):
        """Returns a function that gives the process id of each start so far."""
        starts = self.folder / f"starts-{path.parent.parent.name}"
        starts.touch()
        self.add_program(path, f'echo $$ >> "{starts}"\n{script}')
        return lambda: [int(line) for line in starts.read_text().split()]

    def launcher_without_toolkit(self):
        """The start of a command whose program sees no CUDA toolkit. Nothing changes for other programs."""
        for variable in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"):
            self.environment.pop(variable, None)
        on_path = (shutil.which("nvcc", path=entry) for entry in os.get_exec_path(self.environment))
        compilers = {os.path.realpath(each) for each in (*on_path, *installed_nvccs()) if each}
        toolkits = {
            Path(each).parents[1] for each in compilers if Path(each).parents[1].joinpath("nvvm").exists()
        }
        steps = [["mount", "--bind", os.devnull, each] for each in compilers]
        steps += [["mount", "-t", "tmpfs", "none", str(each)] for each in toolkits]
        script = " && ".join([*map(shlex.join, steps), 'exec "$@"'])
        return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]

    def remove_server(self):
        (self.bin / "warpgauge").unlink()


def wait_until(condition, describe, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.1)
    return result


def documented_snippet(heading, page="editors.md"):
    """The first code block under a heading of the manual, so that tests run what users paste."""
    manual = (CHECKOUT / "docs" / page).read_text()
    return re.search(rf"^#+ {re.escape(heading)}\n.*?^```\w+\n(.*?)^```", manual, re.S | re.M)[1]
