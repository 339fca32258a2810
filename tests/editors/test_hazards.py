"""A race on the screen: its witness, its hover and its fix."""

import re

from playwright.sync_api import expect

from editors.neovim import neovim
from programs import RACY

WITNESS = r"Thread 0 writes `?tile\[0\]`? while thread 32 may still read it on line 7"


def test_a_race_in_neovim(machine):
    machine.write("r.cu", RACY)
    with neovim(machine, "r.cu") as editor:
        editor.type("5G^")
        editor.wait_for(WITNESS)
        editor.type("K")
        editor.wait_for(r"(?s)Assumed: block 256.*thread 32 reads it here")
        editor.type("wgra")
        editor.type(editor.wait_for(r"(\d+): Insert __syncthreads\(\)")[1] + "\r")
        editor.wait_for(r"(?s)tile\[j\];[^\n]*\n[^\n]*__syncthreads\(\);")
        editor.wait_until_gone("Thread 0 writes")
        editor.type("u5G")
        editor.wait_for(WITNESS)


def test_a_race_in_vscode(vscode, machine):
    machine.write("r.cu", RACY)
    with vscode(machine) as editor:
        editor.open("r.cu")
        expect(editor.page.locator(".squiggly-warning")).to_have_count(1)
        hover = editor.hover("tile[threadIdx.x] =", "tile")
        expect(hover).to_contain_text(re.compile(WITNESS))
        expect(hover).to_contain_text("thread 32 reads it here")
        expect(hover).to_contain_text("Assumed: block 256")
        expect(hover).not_to_contain_text("the fewest possible")
