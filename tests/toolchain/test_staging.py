import pytest

from programs import write
from projects import SIZED, analyze

pytestmark = pytest.mark.quick


def test_unsaved_text_finds_the_header_beside_it(tmp_path):
    files = {"src/k.cu": "", "src/size.h": "#define CELLS 72", "inc/size.h": "#define CELLS 8"}
    report = analyze(write(tmp_path, files), text='#include "size.h"\n' + SIZED, flags=[f"-I{tmp_path}/inc"])
    assert report.kernels[0].registers == 80
