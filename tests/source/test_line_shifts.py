import pytest

from warpgauge.source.line_shifts import moved_lines

pytestmark = pytest.mark.quick


def test_lines_move_with_their_kernels():
    old = "a\n__global__ void k(int x) {}\nb\n"
    assert moved_lines(old, "new\na\n\n__global__ void k(float y) {\nb\n") == {1: 2, 2: 4, 3: 5, 4: 6}
