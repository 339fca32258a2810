import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpgauge.source.launches import launch_sites, may_launch, site_at, sites_on
from warpgauge.source.text import Lines

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("statement", "parts"),
    [
        ("k<<<1, 2>>>(p);", ("k", "1", "2", None)),
        ("k << <g, b, 4 * n, s>> > (p);", ("k", "g", "b", "4 * n")),
        (
            "if (n) a::b<float, (3 > 2)><<<dim3(1, 2), 1 << 5>>>(p);",
            ("a::b<float, (3 > 2)>", "dim3(1, 2)", "1 << 5", None),
        ),
        ("else ::k<<<n >> 1, size<T, 4>()>>>();", ("::k", "n >> 1", "size<T, 4>()", None)),
        ("if (n) (*pointer)<<<1, n < 4 ? 32 : 64>>>(p);", ("(*pointer)", "1", "n < 4 ? 32 : 64", None)),
        ("table[i].kernel<<<1, kSize<T>>>>(p);", ("table[i].kernel", "1", "kSize<T>", None)),
        ("pick<T>()<<<1, /* , */ 2>>>(p);", ("pick<T>()", "1", "2", None)),
        ("cudaLaunchKernel((void*)k<A, B>, g, b, args, 16, 0);", ("(void*)k<A, B>", "g", "b", "16")),
        ("CHECK(cudaLaunchCooperativeKernel(k, g, b, args));", ("k", "g", "b", None)),
        ("cudaLaunchKernelEx(&config, k, p);", ("k", None, None, None)),
    ],
)
def test_each_argument_is_found(statement, parts):
    text = f"void f() {{\n    {statement}\n}}\n"
    (site,) = launch_sites(text)
    spans = site.kernel, site.grid, site.block, site.shared_bytes
    assert tuple(span and span.of(text) for span in spans) == parts
    assert site_at(text, Lines(text).location("f.cu", site.span)) == site


def test_comments_strings_and_operators_are_no_launches():
    text = '// k<<<1, 2>>>();\nauto s = "k<<<1, 2>>>()";\nfriend S operator<< <>(S, A<B<C<int>>>(x));\n'
    assert launch_sites(text) == ()
    assert not may_launch("// k<<<1, 2>>>();")
    assert may_launch("#define GO(k) k<<<1, 2>>>()")


def test_a_launch_takes_in_all_its_lines():
    text = "void f() {\n  k\n    <<<1, 2>>>(\n    p);\n}\n"
    assert [len(sites_on(text, line)) for line in range(1, 6)] == [0, 1, 1, 1, 0]


WORDS = [
    "<<<",
    ">>>",
    "k",
    "::",
    "<",
    ">",
    "(",
    ")",
    "[",
    "]",
    "{",
    ",",
    ";",
    " ",
    "\n",
    "->",
    "cudaLaunchKernel",
]


@given(st.lists(st.sampled_from([*WORDS, "k<<<1,2>>>("]), max_size=30).map("".join))
def test_spans_of_any_text_lie_in_order(text):
    for site in launch_sites(text):
        assert (
            0
            <= site.span.start
            <= site.kernel.start
            < site.kernel.end
            <= site.span.end
            <= site.end
            <= len(text)
        )
