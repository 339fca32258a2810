"""Needs no GPU: from a benchmark comment to the bytes and the launches that it stands for."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from programs import write
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.bench.choice import kernel_at, kernel_named
from warpgauge.features.bench.language.arguments import Arguments, Declared, declared_parameters
from warpgauge.features.bench.language.arithmetic import evaluate
from warpgauge.features.bench.language.comment import BenchSpec, bench_comment, parse
from warpgauge.features.bench.language.starter import starting_comment
from warpgauge.features.bench.plan import BenchPlan
from warpgauge.gpu.arguments import Buffer, ValueType
from warpgauge.gpu.worker.buffers import difference, filled, scalar_bytes
from warpgauge.model import Snapshot, WarpgaugeError
from warpgauge.source.signatures import signatures

KERNELS = """\
#include <cuda_fp16.h>
struct View { char tag; const short* data; double scale; };
using real = double;
enum class Mode { a, b };
__global__ void saxpy(int n, float a, const float* __restrict__ in, float* y) {}
__global__ void image(unsigned width, unsigned height, uchar4* pixels, bool wrap) { pixels[blockIdx.y] = {}; }
__global__ void mixed(View view, real* r, __half h, float** rows, void* raw, Mode mode, float2 corner, int) {}
extern "C" __global__ void plain(const size_t count, /* first */ unsigned char bytes[], long long) {}
__global__ void __launch_bounds__(160) tiled(float* p) { extern __shared__ float t[]; *p = t[1]; }
namespace a { __global__ void twin() {} }
namespace b { __global__ void twin() {} }
template <typename T, int N>
__global__ void typed(T* out) {}
template __global__ void typed<float, 2>(float*);
template __global__ void typed<int, 2>(int*);
template __global__ void typed<int, 4>(int*);
"""
SAXPY = "bench(n = 1000, a = 2.5f, in = float[n] random, y = float[2 * n])"


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    file = write(tmp_path_factory.mktemp("notation"), {"k.cu": KERNELS})
    return Analyzer().analyze(Snapshot(str(file), options={"arch": "sm_90"}), figures_only=True)


def plan_of(analysis, name, notation):
    kernel = kernel_named(analysis, name, spec := parse(notation))
    return BenchPlan.of(analysis.code_for(kernel.arch), kernel, KERNELS, spec)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 << 2 + 1", 8),
        ("2 + 3 * n", 32),
        ("-7 / 2", -3),
        ("-7 % 4", -3),
        ("7 / 2.0f", 3.5),
        ("10 - 2 - 3", 5),
        ("(n + 31) / 32", 1),
        ("0x1e+1'000u", 1030),
        ("1e-3", 0.001),
        ("true", 1),
    ],
)
def test_arithmetic_is_cs(expression, value):
    found = evaluate(expression, {"n": 10}.__getitem__)
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    "expression", ["", "1 +", "(1", "1 2", "1/0", "1 << 999999999999", "1.5 << 1", "010", "1e999"]
)
def test_bad_arithmetic_is_refused(expression):
    with pytest.raises(WarpgaugeError, match="cannot work out"):
        evaluate(expression, {}.__getitem__)


@pytest.mark.parametrize(
    "above",
    [
        "// warpgauge: bench(n = 4) threads(n)\n",
        "// Prose.\n// warpgauge: bench(\n//     n = 4\n// )\n// threads(n)\n// Prose (in brackets).\n",
        "/** Prose.\n * warpgauge: bench(n = 4)\n *   threads(n) */\n",
        "// warpgauge: bench(n = 4) threads(n)\n// warpgauge: ignore[register-spill]\ntemplate <int N>\n",
        "// warpgauge: bench(n = 4) threads(n)\nnamespace a { ",
        "template <int N>\n// warpgauge: bench(n = 4) threads(n)\n",
    ],
)
def test_the_comment_is_found_above_its_own_kernel_only(above):
    text = above + "__global__ void k(int n) {}\n// Another.\n__global__ void other(int n) {}\n"
    own, other = signatures(text)
    assert parse(bench_comment(text, own)) == BenchSpec({"n": "4"}, ("n",))
    assert bench_comment(text, other) is None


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


def test_options_override_the_comment_part_by_part():
    written = parse("bench(n = 1, a = 2) threads(n) shared(8)")
    assert written.overridden_by(parse("bench(n = 5) grid(3)")) == parse(
        "bench(n = 5, a = 2) grid(3) shared(8)"
    )


def test_a_name_or_a_line_chooses_the_instance(analysis):
    assert plan_of(analysis, "typed", "bench(out = int[1]) grid(1)").kernel.name == "typed<int, 2>"
    assert kernel_named(analysis, "typed<int,4>", BenchSpec()).name == "typed<int, 4>"
    assert kernel_named(analysis, "b::twin", BenchSpec()).name == "b::twin"
    assert kernel_at(analysis, 12).name == "typed<float, 2>"
    with pytest.raises(WarpgaugeError, match=r"a::twin.*b::twin"):
        kernel_named(analysis, "twin", BenchSpec())


def test_the_comment_chooses_the_instance(tmp_path):
    text = KERNELS.replace(
        "template <", "// warpgauge: bench(out = int[1]) grid(1) instance(int, 4)\ntemplate <"
    )
    snapshot = Snapshot(str(write(tmp_path, {"k.cu": text})), options={"arch": "sm_90"})
    assert kernel_at(Analyzer().analyze(snapshot, figures_only=True), 14).name == "typed<int, 4>"


def test_every_starting_comment_fits_its_kernel(analysis):
    for kernel in analysis.report.kernels:
        signature = next(each for each in signatures(KERNELS) if each.line == kernel.line)
        _, comment = starting_comment(
            KERNELS, signature, declared_parameters(kernel.signature, signature, KERNELS)
        )
        notation = bench_comment(text := comment + "__global__ void k() {}", signatures(text)[0])
        assert BenchPlan.of(analysis.code_for(), kernel, KERNELS, parse(notation)).shapes(())
        assert ("threads(width, height)" in comment) == (kernel.name == "image")


def test_outputs_differ_by_more_than_rounding():
    floats = Buffer("y", ValueType("float32"), 4, "constant")
    expected = np.array([1, 1e30, 1e-9, np.nan, 1, 1], np.float32)
    assert difference(floats, expected, expected * np.float32(1.00001) + np.float32(1e-7)) is None
    found = expected.copy()
    found[4] = 1.5
    assert difference(floats, expected, found) == "y differs in 1 of 6 values ([4] is 1.5, not 1.0)"
    integers = Buffer("i", ValueType("int64"), 1, "constant")
    assert difference(integers, np.array([2**60]), np.array([2**60 + 1]))


_VOCABULARY = """
    n a p s float int half bool uint2 bfloat16 size_t random iota zeros null true 0 1 3 -1 64 1.5 1e308 0x7f
    ² é ( ) [ ] { } , = + - * / % << >> ' bench( threads( float[ float[3] int(1) random(
"""
_WORDS = st.sampled_from([*_VOCABULARY.split(), "\n"])
_SOUP = st.lists(_WORDS, max_size=8).map(" ".join) | st.text(max_size=12)
_NUMBER = st.recursive(
    st.sampled_from(["n", "a", "0", "1", "3", "-2", "63", "0.5", "1e38", "1e308"]),
    lambda inner: st.builds(
        "({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "%", "<<"]), inner
    ),
    max_leaves=4,
)
_TYPE = st.sampled_from(["float", "double", "half", "bfloat16", "bool", "char", "uint2", "long", "size_t"])
_FILL = (
    st.sampled_from(["", "iota", "random"]) | _NUMBER | st.builds("random({}, {})".format, _NUMBER, _NUMBER)
)
_BUFFER = st.builds("{}[{}] {}".format, _TYPE, st.just("3") | _NUMBER, _FILL)
_FIELD = _BUFFER | st.builds("{}({})".format, _TYPE, _NUMBER)


def _make_values(notation):
    declared = [Declared("n", "int"), Declared("a", "float"), Declared("p", "void*"), Declared("s", "S")]
    slots = [range(4), range(4, 8), range(8, 16), range(16, 24)]
    with suppress(WarpgaugeError):
        for offset, value in Arguments(parse(notation).arguments, declared).placed(slots):
            if not isinstance(value, Buffer):
                assert offset + len(scalar_bytes(value)) <= 24
            elif value.count < 10_000:
                assert filled(value).nbytes == value.count * value.type.scalar_bytes


@given(_SOUP, _SOUP, _SOUP, st.sampled_from(["n", "a", "p", "s"]))
def test_any_text_gives_values_or_a_clear_error(before, value, after, name):
    values = {"n": "3", "a": "1", "p": "null", "s": "{}", name: value}
    notation = f"bench({', '.join(f'{key} = {each}' for key, each in values.items())})"
    _make_values(notation)
    _make_values(before + notation + after)


@pytest.mark.filterwarnings("error")
@given(_NUMBER, _BUFFER, _FIELD)
def test_whatever_passes_the_check_can_be_made(number, buffer, field):
    _make_values(f"bench(n = 3, a = {number}, p = null, s = {{}})")
    _make_values(f"bench(n = 3, a = 2, p = {buffer}, s = {{}})")
    _make_values(f"bench(n = 3, a = 2, p = null, s = {{{field}}})")
