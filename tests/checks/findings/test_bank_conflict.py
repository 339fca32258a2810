"""Padding is offered where it is safe, and stands only if a compile shows the conflict gone."""

import pytest

from programs import write
from warpgauge.base.jobs import Job
from warpgauge.checks.registry import fixes_for
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.tune.measuring import measured_for_report
from warpgauge.model import Snapshot
from warpgauge.source.edits.changes import applied
from warpgauge.source.edits.padding import padding
from warpgauge.views.pages.tuning import option_label

KERNEL = """#define WIDE(x) reinterpret_cast<float4&>(x)
__global__ void k(float* p) {{
    __shared__ __align__(16) float tile[{rows}][32];
    int x = threadIdx.x, y = threadIdx.y;
    {store};
    __syncthreads();
    p[y * 32 + x] = tile[{row}][y];
}}
void host(float* p) {{ k<<<1, dim3(32, 4)>>>(p); }}
"""


def measured(folder, rows=32, store="tile[y][x] = p[x]", row="x"):
    text = KERNEL.format(rows=rows, store=store, row=row)
    snapshot, analyzer = Snapshot(str(write(folder, {"k.cu": text})), options={"arch": ["sm_90"]}), Analyzer()
    report = analyzer.analyze(snapshot).report
    [finding] = [each for each in report.diagnostics if each.location.line == 7]
    [option] = measured_for_report(
        analyzer, snapshot, report, fixes_for(finding, report, lambda _: text), Job()
    )
    return option, report, applied(text, option.proposal.edits)


def test_padding_removes_the_conflict_and_tells_its_price(tmp_path):
    option, report, text = measured(tmp_path, rows=104)
    assert option.objection is None and "tile[104][32 + 1];" in text
    label = option_label(option, report.launches)
    assert label.startswith("no conflict, shared 13") and "100% @128 → 94% @128" in label
    padded = Snapshot(report.path, {report.path: text}, {"arch": ["sm_90"]})
    assert not Analyzer().analyze(padded).report.diagnostics


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ({"rows": 64, "row": "2 * x"}, "the load on line 7 would take 2×"),
        ({"store": "WIDE(tile[y * 4 + x / 8][x % 8 * 4]) = ((float4*)p)[x]"}, "line 5 would be misaligned"),
        ({"rows": 384}, "it does not compile"),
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
