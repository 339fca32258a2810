from command_line import HIDDEN
from programs import SCALE, write


def test_the_commands_exit_2_with_the_cause(cli, tmp_path):
    file = write(tmp_path, {"k.cu": "// warpgauge: bench(out = float[64], factor = 2) threads(64)\n" + SCALE})
    for words in (["verify", file], ["bench", file, "--kernel", "scale"]):
        done = cli(*words, **HIDDEN)
        assert (done.returncode, done.stdout) == (2, "") and "GPU" in done.stderr
    assert "gpu is off" in cli("verify", file, "--set", 'gpu="off"').stderr
