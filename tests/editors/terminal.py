"""A program in a terminal whose screen can be read, through a tmux of its own."""

import re
import subprocess
import tempfile

from editors.machine import PATIENCE_S, TOOLS, wait_until


class Terminal:
    def __init__(self, machine, command, environment=(), columns=150, rows=50):
        # A socket's path must be short, and pytest's folders are not.
        self._sockets = tempfile.TemporaryDirectory()
        self._environment = {**machine.environment, **dict(environment)}
        size = ["-x", str(columns), "-y", str(rows)]
        options = ["set", "-g", "status", "off", ";", "set", "-s", "escape-time", "0", ";"]
        self._tmux("start-server", ";", *options, "new-session", "-d", *size, "-c", machine.project, *command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server", check=False)
        self._sockets.cleanup()

    def _tmux(self, *arguments, check=True):
        tmux = [TOOLS / "editors/bin/tmux", "-u", "-f", "/dev/null", "-S", f"{self._sockets.name}/tmux"]
        result = subprocess.run([*tmux, *arguments], env=self._environment, capture_output=True, text=True)
        assert not (check and result.returncode), result.stderr
        return result.stdout

    def screen(self):
        return self._tmux("capture-pane", "-p")

    def screen_in_colour(self):
        return self._tmux("capture-pane", "-p", "-e", "-N")

    def type(self, text):
        self._tmux("send-keys", "-l", "--", text)

    def command(self, line):
        self.type(f":{line}\r")

    def wait_for(self, pattern, patience_s=PATIENCE_S):
        return wait_until(
            lambda: re.search(pattern, self.screen(), re.M),
            lambda: f"never saw {pattern!r} in:\n{self.screen()}",
            patience_s,
        )

    def wait_until_gone(self, pattern):
        wait_until(
            lambda: not re.search(pattern, self.screen(), re.M),
            lambda: f"still see {pattern!r} in:\n{self.screen()}",
        )
