import os
import subprocess

import pytest

from editing import reports_of, typing_run
from programs import SCALE, ring, write
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.changes import EarlierFigures
from warpgauge.model import Snapshot
from warpgauge.toolchain.compiler import Compiler

CAP = "__launch_bounds__(1024, 2)"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    subprocess.run(["git", *identity, *arguments], cwd=folder, env=env, check=True, capture_output=True)


def commit(folder, files):
    path = write(folder, files)
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "kernels")
    return path


async def test_the_change_since_the_commit_follows_moved_and_static_kernels(editor, tmp_path):
    wrapped = "namespace {{\nstatic {}}}\nvoid run(float* p, int n) {{ ring<<<1, n>>>(p, 1); }}\n"
    path = commit(tmp_path, {"k.cu": wrapped.format(ring(cells=64)).replace("\n", "\r\n")})
    write(tmp_path, {"k.cu": SCALE + wrapped.format(ring(cells=72))})
    hints = await editor.settled_hints(uri := editor.open(path))
    assert hints[1] == "8 regs · 100% @256"
    assert hints[5].startswith("80 regs +8 · 38%")
    assert "registers 72 → 80" in (hover := await editor.hover(uri, 5)) and "since the last commit" in hover
    assert editor.codes(uri) == []


async def test_a_new_spill_replaces_register_spill_until_it_is_committed(editor, tmp_path):
    path = commit(tmp_path, {"k.cu": ring()})
    await editor.idle(uri := editor.open(path))
    editor.save(path, ring(attribute=CAP))
    assert " B new" in (await editor.settled_hints(uri))[1]
    assert editor.codes(uri) == [("regression", 1)]
    assert (
        "New spill" in editor.diagnostics(uri)[0].message and editor.diagnostics(uri)[0].related_information
    )

    async def is_old_news():
        return editor.codes(uri) == [("register-spill", 1)]

    git(tmp_path, "commit", "-am", "cap")
    await editor.until(is_old_news)
    editor.save(path, ring(cells=48, attribute=CAP))
    assert " B +" in (await editor.settled_hints(uri))[1]
    assert editor.codes(uri) == [("register-spill", 1)]


async def test_a_silenced_regression_leaves_the_spill(editor, tmp_path):
    path = commit(tmp_path, {"k.cu": ring()})
    write(tmp_path, {"k.cu": "// warpgauge: ignore[regression]\n" + ring(attribute=CAP)})
    await editor.idle(uri := editor.open(path))
    assert editor.codes(uri) == [("register-spill", 2)]


@pytest.mark.parametrize("header", ["size.h", "renamed.h"])
async def test_a_changed_header_counts(editor, tmp_path, header):
    source = '#include "all.h"\n' + ring(cells="CELLS")
    path = commit(tmp_path, {"k.cu": source, "all.h": '#include "size.h"\n', "size.h": "#define CELLS 64\n"})
    (tmp_path / "size.h").unlink()
    write(tmp_path, {"all.h": f'#include "{header}"\n', header: "#define CELLS 72\n"})
    assert (await editor.settled_hints(editor.open(path)))[2].startswith("80 regs +8 ")


async def test_outside_git_the_change_is_since_opening_and_never_flickers(editor, tmp_path):
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": ring(cells=64)})))
    editor.change(uri, ring(cells=72).replace("int steps", "long steps").replace("int s =", "long s ="))
    assert " regs +" in (await editor.settled_hints(uri))[1]
    assert "since the file was opened" in " ".join((await editor.hover(uri, 1)).split())
    editor.change(uri, ring(cells=96))
    seen = []

    async def is_done():
        seen.append((await editor.hints(uri))[1])
        return editor.status[uri].idle and editor.status[uri].version == editor.versions[uri]

    await editor.until(is_done)
    assert all(" regs +" in label for label in seen)
    editor.configure(arch="sm_90", verify=False, changes=False)
    assert "+" not in (await editor.settled_hints(uri))[1]


async def test_a_commit_that_does_not_compile_gives_no_change(editor, tmp_path):
    path = commit(tmp_path, {"k.cu": ring(cells="UNKNOWN")})
    write(tmp_path, {"k.cu": ring(attribute=CAP)})
    assert "new" not in (await editor.settled_hints(uri := editor.open(path)))[1]
    assert editor.codes(uri) == [("register-spill", 1)]


async def test_a_repositorys_own_programs_do_not_run(editor, tmp_path):
    project, mark = tmp_path / "project", tmp_path / "ran"
    files = {"k.cu": ring(cells=64), "lost.cu": SCALE, ".gitattributes": "* filter=own diff=own\n"}
    path = commit(project, files)
    program = write(tmp_path, {"program": f"#!/bin/sh\ntouch {mark}\nexit 1\n"})
    program.chmod(0o755)
    blob = subprocess.check_output(["git", "rev-parse", "HEAD:lost.cu"], cwd=project, text=True).strip()
    (project / ".git/objects" / blob[:2] / blob[2:]).unlink()
    promisor = {"remote.origin.url": str(tmp_path), "remote.origin.promisor": "true"}
    keys = "core.fsmonitor core.pager filter.own.smudge filter.own.clean diff.own.textconv"
    for key, value in (
        promisor | dict.fromkeys([*keys.split(), "remote.origin.uploadpack"], str(program))
    ).items():
        git(project, "config", key, value)
    write(project, {"k.cu": ring(cells=72)})
    assert (await editor.settled_hints(editor.open(path)))[1].startswith("80 regs +8 ")
    await editor.idle(editor.open(project / "lost.cu"))
    assert not mark.exists()


async def test_a_header_is_compared_through_its_includer(editor, tmp_path):
    files = {"k.cu": '#include "ring.cuh"\ntemplate __global__ void ring<64>(float*, int);\n'}
    commit(tmp_path, files | {"ring.cuh": "template <int N>\n" + ring(cells="N")})
    await editor.idle(uri := editor.open(tmp_path / "ring.cuh"))
    editor.change(uri, "template <int N>\n" + ring(cells="(N + 8)"))
    assert (await editor.settled_hints(uri))[2].startswith("80 regs +8 ")


def test_the_commit_is_compiled_once_even_without_a_cache(tmp_path, monkeypatch):
    path, compiled, compile_unit = str(commit(tmp_path, {"k.cu": ring(cells=8)})), [], Compiler.compile

    def counting(self, unit, *others, **keywords):
        compiled.append(unit.texts[path])
        return compile_unit(self, unit, *others, **keywords)

    monkeypatch.setattr(Compiler, "compile", counting)
    analyzer, changes = Analyzer(), EarlierFigures({})
    for cells in (16, 24):
        snapshot = Snapshot(
            path, {path: ring(cells=cells)}, {"arch": "sm_90", "cache_mb": 0, "waiting_memory_mb": 0}
        )
        run = typing_run(analyzer, snapshot, changes)
        reports, changes = list(reports_of(run)), run.changes
        assert reports[-1].kernels[0].before
    assert reports[0].kernels[0].before and compiled.count(ring(cells=8)) == 1
