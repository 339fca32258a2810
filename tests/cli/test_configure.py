from builds_asked import KERNEL, MAKEFILE
from programs import write


def test_figures_are_the_builds_until_it_is_forgotten(run, run_json, tmp_path):
    write(tmp_path, {"k.cu": KERNEL, "Makefile": MAKEFILE})
    said = run("configure", "--", "CELLS=50").stdout.splitlines()
    assert said[:2] == ["Asking Makefile", "Ran: make -f Makefile CELLS=50"]
    report = run_json("check", "k.cu")
    assert report["compilations"][0]["flags_from"] == "warpgauge configure"
    assert [(k["accuracy"], k["registers"] > 50) for k in report["kernels"]] == [("exact", True)]
    assert run_json("configure", "--forget") == {"forgotten": [str(tmp_path / "Makefile")]}
    assert run_json("check", "k.cu")["kernels"][0]["registers"] < 50


def test_one_of_two_builds_is_chosen(run_json, tmp_path):
    write(tmp_path, {"k.cu": KERNEL, "Makefile": MAKEFILE, "CMakeLists.txt": "project(p CUDA)"})
    for words in (["--system", "make"], ["Makefile"]):
        [build] = run_json("configure", *words)["builds"]
        assert (build["system"], build["files"]) == ("make", [str(tmp_path / "k.cu")])


def test_failures_say_why(run, tmp_path):
    assert "no build script" in run("configure", status=2).stderr
    assert "does not exist" in run("configure", "nowhere", status=2).stderr
    write(tmp_path, {"Makefile": "$(error set the CUDA path first)\n"})
    assert "set the CUDA path first" in run("configure", status=2).stdout


def test_a_file_that_another_includes_is_served_by_its_includer(run, tmp_path):
    write(tmp_path, {"k.cu": '#include "part.cu"\n', "part.cu": KERNEL, "Makefile": MAKEFILE})
    assert "1 CUDA file: k.cu" in run("configure", "part.cu").stdout
