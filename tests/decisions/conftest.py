import json
import subprocess
import sys

import pytest


@pytest.fixture
def run(tmp_path):
    """Runs the command line in tmp_path, and checks its exit status."""

    def run_command(*words, status=0, cwd=tmp_path, **keywords):
        argv = [sys.executable, "-m", "warpgauge", *map(str, words)]
        finished = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, **keywords)
        assert finished.returncode == status, finished.stdout + finished.stderr
        assert "Traceback" not in finished.stderr
        return finished

    return run_command


@pytest.fixture
def run_json(run):
    def run_command(command, *words, **keywords):
        return json.loads(run(command, "--format", "json", *words, **keywords).stdout)

    return run_command
