from programs import write
from warpgauge.base.cache import code_version


def test_the_code_version_covers_every_folder_but_not_bytecode(tmp_path):
    deep = write(tmp_path, {"toolchain/fast/waiting.c": "1", "model.py": "1"})
    first = code_version(tmp_path)
    write(tmp_path, {"toolchain/__pycache__/plan.pyc": "1"})
    assert code_version(tmp_path) == first
    deep.write_text("12")
    assert code_version(tmp_path) != first
