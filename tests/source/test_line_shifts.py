import pytest

from warpgauge.model import Location
from warpgauge.source.line_shifts import moved_lines, moved_place

pytestmark = pytest.mark.quick


def test_lines_move_with_their_kernels():
    old = "a\n__global__ void k(int x) {}\nb\n"
    assert moved_lines(old, "new\na\n\n__global__ void k(float y) {\nb\n") == {1: 2, 2: 4, 3: 5, 4: 6}


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("\na\n  k<<<1, 2>>>(p);\nb", (3, 3, 14)),
        ("a\nif (p) k<<<1, 2>>>(q);\nb", (2, 8, 19)),
        ("a\nif (p)\n k<<<1, 2>>>(p);\nb", (3, 2, 13)),
        ("a\n  k<<<1, 22>>>(p);\nb", None),
        ("a\n  kk<<<1, 2>>>(p);\nb", None),
        ("a\nb", None),
    ],
)
def test_a_place_follows_its_words(new, expected):
    moved = moved_place(Location("k.cu", 2, 3, 14), "a\n  k<<<1, 2>>>(p);\nb", new)
    assert moved == (expected and Location("k.cu", *expected))
