import time

import pytest

from programs import write
from warpgauge.base.inputs import still_hold, used_since

pytestmark = pytest.mark.quick


def relink(root):
    (root / "link").unlink()
    (root / "link").symlink_to("two")


def swap(root):
    (root / "one").rename(root / "old")
    (root / "two").rename(root / "one")


CHANGES = {
    "edited": lambda root: write(root, {"one/p.h": "2"}),
    "deleted": lambda root: (root / "one/p.h").unlink(),
    "link moved": relink,
    "folder replaced": swap,
    "shadowed": lambda root: write(root, {"first/p.h": "2"}),
    "shadowed below": lambda root: write(root, {"first/sub/q.h": "2"}),
}


@pytest.fixture
def record(tmp_path):
    write(tmp_path, {"one/p.h": "1", "two/p.h": "1", "first/sub/other.h": ""})
    (tmp_path / "link").symlink_to("one")
    time.sleep(0.02)  # file times lag the clock by up to a tick
    started = time.time_ns()
    time.sleep(0.02)
    return lambda: used_since(started, [f"{tmp_path}/link/p.h"], {f"{tmp_path}/first": ["p.h", "sub/q.h"]})


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("when", ["during", "after"])
def test_a_change_outdates_the_record(tmp_path, record, change, when):
    inputs = record()
    assert still_hold(inputs)
    CHANGES[change](tmp_path)
    assert not still_hold(record() if when == "during" else inputs)


def test_other_files_do_not(tmp_path, record):
    inputs = record()
    write(tmp_path, {"first/k.o": "", "one/.p.h.swp": ""})
    assert still_hold(inputs) and still_hold(record())


def test_a_file_that_only_a_line_marker_names_is_no_change(tmp_path, record):
    assert still_hold(used_since(time.time_ns(), [f"{tmp_path}/never/here.h"], {}))
