"""Pages and untitled buffers on Neovim's screen."""

import re

import pytest

from editors import tuning_sources
from editors.neovim import NEWEST, OLDEST, neovim

ROW = r"^__launch_bounds__\(.*, {}\) +\d+ +[\d,]+ B +\d+% @256"


def test_the_tune_table_fits_a_split_and_follows_the_kernel(machine):
    machine.write("ring.cu", tuning_sources.TILED)
    with neovim(machine, "ring.cu", columns=125) as editor:
        editor.wait_for(" regs")
        editor.type("3GK")
        editor.wait_for(r"(?s)┤.*nvcc \d+")
        editor.type("l")
        editor.wait_until_gone("┤")
        editor.command("split | resize 12")
        editor.type("3GK")
        editor.wait_for(r"(?s)Registers .*describe shows the rest")
        editor.type("l")
        editor.wait_until_gone("shows the rest")
        editor.command("only")
        editor.command("Warpgauge tune")
        editor.wait_for("Attribute")
        editor.command("wincmd H")
        editor.wait_for(ROW.format(4) + " +now *│")

        editor.command("wincmd l")
        editor.type("gra")
        number = editor.wait_for(r"(\d+): Use __launch_bounds__\(.*, 5\)")[1]
        editor.type(f"{number}\r")
        editor.wait_for(ROW.format(5) + " +now *│")
        editor.wait_for(ROW.format(4) + " *│")
        editor.type("u")
        editor.wait_for(ROW.format(4) + " +now *│")

        editor.command("call append(0, ['__global__ void above() {}', ''])")
        editor.command("%s/ ring(/ circle(/")
        editor.wait_for("^circle on sm_90")
        editor.command("%s/= 80;/= ;/")
        editor.wait_for("^Stale: ")
        editor.command("%s/= ;/= 8;/")
        editor.wait_for(r"^__launch_bounds__\(.*, 4\) +\d+ +0 B .* now")
        editor.wait_until_gone("Stale|updating")

        editor.type("/ circle(\r")
        editor.command("Warpgauge sass")
        editor.wait_for("^// circle on sm_90.* spills 0 B")
        editor.command("wincmd l | %s/= 8;/= 80;/")
        editor.wait_for("^// circle on sm_90.* spills [1-9]")
        editor.command("wincmd h | call search('STL')")
        editor.wait_for(r"STL .* // spill *│")
        editor.command("wincmd l")
        editor.command("call search(' circle(') | Warpgauge describe")
        editor.wait_for(r"^nvcc \d+")


@pytest.mark.parametrize("program", [NEWEST, OLDEST], ids=["0.12", "0.11"])
def test_untitled_buffers_get_hints_and_can_be_saved(machine, program):
    def hint(name):
        return rf"{name}\(float \*out\) .*\}} +\d+ regs"

    with neovim(machine, "warpgauge.toml", program=program) as editor:
        editor.wait_for("sm_90")
        for opening, name in (("enew", "first"), ("new", "second"), ("new", "third")):
            editor.command(f"{opening} | set ft=cuda")
            editor.type(f"i{tuning_sources.UNTITLED.format(name)}\x1b")
            editor.wait_for(hint(name))
        editor.wait_for("(?s)" + ".*".join(map(hint, ("third", "second", "first"))))

        editor.command("write")
        editor.wait_for("No file name")
        editor.command("write a\\ é.cu")
        editor.wait_for(r"^a é\.cu +\[sm_90\]")
        editor.command("s/third/renamed/")
        editor.command("write")
        editor.wait_for(hint("renamed"))
        editor.command("wincmd j | saveas b.cu")
        editor.wait_for(r"^b\.cu +\[sm_90\]")

        editor.command("wincmd j | s/= 1/= missing/")
        editor.wait_for("compile-error.*missing")
        editor.wait_for(r"^Untitled-\d+ \[\+\] +\[sm_90 stale\]")
        editor.command("Warpgauge kernels")
        screen = editor.wait_for(r"\| renamed").string
        assert len(re.findall(r"\| second", screen)) == 1 and "| third" not in screen
        assert re.search(r"^Untitled-\d+ *\| +1\| first", screen, re.M)
    assert "renamed" in (machine.project / "a é.cu").read_text()
    assert {path.name for path in machine.project.glob("*.cu")} == {"a é.cu", "b.cu", "ring.cu"}
