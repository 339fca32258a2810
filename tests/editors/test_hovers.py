"""What hovers show on the screen: on hints, accesses, spills and previews, and with two architectures."""

import re

from playwright.sync_api import expect

from editors.machine import wait_until
from editors.neovim import neovim
from editors.test_vscode_tuning import whole_hover
from markers import CASES

TRANSPOSE = (CASES / "accesses_on_screen" / "transpose.cu").read_text()
TWO_ARCHITECTURES = 'arch = ["sm_90", "sm_86"]\ngpu = "off"\n'
# Its first lines spill little, and its loop most.
SPILLING = """\
__global__ void __launch_bounds__(1024) ring(float *cells, int steps) {
    float v[80], *mine = cells + threadIdx.x;
#pragma unroll
    for (int i = 0; i < 80; i++) v[i] = mine[i * 1024];
    for (int step = 0; step < steps; step++) {
#pragma unroll
        for (int i = 0; i < 80; i++) v[i] = v[i] * v[(i + 1) % 80] + v[(i + 41) % 80];
    }
#pragma unroll
    for (int i = 0; i < 80; i++) mine[i * 1024] = v[i];
}
"""
PREVIEWED = """\
template <int Side = 32>
__global__ void flip(float *out) {
    __shared__ float tile[Side * Side];
    tile[threadIdx.x * Side] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x];
}
"""
CLICK, MOVE = "\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", "\x1b[<35;{0};{1}M"


def point(editor, gesture, words):
    editor.wait_for(words)
    lines = enumerate(editor.screen().split("\n"), 1)
    row, line = next((row, line) for row, line in lines if words in line)
    editor.type(gesture.format(line.index(words) + 1, row))


def test_hints_and_accesses_in_neovim(machine):
    machine.write("warpgauge.toml", TWO_ARCHITECTURES)
    machine.write("t.cu", "\n" * 80 + TRANSPOSE)
    with neovim(machine, "t.cu", lua="vim.diagnostic.config({ virtual_lines = false })") as editor:
        editor.type("Gzz")
        editor.wait_for("load 32-way conflict")
        editor.command("call wait(-1, {-> b:warpgauge_status.idle}) | echo 'all' 'compiled'")
        editor.wait_for("^all compiled")
        editor.type("86Gf=wK")
        editor.wait_for(r"(?s)shared load · tile · transpose.*bank 0 +█{32}  32 turns")
        assert not re.search("sector 0|lanes are", editor.screen())
        editor.type("^")
        editor.wait_until_gone("32 turns")
        point(editor, CLICK, "regs")
        editor.wait_for(r"(?s)transpose · sm_90.*On sm_86 +\d+ registers · 67% @1024")
        editor.command("set mousemoveevent")
        editor.type(MOVE.format(1, 1))
        editor.wait_until_gone("On sm_86")
        point(editor, MOVE, "blocks/SM")
        editor.wait_for(r"(?s)launch on sm_90.*On sm_86 +67%: 1 block per SM")
        editor.type(MOVE.format(1, 1))
        editor.wait_until_gone("On sm_86")
        point(editor, MOVE, "32-way conflict")
        editor.wait_for(r"(?s)32 turns.*4 of 32 B used")


def test_a_spill_and_an_error_in_neovim(machine):
    machine.write("é ring.cu", SPILLING)
    with neovim(machine, "é ring.cu") as editor:
        editor.wait_for("register-spill")
        editor.type("K")
        editor.wait_for(r"(?s)┤.*register-spill: .*spill instructions")
        lines = re.findall(r"ring.cu:(\d+) +(\d+) spill instruction", editor.screen())
        counts = [int(count) for _, count in lines]
        assert lines[0][0] == "7" and counts == sorted(counts, reverse=True)
        assert "loads" not in editor.screen()  # the row of spills says that already
        editor.command("call append(0, ['#include <one.h>', '#include <two.h>']) | write | 1")
        editor.wait_for("not found")
        editor.type("K")
        editor.wait_for("- Also not found: two.h")


def test_a_preview_in_neovim(machine):
    machine.write("flip.cu", PREVIEWED)
    with neovim(machine, "flip.cu") as editor:
        editor.wait_for(r"out\[threadIdx.x\]; +store 32-way conflict")
        editor.type("4G")
        for command, words in (("sass", "LDG"), ("tune", "Attribute")):
            editor.command(f"call win_gotoid(bufwinid('^flip.cu$')) | Warpgauge {command}")
            editor.wait_for(words)
        assert "bank-conflict" not in editor.screen()


def test_in_vscode(vscode, machine):
    machine.write("warpgauge.toml", TWO_ARCHITECTURES)
    for name, text in (("t.cu", TRANSPOSE), ("ring.cu", SPILLING), ("flip.cu", PREVIEWED)):
        machine.write(name, text)
    machine.write("lost.cu", "#include <one.h>\n#include <two.h>\n__global__ void k(One *out) {}\n")
    with vscode(machine) as editor:
        hover = editor.page.locator(".monaco-resizable-hover .monaco-hover-content")

        def leave():
            editor.page.mouse.move(900, 900)
            editor.page.keyboard.press("Escape")
            expect(hover).to_be_hidden()

        def shows_both_architectures():
            editor.page.keyboard.press("Escape")
            return "On sm_86" in whole_hover(editor, "transpose(float", "transpose", "Registers").inner_text()

        editor.open("t.cu")
        expect(editor.line("out[x")).to_contain_text("32-way conflict")
        wait_until(shows_both_architectures, hover.inner_text)
        whole_hover(editor, "transpose(float", "transpose", "67% @1024")
        leave()
        expect(whole_hover(editor, "out[x", "tile", "shared load").get_by_alt_text("bank")).to_be_visible()
        expect(hover).not_to_contain_text("Assumed")
        leave()
        expect(whole_hover(editor, "out[x", "out", "global store").get_by_alt_text("sector")).to_be_visible()
        leave()
        for hint, words in (("regs", "Registers"), ("blocks/SM", "On sm_86"), ("32-way", "32 wavefronts")):
            editor.line(hint).get_by_text(hint).hover()
            expect(hover).to_contain_text(words)
            leave()

        editor.open("ring.cu")
        expect(editor.page.locator(".squiggly-warning").first).to_be_visible()
        whole_hover(editor, "ring(float", "ring", "stored")
        assert re.findall(r"ring.cu\((\d+),", hover.inner_text())[0] == "7"
        leave()

        editor.open("lost.cu")
        expect(editor.page.locator(".squiggly-error").first).to_be_visible()
        whole_hover(editor, "one.h", "one.h", "Also not found: two.h")
        assert hover.inner_text().count("1 more not found") == 1
        leave()

        editor.open("flip.cu")
        expect(editor.line("tile[threadIdx.x * Side]")).to_contain_text("store 32-way conflict")
        editor.lenses.filter(has_text="SASS").click()
        expect(editor.line("flip<32> on sm_90")).to_be_visible()
