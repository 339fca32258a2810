from programs import TIMED_RING, write


def test_each_option_is_timed_at_its_own_block_size(gpu, cli, tmp_path):
    done = cli(
        "tune", write(tmp_path, {"k.cu": TIMED_RING}), "--kernel", "ring", "--time", "--format", "json"
    )
    assert done.returncode == 0 and len(done.json["options"]) > 1, done.stderr
    for option in done.json["options"]:
        assert option["timing"]["median_us"] > 0 and option["timing"]["block"] == option["block"]
