import gc
import weakref

import pytest

from warpgauge.base import process
from warpgauge.base.jobs import Cancelled, Job
from warpgauge.toolchain.fast.waiting import WaitingRoom, build_library

pytestmark = pytest.mark.quick


@pytest.fixture
def room():
    room = WaitingRoom()
    yield room
    room.close()


@pytest.fixture(scope="module")
def start():
    library = build_library("gcc", Job())

    def start_preprocessor(waiter):
        (waiter.folder / "k.c").write_text('#include "hook"\n')
        env = {"WARPGAUGE_WAIT_AT_OPEN": "hook"}
        waiter.start(["gcc", "-E", "k.c"], env, library, Job().settings)

    return start_preprocessor


def test_a_killed_compiler_is_forgotten_and_a_living_one_is_kept(room, start):
    with room.borrow("living", start, Job()) as living, room.borrow("killed", start, Job()) as killed:
        pass
    process.end(killed._process)
    while killed._receive():  # until the driver's child has gone too
        pass
    folder, killed = killed.folder, weakref.ref(killed)
    with room.borrow("living", start, Job()) as again:
        assert again is living
    gc.collect()
    assert (killed(), folder.exists()) == (None, False)


def test_a_start_that_was_cancelled_is_made_again(room, start):
    def cancelled(waiter):
        raise Cancelled

    with pytest.raises(Cancelled), room.borrow("key", cancelled, Job()):
        pass
    with room.borrow("key", start, Job()) as waiter:
        assert not waiter.has_ended()
