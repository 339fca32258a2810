"""From a benchmark comment to the bytes and the launches that it stands for."""

import struct

import pytest

from notation import plan_of
from warpgauge.gpu.arguments import Buffer
from warpgauge.gpu.worker.buffers import filled, scalar_bytes
from warpgauge.model import WarpgaugeError

pytestmark = pytest.mark.quick


SAXPY = "bench(n = 1000, a = 2.5f, in = float[n] random, y = float[2 * n])"


def test_values_land_where_the_compiled_kernel_reads_them(analysis):
    plan = plan_of(
        analysis,
        "mixed",
        "bench(view = {char(-3), short[8] iota, double(0.25)}, r = double[2] ones, h = 1.5, rows = null, "
        "raw = uint2[3] random(5, 6), mode = {int(1)}, corner = {}, arg8 = 7) grid(1)",
    )
    found = {
        offset: filled(value).tolist() if isinstance(value, Buffer) else scalar_bytes(value)
        for offset, value in plan.placed
    }
    assert plan.parameter_bytes == 76
    assert found == {
        0: struct.pack("b", -3),
        8: list(range(8)),
        16: struct.pack("d", 0.25),
        24: [1.0, 1.0],
        32: struct.pack("e", 1.5),
        40: bytes(8),
        48: [5] * 6,
        56: struct.pack("i", 1),
        72: struct.pack("i", 7),
    }


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("a = 2.5f, ", "", "no value is given for a"),
        ("a =", "alpha =", "no parameter alpha; there are n, a, in, y"),
        ("a =", "n =", "given twice"),
        ("in = float", "in = double", r"in \(float\*\): it takes a buffer of float, not double"),
        ("in = float", "in = flot", "not flot"),
        ("float[n] random", "3", "a pointer takes a buffer"),
        ("2.5f", "float[1]", "no pointer"),
        ("1000", "2.5", "does not fit in int32"),
        ("1000", "1 << 31", "does not fit in int32"),
        ("1000", "0", "n is 0, not a whole number from 1"),
        ("1000", "n + 1", "depends on itself"),
        ("2 * n", "in", "in is not an argument with a number"),
        ("random", "random(3, 3)", "not a range"),
        ("random", "randm", "randm"),
        ("2.5f", "{int(1), int(2)}", "it has 4 bytes, and these fields make 8"),
        ("threads(n)", "", "either threads"),
        ("threads(n)", "threads(n) grid(4)", "either threads"),
        ("threads(n)", "threads = n", "expected a clause"),
        ("threads(n)", "thread(n)", "is not one of"),
        ("threads(n)", "threads(n", "never closed"),
        ("threads(n)", "threads(n) blocks(0)", "256 or 16x16"),
    ],
)
def test_what_does_not_fit_the_signature_is_refused(analysis, old, new, words):
    with pytest.raises(WarpgaugeError, match=words):
        plan_of(analysis, "saxpy", f"{SAXPY} threads(n)".replace(old, new, 1)).shapes(())


def test_the_grid_covers_the_threads_at_each_size(analysis):
    def launches(clauses):
        shapes = plan_of(analysis, "saxpy", f"{SAXPY} {clauses}").shapes(())
        return [(each.block_dim, each.grid_dim, each.dynamic_shared_bytes, each.failure) for each in shapes]

    assert launches("threads(n) blocks(96, 2048) shared(4 * block)") == [
        ((96, 1, 1), (11, 1, 1), 384, None),
        ((2048, 1, 1), (1, 1, 1), 8192, "cannot launch: warps"),
    ]
    assert [each[:2] for each in launches("threads(n, 20) blocks(128, 16x16)")] == [
        ((32, 4, 1), (32, 5, 1)),
        ((16, 16, 1), (63, 2, 1)),
    ]
    assert {each[1] for each in launches("grid(n)")} == {(1000, 1, 1)}


def test_a_bound_ends_the_sizes_and_comes_first(analysis):
    plan = plan_of(analysis, "tiled", "bench(p = float[1]) threads(1) shared(64)")
    first, *others = (shape.block for shape in plan.shapes(()))
    assert (first, sorted(others)) == (160, [32, 64, 96, 128])
    with pytest.raises(WarpgaugeError, match="dynamic shared memory"):
        plan_of(analysis, "tiled", "bench(p = float[1]) threads(1)").shapes(())
