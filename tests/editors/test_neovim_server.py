"""How the Neovim plugin is loaded, and how it finds, installs and restarts the server."""

import os
import shutil
import signal
import subprocess

from editors import sources
from editors.machine import CHECKOUT, INSTALL_PATIENCE_S, documented_snippet, wait_until
from editors.neovim import neovim

HINT = r"int steps\) \{ +\d+ regs"
OFFER = "has no server yet"


def test_from_the_documented_vim_pack_snippet_to_hints_with_one_answer(machine):
    machine.remove_server()
    clone = machine.folder / "warpgauge"
    for folder in ("clients/nvim", "server", "docs"):
        shutil.copytree(CHECKOUT / folder, clone / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("clients/private_server.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / file, clone / file)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        subprocess.run([*git, *arguments], env=machine.environment, check=True, capture_output=True)
    snippet = documented_snippet("vim.pack").replace("/path/to/warpgauge", str(clone))

    with neovim(machine, "ring.cu", load=snippet) as editor:
        editor.wait_for("Proceed")
        editor.type("y")
        editor.wait_for(f"{OFFER}|Press ENTER")
        if OFFER not in editor.screen():
            editor.type("\r")
        editor.wait_for(OFFER)
        editor.type("1\r")
        editor.wait_for("Installing the server")
        editor.wait_for(f"{HINT}|log install", INSTALL_PATIENCE_S)
        assert "log install" not in editor.screen()
    with neovim(machine, "ring.cu", load=snippet) as editor:
        editor.wait_for(HINT)


def test_the_server_of_a_project_runs_only_once_it_is_trusted(machine):
    machine.remove_server()
    starts = machine.add_counted_server(machine.project / ".venv/bin/warpgauge")
    machine.environment["PATH"] += ":.venv/bin"
    files = set(machine.project.rglob("*"))
    with neovim(machine, "ring.cu") as editor:
        editor.wait_for(OFFER)
        editor.type("q")
        editor.wait_for(":Warpgauge trust")
        assert starts() == []
        editor.command("Warpgauge trust")
        editor.wait_for(HINT)
    with neovim(machine, "ring.cu") as editor:
        editor.wait_for(HINT)
        editor.command("Warpgauge untrust")
        editor.wait_for(OFFER)
    assert len(starts()) == 2
    assert set(machine.project.rglob("*")) == files


def test_a_wrong_server_setting_is_named(machine):
    with neovim(machine, "ring.cu", lua="vim.g.warpgauge = { server = '/no/such/warpgauge' }") as editor:
        editor.wait_for("setting 'server'.*/no/such/warpgauge")
        editor.wait_for(r"\[warpgauge no server\]")


def test_a_killed_server_comes_back(machine):
    starts = machine.add_counted_server(machine.bin / "warpgauge")
    with neovim(machine, "ring.cu") as editor:
        editor.wait_for(HINT)
        os.kill(starts()[0], signal.SIGKILL)
        wait_until(lambda: len(starts()) == 2, editor.screen)
        editor.wait_for(HINT)


def test_the_plugin_follows_a_restart_by_neovim(machine):
    starts = machine.add_counted_server(machine.bin / "warpgauge")
    machine.write("other.cu", sources.OTHER)
    with neovim(machine, "ring.cu") as editor:
        editor.wait_for(HINT)
        editor.command("lsp restart warpgauge")
        wait_until(lambda: len(starts()) == 2, editor.screen)
        editor.wait_for(HINT)
        editor.command("edit other.cu")
        editor.wait_for(r"\*out = 1; \} +\d+ regs")
        assert len(starts()) == 2


def test_a_server_that_keeps_crashing_gives_one_message(machine):
    starts = machine.add_counted_server(machine.bin / "warpgauge", "echo out of order >&2; exit 7")
    with neovim(machine, "ring.cu") as editor:
        editor.wait_for(r"crashed 3 times \(status 7\)")
        editor.command("echo 'messages:' len(split(execute('messages'), '\\n'))")
        editor.wait_for("^messages: 1$")
        assert len(starts()) == 3
        editor.command("Warpgauge log")
        editor.wait_for("out of order")

        machine.add_counted_server(machine.bin / "warpgauge")
        editor.command("Warpgauge restart")
        editor.wait_for(HINT)
