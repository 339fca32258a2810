"""Presses Tab in real shells, set up as the manual says."""

import pytest

from editors.machine import TOOLS, Machine, documented_snippet
from editors.terminal import Terminal

SHELLS = {
    "bash": ["bash", "--norc"],
    "zsh": [TOOLS / "shells/bin/zsh", "--no-rcs"],
    "fish": [TOOLS / "shells/bin/fish", "--init-command", "set fish_autosuggestion_enabled 0"],
}
COMPLETED = {
    "basel": "baseline",
    "check --acce": "check --accesses",
    "check --no-ope": "check --no-opencl",
    "check --format sar": "check --format sarif",
    "tune --arch sm_75 rin": "tune --arch sm_75 ring.cu",
    "check --baseline old.json --summary rin": "check --baseline old.json --summary ring.cu",
    "sass --arch sm_9": "sass --arch sm_90",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_commands_options_values_and_files(tmp_path, shell):
    machine = Machine(tmp_path)
    machine.warm_up()
    machine.write("ring.cu", "")
    home = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / ".config")}
    [setup] = [line for line in documented_snippet("Completions", "install.md").splitlines() if shell in line]
    with Terminal(machine, SHELLS[shell], home) as terminal:
        if shell == "zsh":
            terminal.type("autoload -U compinit; compinit -u\r")
        terminal.type(f"{setup.partition('#')[0]}; echo set''up\r")
        terminal.wait_for("^setup$")
        for typed, completed in COMPLETED.items():
            terminal.type(f"\x15warpgauge {typed}\t")
            terminal.wait_for(f"warpgauge {completed}$", 30)
