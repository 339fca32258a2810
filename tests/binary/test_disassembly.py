import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import shuffled
from warpgauge.base.jobs import Job
from warpgauge.binary.disassembly import disassemble, instructions_in
from warpgauge.model import Location, WarpgaugeError

pytestmark = pytest.mark.quick


SASS = shuffled(
    *(
        "\t.section\t.text.k,",
        "\t.type $k$f,@function",
        '\t//## File "/a.cu", line 3 inlined at "/a.cu", line 9',
    ),
    *('\t//## File "/a.cu", line 9', ".L_x_1:", '  /*0010*/ STL [R1], R0 (*"SpillRefill"*);', "  /*0020*/"),
    joint="\n",
)


def test_an_instruction_has_its_chain_of_lines_and_a_callee_starts_afresh():
    listing = """\t.section\t.text.k,"ax",@progbits
\t//## File "/a.cuh", line 3 inlined at "/a.cu", line 9
\t//## File "/a.cu", line 9
.L_x_1:
        /*0010*/      @P0 STL [R1], R0      (*"SpillRefill"*);
        .type           $k$slow,@function
        /*0020*/          LDL R0, [R2] ;
"""
    spill, load = instructions_in(listing)["k"]
    assert (spill.text, spill.is_spill, spill.label) == ("@P0 STL [R1], R0", True, ".L_x_1")
    assert spill.places == (Location("/a.cuh", 3), Location("/a.cu", 9))
    assert (load.offset, load.function, load.places, load.is_spill) == (0x20, "slow", (), False)


@given(SASS)
def test_any_listing(listing):
    found = [each for section in instructions_in(listing).values() for each in section]
    assert sum(each.is_spill for each in found) <= listing.count("SpillRefill")


@given(st.binary(max_size=200))
def test_bytes_that_are_no_cubin(data):
    try:
        assert disassemble(data, ["k"], Job()) == {}
    except WarpgaugeError as error:
        assert "cubin" in str(error)
