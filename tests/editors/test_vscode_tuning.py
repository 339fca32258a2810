"""Pages, hovers and untitled buffers on VS Code's screen, in a window 1,500 pixels wide."""

import re

from playwright.sync_api import expect

from editors import tuning_sources


def row(editor, blocks, end):
    """A row that wrapped would be two lines, and match neither."""
    return editor.line(
        re.compile(rf"^__launch_bounds__\(.*,\s{blocks}\)\s+\d+\s+[\d,]+\sB\s+\d+%\s@256{end}$")
    )


def whole_hover(editor, line, word, text):
    hover = editor.hover(line, word)
    expect(hover).to_contain_text(text)
    for image in hover.locator("img").all():
        image.evaluate("image => image.decode()")
    hidden = "box => [box.scrollHeight - box.clientHeight, box.scrollWidth - box.clientWidth]"
    assert max(hover.evaluate(hidden)) <= 1, hover.inner_text()
    return hover


def test_hovers_and_the_tune_table_fit_and_untitled_buffers_get_hints(vscode, machine):
    machine.write("tiled.cu", tuning_sources.TILED)
    machine.write("wheel é#1.cu", tuning_sources.TEMPLATE)
    with vscode(machine) as editor:
        editor.open("ring.cu")
        expect(editor.line("ring(float")).to_contain_text("regs")
        expect(whole_hover(editor, "ring(float", "ring", "nvcc 1")).not_to_contain_text("Show all")

        editor.page.keyboard.press("Escape")
        editor.page.locator(".explorer-folders-view").get_by_role("treeitem", name="wheel").click()
        expect(editor.line("wheel<4><<<")).to_contain_text("/SM")
        whole_hover(editor, "wheel<4><<<", "wheel", "Grid")
        editor.page.keyboard.press("Escape")
        whole_hover(editor, "wheel(float", "wheel", "12 instances").get_by_text("Show all").click()
        expect(editor.line(re.compile(r"^wheel<4>\s.*@128$"))).to_be_visible()
        # A hover that was clicked has the focus, and would take it from the palette as it closes.
        editor.page.mouse.move(0, 0)
        editor.put_cursor_on("wheel(float")

        editor.run("View: Close All Editors")
        editor.open("tiled.cu")
        expect(editor.line("ring(float")).to_contain_text("spill")
        expect(editor.page.locator(".squiggly-warning").first).to_be_visible()
        whole_hover(editor, "4) ring(float", "ring", "stored")
        editor.page.keyboard.press("Escape")

        editor.run("warpgauge: Tune")
        expect(row(editor, 4, r"\s+now")).to_be_visible()
        editor.page.keyboard.press("Control+.")
        action = editor.page.locator(".action-widget .monaco-list-row.action", has_text="4, 5)")
        action.hover(force=True)
        action.click()
        expect(row(editor, 5, r"\s+now")).to_be_visible()
        expect(row(editor, 4, "")).to_be_visible()
        editor.page.keyboard.press("Control+z")
        expect(row(editor, 4, r"\s+now")).to_be_visible()

        for name in ("first", "second"):
            editor.run("File: New Untitled Text File")
            editor.run("Change Language Mode")
            editor.choose("CUDA C++")
            editor.page.keyboard.insert_text(tuning_sources.UNTITLED.format(name))
            expect(editor.line(f"{name}(float")).to_contain_text("regs")
            expect(editor.status).to_have_text("sm_90")


def test_a_page_says_when_its_file_was_renamed(vscode, machine):
    machine.write("small.cu", tuning_sources.UNTITLED.format("small"))
    with vscode(machine) as editor:
        editor.open("small.cu")
        editor.lenses.filter(has_text="SASS").click()
        expect(editor.line("Columns:")).to_be_visible()
        editor.page.locator(".explorer-folders-view").get_by_role("treeitem", name="small.cu").click()
        editor.page.keyboard.press("F2")
        name = editor.page.locator(".explorer-folders-view input")
        name.fill("other.cu")
        name.press("Enter")
        expect(editor.line(re.compile(r"^Stale:.*renamed"))).to_be_visible()
