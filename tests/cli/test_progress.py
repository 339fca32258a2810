"""The progress bar, on a terminal's screen. An nvcc that waits for a file makes each command slow."""

import shlex

import pytest

from editors.machine import Machine
from editors.terminal import Terminal
from programs import SCALE
from warpgauge.toolchain.discovery import find_nvcc


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.write("a.cu", SCALE)
    machine.write("b.cu", SCALE)
    wait = f'until test -e "{tmp_path}/go"; do sleep 0.1; done'
    machine.add_program(tmp_path / "slow/nvcc", f'{wait}\nexec "{find_nvcc()}" "$@"')
    return machine


def running(machine, command):
    options = shlex.join(["--nvcc", str(machine.folder / "slow/nvcc")])
    return Terminal(machine, ["sh", "-c", f"warpgauge {command} {options}; echo ended; read -r _"])


@pytest.mark.parametrize(
    ("command", "bar", "output"),
    [
        ("check a.cu b.cu --arch sm_90", r"Compiling ━+ 0/2 0:00:\d\d", "2 kernels in 2 files"),
        ("sass a.cu --arch sm_90", r"Compiling [━ ]+ 0:00:\d\d", "EXIT"),
        ("doctor", r"Examining [━ ]+ 0:00:\d\d", "trial compile"),
    ],
    ids=["counted", "one file", "doctor"],
)
def test_a_slow_command_shows_a_bar_that_leaves_no_trace(machine, command, bar, output):
    with running(machine, command) as terminal:
        terminal.wait_for(f"^{bar}$")
        (machine.folder / "go").touch()
        screen = terminal.wait_for("^ended$").string
    assert output in screen and "━" not in screen and not screen.startswith("\n")


def test_a_failure_is_printed_on_a_clean_line(machine):
    with running(machine, "sass a.cu --arch sm_90 --kernel absent") as terminal:
        terminal.wait_for("^Compiling")
        (machine.folder / "go").touch()
        screen = terminal.wait_for("^ended$").string
    assert screen.startswith("warpgauge: ") and "━" not in screen
