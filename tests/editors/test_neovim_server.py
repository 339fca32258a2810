"""How the Neovim plugin is loaded, and how it finds, installs and restarts the server."""

import os
import shutil
import signal
import subprocess

import pytest

from editors import sources
from editors.machine import CHECKOUT, INSTALL_PATIENCE_S, documented_snippet, wait_until
from editors.neovim import NEWEST, OLDEST, neovim

HINT = r"int steps\) \{ +\d+ regs"
OFFER = "has no server yet"


def test_from_the_documented_vim_pack_snippet_to_hints_with_one_answer(machine):
    machine.remove_server()
    clone = machine.folder / "warpgauge"
    for folder in ("clients/nvim", "plugin", "lua", "server", "docs"):
        shutil.copytree(CHECKOUT / folder, clone / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("clients/private_server.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / file, clone / file)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        subprocess.run([*git, *arguments], env=machine.environment, check=True, capture_output=True)
    snippet = documented_snippet("vim.pack", "install.md").replace("<URL>", clone.as_uri())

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


PLAIN_PATH = documented_snippet("Without a plugin manager", "install.md").replace(
    "/path/to/warpgauge", str(CHECKOUT)
)
# Plugin managers add the root, source its plugin folder, and then run the `config` of release 0.2.0's manual.
WITH_THE_OLD_CONFIG = f"""{PLAIN_PATH}
vim.cmd.source([[{CHECKOUT}/plugin/warpgauge.lua]])
vim.opt.runtimepath:append([[{CHECKOUT}/clients/nvim]])
vim.cmd.runtime('plugin/warpgauge.lua')
"""


@pytest.mark.parametrize(
    ("program", "load"),
    [
        (NEWEST, PLAIN_PATH),
        (OLDEST, f"{PLAIN_PATH}require('warpgauge').setup({{ arch = 'sm_90' }})"),
        (NEWEST, WITH_THE_OLD_CONFIG),
    ],
    ids=["alone", "setup at once", "old config"],
)
def test_the_root_of_the_repository_is_the_plugin(machine, program, load):
    with neovim(machine, "ring.cu", program=program, load=load) as editor:
        editor.wait_for(HINT)
        editor.command("echo 'servers:' luaeval('#vim.lsp.get_clients()')")
        editor.wait_for("^servers: 1$")
        editor.command("help warpgauge-trust")
        editor.wait_for(r"^warpgauge\.txt")
        editor.command("checkhealth warpgauge")
        assert editor.wait_for("✓ +trial compile").string.count("warpgauge doctor") == 1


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
