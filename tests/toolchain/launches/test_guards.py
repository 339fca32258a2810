import pytest
from hypothesis import given

from strategies import shuffled
from warpgauge.model.facts import Guard
from warpgauge.toolchain.launches.gimple import HostProgram
from warpgauge.toolchain.launches.guards import Guards

pytestmark = pytest.mark.quick


GIMPLE = shuffled(
    *(f";; Function {name} ({name}, funcdef_no=1)\n{{" for name in "fg"),
    *(f";;   basic block {number}, loop depth 0" for number in (2, 3, 4)),
    *(
        ";;    succ:       3\n;;                2",
        ";;    succ:       EXIT",
        ";;    succ:       9",
        "  goto <bb 2>;",
    ),
    *(
        "  if (major_1 > 8)",
        "  # x_2 = PHI <0(2), 1(7)>",
        "  cudaGetDeviceProperties (&p, 0);",
        "  g (x_2, );",
        "  f ();",
    ),
    *(
        "  launch ();",
        "  flag = 1;",
        "  _3 = cudaFuncSetAttribute (k, 8, 1);",
        "  if (_3 != 0)",
        "  cudaOccupancy ();",
    ),
    joint="\n",
)
# Pieces alone hardly ever make a function with a block, so some dumps start with one.
START = ";; Function main (main, funcdef_no=0)\n{\n;;   basic block 2, loop depth 0\n"


@given(GIMPLE | GIMPLE.map(START.__add__))
def test_any_dump(dump):
    program = HostProgram(dump, "cudaGetDeviceProperties/1 (x)\n  Type: function\n")
    guards = Guards(program, set(program.functions))
    levels = [
        guards.at(function, block) for function in program.functions.values() for block in function.blocks
    ]
    assert levels or not dump.startswith(START)
    assert Guard.UNSEEN not in levels  # no function of the user's is called
