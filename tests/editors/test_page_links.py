"""A page and its source lead to each other, and the page leaves the kernel's hint on the screen."""

import re

from playwright.sync_api import expect

from editors.linked_sources import HEADER, KERNEL, WIDE_SIGNATURE
from editors.machine import wait_until
from editors.neovim import neovim

WHOLE_HINT = r"\d+\sregs\s·\s100%\s@\d+"
SIGNATURE = re.compile("^__global__")


def test_neovim(machine):
    machine.write("wave.cuh", HEADER)
    machine.write("mix.cu", KERNEL)
    marks_in_red = "vim.cmd('set notermguicolors | highlight WarpgaugeLinked ctermbg=52')"

    def wait_for_mark(wanted, unwanted):
        def is_marked():
            marked = "".join(re.findall(r"\[48;5;52m.*", editor.screen_in_colour()))
            return wanted in marked and unwanted not in marked

        wait_until(is_marked, editor.screen_in_colour)

    with neovim(machine, "mix.cu", columns=180, rows=30, lua=marks_in_red) as editor:
        editor.wait_for(WHOLE_HINT)
        editor.type("5G")
        editor.command("Warpgauge sass")
        editor.wait_for(r"│// mix on sm_90")
        editor.type("/MUFU.SIN\r\r")
        editor.wait_for(r"^wave\.cuh .* line 3 ")
        wait_for_mark("MUFU.SIN", "STG")
        editor.command("buffer mix.cu | 8")
        wait_for_mark("STG", "MUFU.SIN")
        editor.type("6G")
        wait_for_mark("MUFU.SIN", "STG")

        editor.command("call append(0, ['broken', '']) | wincmd p")
        editor.wait_for("│[Ss]tale")
        editor.type("/STG\r\r")
        editor.wait_for(r"^mix\.cu .* line 10 ")
        editor.type("u5G")
        editor.wait_until_gone("[Ss]tale|updating")

        editor.command(f"only | %s/mix(float .out)/{WIDE_SIGNATURE}/")
        editor.wait_for(rf"second_input\) \{{ +{WHOLE_HINT}")
        editor.command("Warpgauge registers")
        editor.wait_for("^The peak is at")
        editor.wait_for(rf"second_input\) \{{ +{WHOLE_HINT}")
        line = editor.wait_for(r"^  line (\d+) in mix")[1]
        editor.type("/^  line \r\r")
        editor.wait_for(rf"^mix\.cu .* line {line}$")


def wait_for_whole_hint(editor):
    line = editor.line(SIGNATURE)
    expect(line).to_contain_text(re.compile(WHOLE_HINT))
    ends_inside = """lines => lines.some(line => line.firstChild.getBoundingClientRect().right
        < line.closest('.monaco-editor')?.getBoundingClientRect().right)"""
    wait_until(lambda: line.evaluate_all(ends_inside), lambda: "the hint is cut off")


def test_vscode(vscode, machine):
    machine.write("wave.cuh", HEADER)
    machine.write("mix.cu", KERNEL)

    def box_of(text):
        """A line has none for a moment whenever the editor draws it anew."""
        return wait_until(editor.line(text).first.bounding_box, lambda: f"{text} is not drawn")

    def click(text):
        """Playwright's own click would scroll a line that is wider than its editor."""
        box = box_of(text)
        editor.page.mouse.click(box["x"] + 2, box["y"] + 5)

    def wait_for_mark(text):
        marks = editor.page.locator(
            '.monaco-editor[data-uri^="warpgauge"] [class*="TextEditorDecorationType"]'
        )

        def is_marked():
            tops = marks.evaluate_all("marks => marks.map(mark => mark.getBoundingClientRect().top)")
            line = editor.line(text).evaluate_all("lines => lines[0]?.getBoundingClientRect().top")
            return line in tops

        wait_until(is_marked, lambda: f"{text} was never marked")

    with vscode(machine) as editor:
        editor.open("mix.cu")
        wait_for_whole_hint(editor)
        editor.lenses.filter(has_text="SASS").click()
        expect(editor.line("Columns:")).to_be_visible()
        assert box_of("Columns:")["x"] > box_of(SIGNATURE)["x"] + 300
        wait_for_whole_hint(editor)
        click(re.compile(r"^\s+float\sfirst"))
        wait_for_mark("MUFU.SIN")
        click("MUFU.SIN")
        expect(editor.line("#pragma")).to_be_visible()

        editor.page.get_by_role("tab", name="mix.cu").click()
        click("#include")
        editor.page.keyboard.insert_text("broken\n\n")
        expect(editor.status).to_contain_text("stale")
        click(re.compile(r"^\s+out\[2\]"))
        wait_for_mark("STG")
        click("#include")
        click("STG")
        cursor_line = editor.page.locator('.monaco-editor[data-uri$="mix.cu"] .active-line-number')
        expect(cursor_line).to_have_text("10")


def test_vscode_opens_a_page_below_a_wide_signature(vscode, machine):
    machine.write("wave.cuh", HEADER)
    machine.write("wide.cu", KERNEL.replace("mix(float *out)", "mix(float *out, const float *first_input)"))
    with vscode(machine) as editor:
        editor.open("wide.cu")
        wait_for_whole_hint(editor)
        editor.lenses.filter(has_text="SASS").click()
        expect(editor.line("Columns:")).to_be_visible()
        wait_for_whole_hint(editor)
