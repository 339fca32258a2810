"""A large workspace's list, a padding and a drafted warpgauge.toml, as they show."""

import re

import pytest
from playwright.sync_api import expect

from editors import sources
from editors.machine import wait_until
from editors.neovim import neovim

FILES = 80
TRANSPOSE = """\
__global__ void transpose(float* p) {
    __shared__ float tile[16][16];
    tile[threadIdx.y][threadIdx.x] = p[threadIdx.y * 16 + threadIdx.x];
    __syncthreads();
    p[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
void run(float* p) { transpose<<<1, dim3(16, 16)>>>(p); }
"""
PADDING = "Pad the rows of tile"
DRAFT = "Drafted from the flags"


@pytest.fixture(autouse=True)
def project(machine):
    machine.write("t.cu", TRANSPOSE)
    machine.write("loose.cuh", sources.HEADER)
    for number in range(FILES):
        machine.write(f"many/k{number}.cu", f"__global__ void k{number}(int* p) {{ *p = {number}; }}\n")


def remove_many(machine):
    for path in machine.project.glob("many/*"):
        path.unlink()


def lose_the_settings(machine):
    """With a build that cannot be read, a draft is offered."""
    (machine.project / "warpgauge.toml").unlink()
    machine.write("build.sh", "nvcc -arch=sm_90 t.cu\n")


def test_the_list_and_a_padding_in_neovim(machine):
    with neovim(machine, "ring.cu") as editor:
        editor.wait_for(r"\[sm_90\]")
        editor.command("Warpgauge kernels")
        editor.wait_for(rf"(?s)compile {FILES + 1} files.*1: Compile")
        editor.type("1\r")
        editor.wait_for(rf"Compiling the workspace \d+/{FILES + 1}")
        editor.command("Warpgauge cancel")
        editor.wait_for("cancelled")
        editor.command("Warpgauge kernels")
        assert int(editor.wait_for(r"(?s)compile (\d+) files.*2: Cancel")[1]) <= FILES
        editor.type("2\r")

        remove_many(machine)
        editor.command("Warpgauge kernels")
        editor.wait_for(r"^loose.cuh *\| +2\| zero +\d+ regs")
        editor.command("wincmd k | 1s/8/80/")
        editor.wait_for(r"\| ring +\d+ regs.* spill \d+ B")
        editor.command("1s/80/no_such_name/")
        editor.wait_for(r"\| ring +\d+ regs.* spill \d+ B.* stale")

        editor.command("cclose | edit! t.cu")
        editor.wait_for("8-way conflict")
        editor.type("5Ggra")
        editor.type(editor.wait_for(rf"(\d+): {PADDING}")[1] + "\r")
        editor.wait_for(r"tile\[16\]\[16 \+ 2\];")


@pytest.mark.parametrize("by_action", [False, True], ids=["command", "action"])
def test_a_draft_opens_in_neovim(machine, by_action):
    lose_the_settings(machine)
    with neovim(machine, "t.cu") as editor:
        editor.wait_for("8-way conflict")
        if by_action:
            editor.type("gra")
            editor.type(editor.wait_for(r"(\d+): Draft")[1] + "\r")
        else:
            editor.command("Warpgauge draft")
        editor.wait_for(rf"(?s){DRAFT}.*^warpgauge.toml ")


def test_the_list_in_vscode(vscode, machine):
    with vscode(machine) as editor:

        def row(text):
            return editor.kernels.filter(has_text=text)

        def question():
            editor.run("List the Workspace's Kernels")
            return editor.messages.filter(has_text=re.compile(r"compile \d+ files"))

        editor.open("ring.cu")
        expect(editor.line("ring(float")).to_contain_text("regs")
        expect(question()).to_contain_text(f"{FILES + 1} files")
        editor.press_button("Compile")
        expect(editor.page.locator(".statusbar")).to_contain_text(re.compile(rf"\d+/{FILES + 1}"))
        # Playwright's own click scrolls and retries, and the scan may end meanwhile.
        row("click to cancel").dispatch_event("click")
        expect(editor.kernels).to_contain_text(["ring", "fill"])
        expect(question()).not_to_contain_text(f"{FILES + 1} files")
        editor.press_button("Cancel")
        expect(editor.kernels).to_contain_text(["ring", "fill"])

        remove_many(machine)
        editor.run("List the Workspace's Kernels")
        row("zero").dispatch_event("click")
        expect(editor.line("zero(float")).to_contain_text("regs")
        row("ring").dispatch_event("click")
        editor.replace_line(sources.FEW_CELLS, sources.SPILLING_CELLS)
        expect(row("ring")).to_contain_text(re.compile(r"spill \d+ B"))
        expect(row("@1024").filter(has_not_text="fill").first).to_be_visible()
        editor.page.keyboard.press("Shift+Home")
        editor.page.keyboard.insert_text(sources.BROKEN_CELLS)
        expect(row("ring")).to_contain_text("stale")


def test_a_padding_and_a_draft_in_vscode(vscode, machine):
    lose_the_settings(machine)
    with vscode(machine) as editor:

        def act(line, title):
            editor.put_cursor_on(line)
            editor.open_actions()
            action = editor.page.locator(".action-widget .monaco-list-row.action", has_text=title)
            box = wait_until(action.bounding_box, lambda: f"{title} is not drawn")
            editor.page.mouse.move(box["x"] + 30, box["y"] + 5)  # it takes no click before the mouse moves
            action.click()

        editor.open("t.cu")
        expect(editor.line("= tile[")).to_contain_text("8-way conflict")
        act("= tile[", PADDING)
        expect(editor.line("__shared__")).to_contain_text("[16 + 2]")
        expect(editor.line("= tile[")).not_to_contain_text("8-way conflict")
        act("void transpose", "Draft")
        expect(editor.line(DRAFT)).to_be_visible()

        editor.open("t.cu")
        expect(editor.line(DRAFT)).to_have_count(0)
        (machine.project / "warpgauge.toml").unlink()
        editor.run("Draft a warpgauge.toml")
        expect(editor.line(DRAFT)).to_be_visible()
