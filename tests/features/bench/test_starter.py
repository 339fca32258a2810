import pytest

from notation import KERNELS
from warpgauge.features.bench.language.arguments import declared_parameters
from warpgauge.features.bench.language.comment import bench_comment, parse
from warpgauge.features.bench.language.starter import starting_comment
from warpgauge.features.bench.plan import BenchPlan
from warpgauge.source.signatures import signatures

pytestmark = pytest.mark.quick


def test_every_starting_comment_fits_its_kernel(analysis):
    for kernel in analysis.report.kernels:
        signature = next(each for each in signatures(KERNELS) if each.line == kernel.line)
        _, comment = starting_comment(
            KERNELS, signature, declared_parameters(kernel.signature, signature, KERNELS)
        )
        notation = bench_comment(text := comment + "__global__ void k() {}", signatures(text)[0])
        assert BenchPlan.of(analysis.code_for(), kernel, KERNELS, parse(notation)).shapes(())
        assert ("threads(width, height)" in comment) == (kernel.name == "image")
