import pytest

from warpgauge.features.bench.language.comment import BenchSpec, bench_comment, parse
from warpgauge.source.signatures import signatures

pytestmark = pytest.mark.quick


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


def test_options_override_the_comment_part_by_part():
    written = parse("bench(n = 1, a = 2) threads(n) shared(8)")
    assert written.overridden_by(parse("bench(n = 5) grid(3)")) == parse(
        "bench(n = 5, a = 2) grid(3) shared(8)"
    )
