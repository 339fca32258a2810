"""The first install, on a machine with neither the server nor a CUDA toolkit."""

import subprocess

from editors.machine import INSTALL_PATIENCE_S
from editors.neovim import neovim


def test_without_nvcc_the_install_brings_a_compiler_and_figures_follow(machine):
    machine.remove_server()
    launcher = machine.launcher_without_toolkit()
    search = subprocess.run([*launcher, "sh", "-c", "nvcc --version"], env=machine.environment)
    assert search.returncode in (126, 127), "the toolkit could not be hidden; are user namespaces allowed?"

    with neovim(machine, "ring.cu", launcher=launcher) as editor:
        editor.wait_for("has no server yet")
        editor.type("1\r")
        editor.wait_for(r"\[warpgauge installing…\]")
        screen = editor.wait_for(r"Installing NVIDIA's compiler|log install", INSTALL_PATIENCE_S).string
        assert "[warpgauge installing…]" in screen
        screen = editor.wait_for(r"\d+ regs|log install|no server\]|failed\]", INSTALL_PATIENCE_S).string
        assert " regs" in screen, screen

        editor.type("3G")
        editor.command("Warpgauge sass")
        editor.wait_for(r"/\*0000\*/")
        editor.type("q")
        editor.command("Warpgauge command")
        editor.wait_for("Compile command of")
        unwrapped = "".join(editor.screen().split())
        assert "/warpgauge/env/lib/" in unwrapped and "bin/nvcc" in unwrapped
