"""Padding is offered where it is safe, in the amount that compiles show to be best."""

import pytest

from programs import write
from warpgauge.base.jobs import Job
from warpgauge.checks.registry import fixes_for
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.tune.paddings import best_padding
from warpgauge.model import Snapshot
from warpgauge.source.edits.changes import applied
from warpgauge.source.edits.padding import padding
from warpgauge.views.pages.tuning import option_label

KERNEL = """#define WIDE(x) reinterpret_cast<float4&>(x)
__global__ void k(float* p) {{
    __shared__ __align__(16) float {arrays};
    int x = threadIdx.x, y = threadIdx.y;
    {store};
    __syncthreads();
    p[y * 32 + x] = {load};  // warpgauge: ignore[uninitialized-shared]
}}
void host(float* p) {{ k<<<1, dim3({block})>>>(p); }}
"""
WIDE_STORE = "WIDE(tile[y * 4 + x / 8][x % 8 * 4]) = ((float4*)p)[x]"


def measured(folder, arrays="tile[32][32]", store="tile[y][x] = p[x]", load="tile[x][y]", block="32, 4"):
    text = KERNEL.format(arrays=arrays, store=store, load=load, block=block)
    snapshot, analyzer = Snapshot(str(write(folder, {"k.cu": text})), options={"arch": ["sm_90"]}), Analyzer()
    report = analyzer.analyze(snapshot).report
    [finding] = [each for each in report.diagnostics if each.code == "bank-conflict"]
    [offered] = fixes_for(finding, report, lambda _: text)
    option = best_padding(analyzer, snapshot, offered, Job())
    return option, report, applied(text, option.proposal.edits)


def test_padding_removes_the_conflict_and_tells_its_price(tmp_path):
    option, report, text = measured(tmp_path, arrays="tile[104][32]")
    assert option.objection is None and "tile[104][32 + 1];" in text
    label = option_label(option, report.launches)
    assert label.startswith("no conflict, shared 13") and "100% @128 → 94% @128" in label
    padded = Snapshot(report.path, {report.path: text}, {"arch": ["sm_90"]})
    assert not Analyzer().analyze(padded).report.diagnostics


TWO = {"arrays": "a[32][32], b[32][32]", "store": "a[y][x] = p[x]; b[y][x] = p[x + 32]"}
SMALL = {"block": "16, 16"}


@pytest.mark.parametrize(
    ("change", "title", "declared"),
    [
        # The load falls from 8 wavefronts to 1, and the store rises from 1 to 2.
        (SMALL | {"arrays": "tile[16][16]"}, "tile by 2, for 67% fewer wavefronts", "tile[16][16 + 2]"),
        (SMALL | {"arrays": "tile[16][16 + 1]"}, "tile by 1, for 25% fewer wavefronts", "tile[16][16 + 2]"),
        (TWO | {"load": "a[x][y] * b[x][y]"}, "a by 1 and b by 1", "a[32][32 + 1], b[32][32 + 1]"),
        (TWO | {"load": "a[y][x] * b[x][y]"}, "b by 1", "a[32][32], b[32][32 + 1]"),
        ({"store": WIDE_STORE}, "tile by 4, for 78% fewer wavefronts", "tile[32][32 + 4]"),
        # No simulation can tell that this store would be misaligned.
        (
            {"store": "WIDE(tile[(int)p[x + 128]][y * 4]) = ((float4*)p)[x]"},
            "tile by 4, for 78% fewer wavefronts",
            "tile[32][32 + 4]",
        ),
    ],
)
def test_the_padding_with_the_fewest_wavefronts_overall_is_chosen(tmp_path, change, title, declared):
    option, _, text = measured(tmp_path, **change)
    assert (option.objection, option.proposal.title) == (None, f"Pad the rows of {title}")
    assert f"float {declared};" in text


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ({"arrays": "tile[4][1024]", "load": "tile[y][32 * x]"}, "no padding would save wavefronts"),
        ({"arrays": "tile[384][32]"}, "it does not compile"),
    ],
)
def test_padding_that_does_not_work_is_refused(tmp_path, change, objection):
    assert objection in measured(tmp_path, **change)[0].objection


@pytest.mark.quick
@pytest.mark.parametrize(
    ("declared", "use", "padded"),
    [
        ("float t[N][N]", "t[i][j] = 0", "float t[N][N + 1]"),
        ("float a[4], t[2][N][1 << 5]", "atomicAdd(&t[0][i][j], 1)", "float a[4], t[2][N][(1 << 5) + 1]"),
        ("float t[N][N + 1]", "t[i][j] = 0", "float t[N][N + 2]"),
        ("__half t[N][N]", "t[i][j] = 0", "__half t[N][N + 2]"),
        ("float t[N * N]", "t[i] = 0", None),
        ("float t[N][N]", "t[0][i] = 0", None),
        ("float t[N][N]", "((float*)t)[i] = 0", None),
        ("float t[N][N]", "load(f, &t[i][0], N)", None),
        ("float t[N][N]", "float* p = (float*)&t[i][j]", None),
    ],
)
def test_only_arrays_that_are_fully_indexed_are_padded(declared, use, padded):
    source = "void other() {{ __shared__ int t[8][8]; }}\r\nvoid k() {{ __shared__ {}; // é\r\n{}; }}"
    text = source.format(declared, use)
    found = padding(text, "t", 3, 4)
    assert (found and applied(text, found[:1])) == (padded and source.format(padded, use))
