from programs import TIMED_RING, write


def test_without_a_gpu_no_time_is_made_up(cli, tmp_path):
    done = cli(
        "tune", write(tmp_path, {"k.cu": TIMED_RING}), "--kernel", "ring", "--time", "--set", 'gpu="off"'
    )
    assert (done.returncode, done.stdout) == (2, "") and "gpu" in done.stderr.lower()
