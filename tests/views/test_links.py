from warpgauge.model import Location
from warpgauge.views.pages.links import Line, Link, linked, over_whole_statements


def test_every_line_of_a_statement_leads_to_its_code():
    source = "int a = 1;\nsum +=  // one term\n    left *\n    right;\nif (a)\n    a = 2;\n"
    page = linked(["heading", Line("FMUL", Location("k.cu", 3)), Line("MOV", Location("k.cu", 6))])
    assert over_whole_statements(page, {"k.cu": source}).links == {
        ("k.cu", 2): Link(related=[[1, 1]]),
        ("k.cu", 3): Link(own=[[1, 1]]),
        ("k.cu", 4): Link(related=[[1, 1]]),
        ("k.cu", 6): Link(own=[[2, 2]]),
    }
