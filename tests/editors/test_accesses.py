"""Hints and hovers on accesses, and the comparison with a commit, as they show."""

from playwright.sync_api import expect

from editors.neovim import neovim
from markers import CASES
from projects import commit

TEXT = (CASES / "accesses_on_screen" / "transpose.cu").read_text()


def test_in_neovim(machine):
    commit(machine.project, {"t.cu": TEXT})
    with neovim(machine, machine.project / "t.cu") as screen:
        screen.wait_for(r"threadIdx.y\]; +load 32-way conflict · store 8× sectors$")
        screen.type("6G^K")
        screen.wait_for(r"sector 1 +·█·")
        screen.command("1 | Warpgauge diff")
        screen.wait_for("The code is the same")
        screen.command("wincmd t | %s/\\[32]\\[32]/[32][33]/")
        screen.wait_for("shared 4 KiB → ")


def test_in_vscode(vscode, machine):
    commit(machine.project, {"t.cu": TEXT})
    with vscode(machine) as editor:
        editor.open("t.cu")
        expect(editor.line("out[x")).to_contain_text("load 32-way conflict · store 8× sectors")
        hover = editor.hover("] = in[", "in")
        expect(hover.locator("img")).to_have_count(1)
        editor.page.keyboard.press("Escape")
        editor.replace_line("__shared__", "__shared__ float tile[32][33];")
        editor.run("Compare Machine Code")
        editor.page.locator(".quick-input-message", has_text="Commit to compare").wait_for()
        editor.page.keyboard.press("Enter")
        expect(editor.line("Renamed registers")).to_be_visible()
