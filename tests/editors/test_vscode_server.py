"""How the extension finds, installs and restarts the server."""

import json
import os
import shlex
import signal

from playwright.sync_api import expect

from editors.machine import INSTALL_PATIENCE_S, wait_until


def test_from_nothing_to_hints_with_one_click(vscode, machine):
    machine.remove_server()
    machine.add_program(machine.bin / "nvidia-smi", "echo 'GPU 0: NVIDIA H100'")
    with vscode(machine) as editor:
        editor.open("ring.cu")
        expect(editor.status).to_contain_text("no server")
        expect(editor.page.get_by_role("button", name="Install with GPU Checks")).to_be_visible()
        editor.press_button("Install")
        expect(editor.status).to_have_text("warpgauge: installing")
        expect(editor.messages).to_contain_text(["Installing the server"])
        expect(editor.messages.filter(has_text="Installing")).to_have_count(
            0, timeout=INSTALL_PATIENCE_S * 1000
        )
        expect(editor.line("ring(float")).to_contain_text("regs")


def test_a_repository_chooses_no_program(vscode, machine):
    machine.remove_server()
    venv_starts = machine.add_counted_server(machine.project / ".venv/bin/warpgauge")
    planted = machine.project / "planted/bin/program"
    planted_starts = machine.add_counted_server(planted)
    wishes = {"warpgauge.server": str(planted), "warpgauge.nvcc": str(planted), "warpgauge.trusted": True}
    machine.write(".vscode/settings.json", json.dumps(wishes))
    with vscode(machine, restricted=True) as editor:
        editor.open("ring.cu")
        editor.press_button("Manage Trust")
        assert venv_starts() == []
        editor.grant_trust()
        wait_until(venv_starts, lambda: "the trusted project's server never started")
        editor.run("View: Close All Editors")
        editor.open("ring.cu")
        expect(editor.line("ring(float")).to_contain_text("regs")
    assert planted_starts() == []


def test_crashes_give_one_message_and_a_bounded_restart(vscode, machine):
    starts = machine.add_counted_server(machine.bin / "warpgauge", "echo out of order >&2; exit 7")
    with vscode(machine) as editor:
        editor.open("ring.cu")
        expect(editor.status).to_contain_text("stopped")
        expect(editor.messages).to_have_text(
            ["warpgauge: The server crashed 3 times and stays off (out of order)."]
        )
        assert len(starts()) == 3

        machine.add_counted_server(machine.bin / "warpgauge")
        editor.press_button("Restart")
        expect(editor.status).to_have_text("sm_90")

        os.kill(starts()[-1], signal.SIGKILL)
        wait_until(lambda: len(starts()) == 5, lambda: "no new server after a kill")
        expect(editor.status).to_have_text("sm_90")
        expect(editor.line("ring(float")).to_contain_text("regs")
        expect(editor.messages).to_have_count(0)


def test_a_misspelt_setting_reaches_the_server_and_marks_the_hint(vscode, machine):
    with vscode(machine, settings={"warpgauge.flag": ["-G"]}) as editor:
        editor.open("ring.cu")
        expect(editor.line("ring(float")).to_contain_text("approx")
        expect(editor.messages).to_contain_text(["did you mean 'flags'"])


def test_the_doctors_command_runs_once_the_user_agrees(vscode, machine):
    """The machine lacks a compiler until the command, which stands for an install, has left its file."""
    installed = machine.folder / "it's installed"
    fix = shlex.join(["touch", str(installed)])
    part = {"name": "compiler", "status": "broken", "detail": "nvcc was not found", "fix": fix}
    machine.add_program(machine.bin / "no-nvcc", "exit 1")
    server = (machine.bin / "warpgauge").rename(machine.bin / "real")
    script = f"""
        test -e "{installed}" && exec "{server}" "$@"
        test "$1" = doctor && {{ printf %s {shlex.quote(json.dumps({"parts": [part]}))}; exit 1; }}
        mkdir -p "{machine.folder}/cuda/bin" && cp "{machine.bin}/no-nvcc" "{machine.folder}/cuda/bin/nvcc"
        CUDA_HOME="{machine.folder}/cuda" exec "{server}" "$@"
    """
    machine.add_program(machine.bin / "warpgauge", script)
    with vscode(machine) as editor:
        dialog = editor.page.locator(".monaco-dialog-box")
        editor.open("ring.cu")
        expect(editor.messages).to_contain_text(["This machine has no compiler."])
        editor.press_button("Install…")
        expect(dialog).to_contain_text(fix)
        editor.press_button("Cancel")

        editor.run("warpgauge: Doctor")
        expect(editor.page.get_by_placeholder("Choose what to install")).to_be_visible()
        editor.choose("compiler")
        expect(dialog).to_contain_text(fix)
        assert not installed.exists()
        editor.press_button("Run in Terminal")
        expect(editor.line("ring(float")).to_contain_text("regs")
