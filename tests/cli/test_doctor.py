from command_line import HIDDEN, warpgauge


def test_doctor():
    assert "trial compile" in warpgauge("doctor").stdout
    broken = warpgauge("doctor", "--nvcc", "/nowhere")
    assert (broken.returncode, "fix" in broken.stdout) == (1, True)


def test_doctor_names_the_gpu_as_missing_and_passes(cli):
    done = cli("doctor", "--format", "json", **HIDDEN)
    assert done.returncode == 0
    assert [part["status"] for part in done.json["parts"] if part["name"] == "GPU"] == ["missing"]
