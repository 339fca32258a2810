from xml.etree import ElementTree

import pytest

from warpgauge.occupancy.architectures import architecture
from warpgauge.occupancy.calculator import Footprint
from warpgauge.views.editor.chart import svg_chart

pytestmark = pytest.mark.quick


def test_the_chart_marks_sizes_that_cannot_launch():
    image = ElementTree.fromstring(svg_chart(Footprint(architecture("sm_90"), 82).by_block_size(), 128))
    assert (len(image.findall("{*}rect")), [each.text for each in image].count("×")) == (20, 12)
