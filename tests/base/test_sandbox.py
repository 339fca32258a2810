"""Each attempt is aimed only at files, sockets and processes that the test has set up."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from programs import write
from warpgauge.base.jobs import Job
from warpgauge.base.sandbox import running, system_calls
from warpgauge.base.sandbox.access import readable_folders, without_secrets
from warpgauge.settings import Settings

PYTHON = os.path.realpath(sys.executable)


@pytest.fixture
def sandbox(tmp_path):
    for name in ("scratch", "project", "private"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    readable = readable_folders(str(tmp_path / "project"), [], [sys.base_prefix])
    return running.Sandbox(tuple(readable), str(tmp_path / "scratch"))


@pytest.fixture
def confined(sandbox):
    def run(code, seconds=60, **settings):
        argv = [PYTHON, "-I", "-S", "-c", f"import os, socket, time\n{code}"]
        return running.run(argv, sandbox.writable, {}, sandbox, seconds, Job(Settings(**settings)))

    return run


def state(folder):
    found = {path: path.stat() for name in ("project", "private") for path in (folder / name).rglob("*")}
    return {
        path: (each.st_mode, each.st_mtime_ns, each.st_size, each.st_nlink) for path, each in found.items()
    }


def test_it_works_in_its_scratch_folder_and_reads_the_project(confined, tmp_path):
    ended = confined(
        "open('new', 'w').write(open('../project/file').read()); os.chmod('new', 0o755)\n"
        "os.utime('new', (5, 5))\n"
        "os.mkdir('d'); os.rename('file', 'd/file'); os.path.exists('../project/absent'); print('done')"
    )
    made = tmp_path / "scratch/new"
    assert (ended.status, ended.output, list(ended.refused)) == (0, "done\n", [])
    assert (made.read_text(), made.stat().st_mode & 0o777, made.stat().st_mtime) == ("project", 0o755, 5)
    looked_at = {os.path.normpath(path): was_opened for path, was_opened in ended.looked_at.items()}
    assert [looked_at[f"{tmp_path}/project/{name}"] for name in ("file", "absent")] == [True, False]


@pytest.mark.parametrize(
    "attempt",
    [
        "open('../private/file')",
        "os.stat('../private/file')",
        "os.listdir('..')",
        "os.symlink('../private/file', 'link'); os.stat('link')",
        "os.stat('/proc/self/cwd/../private/file')",
        "os.link('../project/file', 'link')",
        "open('../project/file', 'a')",
        "open('../project/new', 'w')",
        "os.open('../project/file', os.O_RDONLY | os.O_TRUNC)",
        "os.truncate('../project/file', 0)",
        "os.remove('../project/file')",
        "os.chmod('../private/file', 0o600)",
        "os.fchmod(os.open('../project/file', os.O_RDONLY), 0o600)",
        "os.symlink('../project/file', 'link'); os.chmod('link', 0o600)",
        "os.utime('../project/file', (5, 5))",
        "os.setxattr('../project/file', 'user.x', b'x')",
        "socket.socket()",
        "socket.socket(socket.AF_UNIX)",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
    ],
)
def test_it_is_refused(confined, tmp_path, attempt):
    before, ended = state(tmp_path), confined(attempt)
    assert ended.status == 1 and re.search(r"\[Errno \d+\]", ended.output), ended.output
    assert state(tmp_path) == before


def test_an_attempt_to_connect_is_reported_and_reaches_nobody(confined):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert running.NETWORK in confined(f"socket.create_connection({server.getsockname()})").refused
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_other_processes_are_out_of_reach(confined):
    with subprocess.Popen(["sleep", "60"]) as other:
        for attempt in (
            f"os.kill({other.pid}, 9)",
            f"open('/proc/{other.pid}/cmdline')",
            "os.kill(os.getppid(), 9)",
        ):
            assert "[Errno" in confined(attempt).output
        assert other.poll() is None
        other.kill()


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("time.sleep(60)", "time"),
        ("for _ in range(4):\n  if not os.fork(): held = b'x' * 2**26; break\ntime.sleep(60)", "memory"),
        ("for _ in range(100):\n  if not os.fork(): break\ntime.sleep(60)", "processes"),
    ],
)
def test_it_is_stopped_at_a_limit(confined, monkeypatch, code, limit):
    monkeypatch.setattr(running, "_MOST_PROCESSES", 20)
    memory_mb = 200 if limit == "memory" else 16384
    assert confined(code, 1 if limit == "time" else 50, compiler_memory_mb=memory_mb).stopped_by == limit


def wait_until_gone(pid):
    deadline = time.monotonic() + 30
    while os.path.exists(f"/proc/{pid}/cwd") and time.monotonic() < deadline:
        time.sleep(0.02)
    return not os.path.exists(f"/proc/{pid}/cwd")


def test_a_daemon_ends_with_the_program(confined):
    ended = confined("if pid := os.fork(): time.sleep(0.2); print(pid)\nelse: os.setsid(); time.sleep(100)")
    assert wait_until_gone(int(ended.output))


def test_it_ends_when_warpgauge_is_killed(sandbox):
    code = (
        "from warpgauge.base.sandbox.running import *\n"
        f"run(['/bin/sh', '-c', 'sleep 100 & echo $! > pid; wait'],"
        f" {sandbox.writable!r}, {{}}, {sandbox}, 100, Job())"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as host:
        pid = Path(sandbox.writable, "pid")
        while not (pid.exists() and pid.read_text()) and host.poll() is None:
            time.sleep(0.02)
        host.send_signal(signal.SIGKILL)
    assert wait_until_gone(int(pid.read_text()))


@pytest.mark.quick
def test_of_a_prefix_on_the_path_only_the_programs_are_readable(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    search_path = [f"{tmp_path}/.local/bin", f"{tmp_path}/bin", str(tmp_path), "."]
    readable = readable_folders(str(tmp_path), search_path, [str(tmp_path)], [str(tmp_path)])
    own = {os.path.relpath(path, tmp_path) for path in readable if path.startswith(str(tmp_path))}
    assert {".local/bin", ".local/lib", "bin"} <= own and own.isdisjoint(
        {".", ".local", ".local/share", "lib"}
    )


@pytest.mark.quick
def test_a_project_cannot_widen_what_is_readable(tmp_path):
    private, venv = tmp_path / "private", tmp_path / "project/.venv"
    files = {"bin/python3": "", "lib/python3.11/site-packages/a.pth": f"{private}\n"}
    write(venv, {**files, "pyvenv.cfg": f"home = {private}/bin\n"})
    write(private, {"bin/tool": ""}).chmod(0o755)
    (venv / "include").symlink_to(private)
    (venv / "bin/tool").symlink_to(private / "bin/tool")
    readable = readable_folders(str(venv.parent), [f"{venv}/bin"], [str(venv)])
    assert [path for path in readable if path.startswith(str(tmp_path))] == [str(venv.parent)]


@pytest.mark.quick
def test_variables_that_look_like_secrets_are_left_out():
    secret = "GITHUB_TOKEN AWS_SECRET_ACCESS_KEY OPENAI_API_KEY db_password SSH_AUTH_SOCK MYSQL_PWD".split()
    harmless = dict.fromkeys("PATH PWD CUDA_HOME MAX_TOKENS KEYBOARD GIT_AUTHOR_NAME".split(), "1")
    by_value = {"INDEX": "https://me:word@example.org/", "SAVED": "ghp_" + "a" * 36}
    assert without_secrets(dict.fromkeys(secret, "1") | by_value | harmless) == harmless


@pytest.mark.quick
@pytest.mark.parametrize(
    ("machine", "header"), [("x86_64", "asm/unistd_64.h"), ("aarch64", "asm-generic/unistd.h")]
)
def test_the_numbers_of_system_calls_are_the_kernels(machine, header):
    ours = system_calls.numbers(machine)
    wanted = "-D__ARCH_WANT_NEW_STAT -D__ARCH_WANT_SYS_CLONE3 -D__ARCH_WANT_MEMFD_SECRET".split()
    text = f"#include <{header}>\n" + "".join(f"is __NR_{name}\n" for name in ours)
    printed = subprocess.run(
        ["gcc", "-E", "-P", *wanted, "-"], input=text, capture_output=True, text=True
    ).stdout
    assert re.findall(r"(?m)^is (\w+)", printed) == list(map(str, ours.values()))
