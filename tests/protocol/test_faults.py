import asyncio
import ctypes
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from editor import PATIENCE_S, message
from programs import SCALE, ring, write
from warpgauge.toolchain.discovery import find_nvcc


def descendants(pid):
    found = [pid]
    for each in found:
        for task in Path(f"/proc/{each}/task").glob("*"):
            found += map(int, (task / "children").read_text().split())
    return found[1:]


def is_worker(pid):
    with suppress(OSError):
        return b"worker_loop" in Path(f"/proc/{pid}/cmdline").read_bytes()


def workers(editor):
    return list(filter(is_worker, descendants(editor.process.pid)))


def compilers(editor):
    return [pid for pid in descendants(editor.process.pid) if not is_worker(pid)]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


async def state(editor, uri, wanted):
    status = editor.status.get(uri)
    return status and status.idle and status.state == wanted


async def test_a_missing_nvcc_is_said_once_and_found_when_it_comes(start, tmp_path):
    editor = await start(options={"nvcc": str(tmp_path / "nvcc")})
    uris = [editor.open(write(tmp_path, {name: SCALE})) for name in ("a.cu", "b.cu")]
    for uri in uris:
        assert (await editor.idle(uri)).state == "failed"
        assert editor.codes(uri) == [("compile-error", 1)]
    assert ["the setting nvcc" in each.message for each in editor.client.messages] == [True]
    write(tmp_path, {"nvcc": f'#!/bin/sh\nexec {find_nvcc()} "$@"\n'}).chmod(0o755)
    await editor.until(lambda: state(editor, uris[0], "ready"))
    assert editor.codes(uris[0]) == []


async def test_compilers_and_workers_that_are_killed_are_replaced(editor, tmp_path):
    path = write(tmp_path, {"k.cu": '#include "size.h"\n' + ring(cells=8), "size.h": "#define SIZE 72"})
    await editor.idle(uri := editor.open(path))
    for victims, cells in ((compilers, "SIZE"), (workers, 72)):
        pids = victims(editor)
        assert pids
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        editor.change(uri, '#include "size.h"\n' + ring(cells=cells))
        assert (await editor.settled_hints(uri))[2].startswith("80 regs")
    assert editor.client.messages == []


async def test_a_file_that_kills_its_worker_costs_no_other_file(start, tmp_path):
    killer = f'#!/bin/sh\ncase "$*" in *maxrregcount*) kill -9 $PPID;; esac\nexec {find_nvcc()} "$@"\n'
    (nvcc := write(tmp_path, {"nvcc": killer})).chmod(0o755)
    editor = await start(options={"nvcc": str(nvcc), "arch": "sm_90", "verify": False})
    sound = editor.open(write(tmp_path, {"sound/k.cu": SCALE}))
    await editor.idle(sound)
    files = {"deadly/k.cu": SCALE, "deadly/warpgauge.toml": 'flags = ["-maxrregcount=32"]'}
    status = await editor.idle(editor.open(write(tmp_path, files)))
    assert (status.state, "a worker process of warpgauge died" in status.message) == ("failed", True)
    editor.change(sound, ring(cells=72))
    assert (await editor.settled_hints(sound))[1].startswith("80 regs")


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "end of input"])
async def test_nothing_is_left_behind(start, tmp_path, ending):
    (temporary := tmp_path / "tmp").mkdir()
    editor = await start(env={"TMPDIR": str(temporary)})
    await editor.idle(
        editor.open(write(tmp_path, {"k.cu": SCALE + f"__global__ void k{len(ending)}() {{}}"}))
    )
    waiting = descendants(editor.process.pid)
    assert waiting
    assert os.listdir(temporary)
    if ending == "end of input":
        editor.process.stdin.close()
    else:
        editor.process.send_signal(getattr(signal, ending))
    async with asyncio.timeout(PATIENCE_S):
        await editor.process.wait()
        while any(map(is_alive, waiting)):
            await asyncio.sleep(0.05)
    assert os.listdir(temporary) == []


async def test_waiting_compilers_leave_when_idle(start, tmp_path):
    editor = await start(options={"waiting_idle_s": 1, "verify": False})
    await editor.idle(editor.open(write(tmp_path, {"k.cu": SCALE})))
    async with asyncio.timeout(PATIENCE_S):
        while compilers(editor):
            await asyncio.sleep(0.05)


async def test_malformed_messages(editor, tmp_path):
    bodies = [
        b"{not json",
        b"[]",
        b"\xff\xfe",
        b'{"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": 3}}',
        b'{"jsonrpc": "2.0", "method": "textDocument/didChange", "params": {"textDocument": '
        b'{"uri": "file:///never-opened.cu", "version": 2}, "contentChanges": [{"text": ""}]}}',
        b'{"jsonrpc": "2.0", "method": "workspace/didChangeConfiguration", '
        b'"params": {"settings": {"warpgauge": 7}}}',
    ]
    for body in bodies:
        editor.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    editor.process.stdin.write(b"Stray: header\r\n\r\n")
    assert (await editor.settled_hints(editor.open(write(tmp_path, {"k.cu": SCALE}))))[1].startswith("8 regs")


def test_a_request_that_cannot_be_read_is_answered():
    talk = message(id=1, method="initialize", params={"capabilities": {}})
    talk += message(id=2, method="textDocument/hover", params={"position": "here"})
    answer = subprocess.run([sys.executable, "-m", "warpgauge", "server"], input=talk, capture_output=True)
    last = json.loads(answer.stdout.rpartition(b"\r\n\r\n")[2])
    assert (last["id"], last["error"]["code"]) == (2, -32602)


async def test_a_cache_that_cannot_be_written(start, tmp_path):
    editor = await start(env={"WARPGAUGE_CACHE_DIR": str(write(tmp_path, {"a file": ""}) / "cache")})
    assert (await editor.settled_hints(editor.open(write(tmp_path, {"k.cu": SCALE}))))[1].startswith("8 regs")


async def test_a_file_past_the_limit_is_refused_by_name(start, tmp_path):
    editor = await start(options={"max_file_mb": 1})
    await editor.idle(uri := editor.open(tmp_path / "k.cu", SCALE + "\n" * 2**21))
    assert ["max_file_mb" in each.message for each in editor.diagnostics(uri)] == [True]


async def test_compilers_keep_their_temporary_files_in_our_folders(editor, tmp_path):
    await editor.idle(editor.open(write(tmp_path, {"k.cu": SCALE})))
    environments = [Path(f"/proc/{pid}/environ").read_bytes() for pid in compilers(editor)]
    assert {b"TMPDIR=." in each.split(b"\0") for each in environments} == {True}


@pytest.mark.parametrize("typo", [{"flag": ["-G"]}, {"flags": "-G"}, {"flags": ["–G"]}])
async def test_a_typo_in_the_editors_settings_marks_figures_until_it_is_mended(editor, tmp_path, typo):
    uri = editor.open(write(tmp_path, {"k.cu": SCALE}))

    async def is_marked(wanted):
        return ("approx" in str(await editor.settled_hints(uri))) == wanted

    assert await is_marked(False)
    editor.configure(**typo)
    await editor.until(lambda: is_marked(True))
    assert "a setting cannot be used" in await editor.hover(uri, 1)
    editor.configure(flags=[])
    await editor.until(lambda: is_marked(False))


def test_settings_that_a_notification_lacks_are_asked_for():
    capabilities = {"workspace": {"configuration": True}}
    talk = message(id=1, method="initialize", params={"capabilities": capabilities})
    talk += message(method="workspace/didChangeConfiguration", params={"settings": None})
    talk += message(id=2, method="shutdown")
    answer = subprocess.run([sys.executable, "-m", "warpgauge", "server"], input=talk, capture_output=True)
    assert b'"workspace/configuration"' in answer.stdout


def test_a_signal_that_another_thread_takes_ends_an_idle_server():
    argv = [sys.executable, "-m", "warpgauge", "server"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(message(id=1, method="initialize", params={"capabilities": {}}))
        server.stdin.flush()
        assert server.stdout.readline().startswith(b"Content-Length")
        with suppress(subprocess.TimeoutExpired):
            server.wait(0.5)  # until its main thread sleeps
        other = next(int(each) for each in os.listdir(f"/proc/{server.pid}/task") if int(each) != server.pid)
        assert ctypes.CDLL(None).tgkill(server.pid, other, signal.SIGTERM) == 0
        assert server.wait(PATIENCE_S) == 128 + signal.SIGTERM
