"""The processes of a `check`: none where they are not needed, and none left behind."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from programs import SCALE, ring, write
from projects import commit
from warpgauge.toolchain.discovery import find_nvcc

LOGGED = {"WARPGAUGE_LOG": "1"}


def nvcc_that(folder, action):
    """It does that first, for a file with a register cap."""
    script = f'#!/bin/sh\ncase "$*" in *maxrregcount*) {action};; esac\nexec {find_nvcc()} "$@"\n'
    (nvcc := write(folder, {"nvcc": script})).chmod(0o755)
    return nvcc


def capped(folder):
    return {f"{folder}/k.cu": SCALE, f"{folder}/warpgauge.toml": 'flags = ["-maxrregcount=32"]'}


def test_workers_give_the_output_of_one_core_and_log_their_stages(cli, tmp_path):
    commit(tmp_path, {"a.cu": ring(cells=8), "b.cu": SCALE, "gone.cu": ring("moved")})
    (tmp_path / "gone.cu").unlink()
    write(tmp_path, {"a.cu": ring(cells=72), "c.cu": ring("moved") + "int broken = ;\n"})
    words = "check", tmp_path, "--against=HEAD", "--kernel=*", "--set", "cache_mb=0"
    one, two = cli(*words, "--jobs=1"), cli(*words, "--jobs=2", **LOGGED)
    assert (one.returncode, "`ring` regressed on" in one.stdout, one.stderr) == (1, True, "")
    assert (two.returncode, two.stdout) == (1, one.stdout)
    assert re.search(r"/b\.cu: figures took [\d.]+ s", two.stderr)


def test_an_unchanged_folder_needs_no_worker_and_no_engine(cli, tmp_path):
    write(tmp_path, {"a.cu": SCALE, "b.cu": ring()})
    time.sleep(0.06)  # the result for a file that has only just been written is not stored
    cold, again = (
        cli("check", tmp_path, "--jobs=2", **LOGGED, PYTHONPROFILEIMPORTTIME="1") for _ in range(2)
    )
    assert (again.returncode, again.stdout) == (0, cold.stdout)
    assert again.stderr.count("the whole result took") == 2
    for module in ("engine.analyzer", "toolchain.compiler", "checks.check"):
        assert f"warpgauge.{module}\n" in cold.stderr
        assert f"warpgauge.{module}\n" not in again.stderr


@pytest.mark.parametrize("command", [["check"], ["baseline", "-o", "base.json"]])
def test_a_worker_that_dies_costs_one_file_and_fails_the_run(run, tmp_path, command):
    write(tmp_path, {**capped("src/deadly"), "src/a.cu": ring("first"), "src/z.cu": ring("last")})
    (temporary := tmp_path / "tmp").mkdir()
    options = "--jobs=2", "--nvcc", nvcc_that(tmp_path, "kill -9 $PPID; exit")
    done = run(*command, "src", *options, status=2, env={**os.environ, "TMPDIR": str(temporary)})
    assert "deadly/k.cu: a worker process of warpgauge died" in done.stderr
    assert ("first" in done.stdout and "last" in done.stdout) == (command == ["check"])
    assert not (tmp_path / "base.json").exists() and not os.listdir(temporary)


def test_ctrl_c_leaves_no_process_and_no_folder(tmp_path):
    write(tmp_path, {**capped("src/a"), **capped("src/b"), "pids": ""})
    (temporary := tmp_path / "tmp").mkdir()
    nvcc = nvcc_that(tmp_path, f"echo $$ $PPID >> {tmp_path}/pids; exec sleep 100")
    argv = [sys.executable, "-m", "warpgauge", "check", "src", "--jobs=2", "--nvcc", nvcc]
    with subprocess.Popen(argv, cwd=tmp_path, env={**os.environ, "TMPDIR": str(temporary)}) as check:
        while len(pids := (tmp_path / "pids").read_text().split()) < 4:
            assert check.poll() is None
            time.sleep(0.05)
        assert os.listdir(temporary)
        check.send_signal(signal.SIGINT)
        assert check.wait(60) == 128 + signal.SIGINT
    assert not os.listdir(temporary) and not any(Path("/proc", pid).exists() for pid in pids)
