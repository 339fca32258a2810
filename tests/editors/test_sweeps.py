"""A sweep from its comment to an applied row and an edit, on each editor's screen."""

import re

from playwright.sync_api import expect

from editors.machine import CHECKOUT
from editors.neovim import neovim

TILES = (CHECKOUT / "examples/tiles.cuh").read_text()
# Variants that differ only in Spare have the same figures.
WITH_TWINS = TILES.replace("16})", "16}, Spare = {0, 1})").replace("Each = 8>", "Each = 8, int Spare = 0>")


def test_neovim(machine):
    machine.write("tiles.cuh", TILES)
    with neovim(machine, "tiles.cuh", columns=140) as editor:
        editor.wait_for(r"regs .*@64 · defaults")
        editor.type("9G")
        editor.command("Warpgauge sweep")
        editor.wait_for(r"6 variants; where left out 3\. [\d.]+ s\.")
        editor.wait_for(r"^▶★? +64 +8 .*% math of \d+")
        editor.command("wincmd L")
        editor.wait_for(r"│ +Tile +Each +Regs .* Math$")
        editor.type("/128  *8 \r\r")
        editor.wait_for(r"template <int Tile = 128, int Each = 8>")
        assert "Stale" not in editor.wait_for(r"│▶★? +128 +8 .*%$").string
        editor.command("wincmd K | wincmd j")
        editor.wait_for(r"regs .*@256 · defaults")
        editor.command("%s/Depth = 8/Depth = 16/")
        editor.wait_for("^Stale: the code has changed")
        editor.type("u")
        editor.wait_until_gone("Stale|updating")


def test_vscode(vscode, machine):
    machine.write("tiles.cuh", WITH_TWINS)
    with vscode(machine) as editor:
        editor.open("tiles.cuh")
        expect(editor.line("multiply(int")).to_contain_text("defaults")
        editor.run("View: New Editor Group to the Right")
        editor.lenses.get_by_text("Sweep", exact=True).click()
        page = editor.web_page
        expect(page.locator("main")).to_contain_text(
            re.compile(r"12 variants; where left out 6\. [\d.]+ s\.")
        )
        assert page.locator("html").evaluate("page => page.scrollWidth <= page.clientWidth")
        points = page.locator("[data-rows]")
        numbers = " ".join(points.evaluate_all("points => points.map(point => point.dataset.rows)")).split()
        assert sorted(map(int, numbers)) == list(range(1, 13))
        assert page.locator("svg .label").count() == points.count() <= 6
        current = page.locator('[aria-current="true"]')
        expect(current).to_contain_text(re.compile(r"▶★?\d+6480"))

        page.locator("th", has_text="Regs").click()
        page.locator("th", has_text="Regs").click()
        expect(page.locator("tbody tr").first).to_contain_text("16")
        page.locator("#row9").get_by_text("Apply").click()
        expect(editor.line("template <int")).to_contain_text("Tile = 128, int Each = 8")
        expect(current).to_have_id("row9")
        expect(page.locator("header")).to_be_empty()

        editor.page.get_by_role("tab", name="tiles.cuh").click()
        editor.page.keyboard.press("Control+g")
        editor.page.keyboard.type("13\n")
        editor.page.keyboard.insert_text("c++;")
        expect(page.locator("header")).to_contain_text("Stale: the code has changed")
        editor.page.keyboard.press("Control+z")
        expect(page.locator("header")).to_be_empty()
