"""Kernels in Python and OpenCL files, on each editor's screen."""

import re

from playwright.sync_api import expect

from editors.neovim import neovim
from python_programs import CASES

# Its hint is longer than the 43 characters at which VS Code would cut it.
WORDY = """\
__kernel __attribute__((reqd_work_group_size(1024, 1, 1)))
void wordy(__global float* out, int n) {
    float picked[64], held[96];
    #pragma unroll
    for (int i = 0; i < 96; i++) held[i] = out[i];
    for (int i = 0; i < n; i++) out[i] = picked[i] = out[i + n];
    #pragma unroll
    for (int i = 0; i < 96; i++) out[i] = held[i] * picked[n / 2];
}
"""


def with_cases(machine):
    machine.write("plain.py", "import torch\nprint(1)\n")
    for name in ("heat_pycuda.py", "filters.cl"):
        machine.write(name, (CASES / name).read_text())
    return machine


def test_neovim(machine):
    with neovim(with_cases(machine), "plain.py", columns=150, rows=70) as editor:
        editor.wait_for(r"\[\] line 1")
        editor.command("echo 'servers:' .. luaeval('#vim.lsp.get_clients()')")
        editor.wait_for("servers:0")
        editor.command("edit heat_pycuda.py")
        editor.wait_for(r"moments\(double.* 128 regs")
        editor.wait_for(r"block=\(1024, 1, 1\).*✖")
        editor.command("edit filters.cl")
        editor.wait_for(r"scale_add.* regs .*approx")


def test_vscode(vscode, machine):
    machine.write("wordy.cl", WORDY)
    with vscode(with_cases(machine), size=(1500, 1300)) as editor:
        editor.open("heat_pycuda.py")
        expect(editor.line("moments(double")).to_contain_text("128 regs")
        expect(editor.line("block=(1024")).to_contain_text("✖")
        expect(editor.hover("moments(double", "moments")).to_contain_text("PyCUDA")
        editor.open("filters.cl")
        expect(editor.line("scale_add")).to_contain_text("approx")
        editor.open("wordy.cl")
        expect(editor.line("wordy(")).to_contain_text(re.compile(r"\d+\sregs.{35,}approx"))
        editor.open("plain.py")
        expect(editor.status).to_be_hidden()
