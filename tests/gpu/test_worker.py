"""Needs no GPU: the worker runs any function, so the standard library's stand for work and for deaths."""

import os
import resource
import select
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from warpgauge.base.jobs import Cancelled, Job
from warpgauge.gpu.client import Worker, WorkerLost
from warpgauge.model import WarpgaugeError
from warpgauge.occupancy.architectures import arch_name
from warpgauge.settings import Settings

PATIENCE_S = 60


@pytest.fixture
def worker():
    yield (worker := Worker())
    worker.close()


def ends(pid):
    """Waits for a process, which need not be our child."""
    for _ in range(PATIENCE_S * 20):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.quick
def test_one_process_answers_call_after_call(worker):
    pid = worker.call(Job(), os.getpid)
    assert worker.call(Job(), bytes.upper, b"x" * 10**7) == b"X" * 10**7
    assert worker.call(Job(), os.getpid) == pid != os.getpid()


def test_threads_get_their_own_answers(worker):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: worker.call(Job(), abs, -n), range(200))) == list(range(200))


def test_what_a_kernel_prints_stays_out_of_the_answers(worker):
    assert worker.call(Job(), os.write, 1, b"printf\n") == 7
    assert worker.call(Job(), abs, -1) == 1


def test_it_has_not_the_compilers_limit_on_address_space(worker):
    assert worker.call(Job(), resource.getrlimit, resource.RLIMIT_AS) == resource.getrlimit(
        resource.RLIMIT_AS
    )


def test_it_imports_nothing_from_the_users_folder(worker, tmp_path, monkeypatch):
    (tmp_path / "queue.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    assert worker.call(Job(), abs, -1) == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ((signal.raise_signal, signal.SIGKILL), r"died \(Killed"),
        ((os._exit, 3), r"died \(status 3"),
        ((int, "x"), "ValueError"),
        ((arch_name, "sm_1000"), "unknown architecture"),
    ],
)
def test_a_failure_costs_one_call(worker, call, words):
    pid = worker.call(Job(), os.getpid)
    with pytest.raises(WarpgaugeError, match=words):
        worker.call(Job(), *call)
    assert ends(pid) and worker.call(Job(), os.getpid) != pid


def test_the_time_limit_costs_one_call(worker):
    pid = worker.call(Job(), os.getpid)
    with pytest.raises(WorkerLost, match=r"after 1 s .*gpu_timeout_s"):
        worker.call(Job(Settings(gpu_timeout_s=1)), time.sleep, PATIENCE_S)
    assert ends(pid) and worker.call(Job(), abs, -1) == 1


def test_a_death_between_calls_costs_nothing(worker):
    os.kill(pid := worker.call(Job(), os.getpid), signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert worker.call(Job(), abs, -1) == 1


@pytest.mark.parametrize("brief", [False, True])
def test_cancelling_ends_it_unless_the_call_is_brief(worker, tmp_path, brief):
    pid, job = worker.call(Job(), os.getpid), Job()
    os.mkfifo(pipe := tmp_path / "pipe")

    def cancel_once_it_reads():
        with pipe.open("w"):
            job.cancel()

    threading.Thread(target=cancel_once_it_reads).start()
    if brief:
        assert worker.call(job, Path.read_text, pipe, brief=True) == ""
    else:
        with pytest.raises(Cancelled):
            worker.call(job, Path.read_text, pipe)
    assert (worker.call(Job(), os.getpid) == pid) == brief


def test_it_leaves_when_idle(worker):
    assert ends(worker.call(Job(Settings(gpu_idle_s=1)), os.getpid))
    assert worker.call(Job(), abs, -1) == 1


def test_another_gpu_gets_another_process(worker):
    assert worker.call(Job(), os.getpid) != worker.call(Job(Settings(gpu="1")), os.getpid)


def test_it_does_not_outlive_a_killed_parent_even_while_working(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    script = (
        "import os, pathlib, sys\n"
        "from warpgauge.gpu.client import WORKER, Job\n"
        "print(WORKER.call(Job(), os.getpid), flush=True)\n"
        "WORKER.call(Job(), pathlib.Path(sys.argv[1]).read_text)\n"
    )
    with subprocess.Popen([sys.executable, "-c", script, pipe], stdout=subprocess.PIPE) as parent:
        assert select.select([parent.stdout], [], [], PATIENCE_S)[0]
        pid = int(parent.stdout.readline())
        with pipe.open("w"):
            parent.kill()
            assert ends(pid)
