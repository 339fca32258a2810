from command_line import HIDDEN, warpgauge


def test_doctor():
    assert "trial compile" in warpgauge("doctor").stdout
    broken = warpgauge("doctor", "--nvcc", "/nowhere")
    assert (broken.returncode, "fix" in broken.stdout) == (1, True)


def test_doctor_names_the_gpu_as_missing_and_passes(cli):
    done = cli("doctor", "--format", "json", **HIDDEN)
    assert done.returncode == 0
    assert [part["status"] for part in done.json["parts"] if part["name"] == "GPU"] == ["missing"]


def test_a_bare_machine_gets_a_command_for_each_program(cli, tmp_path):
    (tmp_path / "dnf").touch(0o755)
    bare = {"PATH": str(tmp_path), "WARPGAUGE_CACHE_DIR": str(tmp_path / "cache"), **HIDDEN}
    done = cli("doctor", "--format", "json", **bare)
    fixes = {part["name"]: part["fix"] for part in done.json["parts"]}
    assert (done.returncode, fixes["cache"]) == (1, None)
    for name, package in {"host compiler": "gcc-c++", "make": "make", "git": "git"}.items():
        assert fixes[name].removeprefix("sudo ") == f"dnf install {package}"
    assert f"to fix, run  {fixes['host compiler']}\n" in cli("doctor", **bare).stdout
