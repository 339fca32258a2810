import pytest

import warpgauge
from programs import write
from warpgauge.features.bookmarks import Bookmark
from warpgauge.model import WarpgaugeError


def test_a_kernel_is_found_again_among_its_overloads(tmp_path):
    def report(*heads):
        text = "".join(f"__global__ void {head} {{}}\n" for head in heads)
        return warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90")

    def line_in(*heads):
        after = report(*heads)
        return bookmark.instances(after.kernels, after.path)[0].line

    kernels = report("k(int*)", "k(float*)", "other()").kernels
    bookmark = Bookmark.of(next(each for each in kernels if each.line == 2), kernels)
    assert line_in("k(float*)", "other()", "k(int*)") == 1
    assert line_in("other()", "k(int*)", "k(float*, int)") == 3
    assert line_in("added()", "k(int*)", "renamed(float*)", "other()") == 3
    with pytest.raises(WarpgaugeError, match="no longer has the kernel k"):
        line_in("k(int*)", "other()")
