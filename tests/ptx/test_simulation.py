import pytest
from hypothesis import given

from strategies import shuffled
from warpgauge.ptx.module import Module
from warpgauge.ptx.simulation.addresses import DYNAMIC_SHARED, Space, global_base
from warpgauge.ptx.simulation.arithmetic import computation
from warpgauge.ptx.simulation.block import simulate
from warpgauge.ptx.simulation.interface import Scenario
from warpgauge.ptx.simulation.observer import Observer
from warpgauge.ptx.simulation.program import Program
from warpgauge.ptx.simulation.values import in_lanes, value_of

pytestmark = pytest.mark.quick

MODULE = """.extern .shared .align 16 .b8 t[];
{functions}
.visible .entry k(.param .u64 k_param_0, .param .u32 k_param_1)
{{
.reg .b32 %r<9>; .reg .b64 %rd<9>;
mov.u32 %lane, %tid.x; mov.u32 %t, t; ld.param.u32 %n, [k_param_1];
{body}
ret;
}}
"""
TOUCH = "add.s32 %a, %t, %r1; st.shared.u8 [%a], 0;"


class Accesses(Observer, list):
    access = list.append


def run(body, functions="", check=lambda: None, **scenario):
    program, seen = Program(Module(MODULE.format(body=body, functions=functions))), Accesses()
    return simulate(program, "k", Scenario(**{"block": (4, 1, 1), **scenario}), seen, check), seen


def touched(body, **keywords):
    """For each access, whether it is certain, and each lane's offset."""
    is_finished, seen = run(body, **keywords)
    assert is_finished
    return [
        (
            each.is_certain,
            {n: a and a - DYNAMIC_SHARED for n, a in zip(each.lanes, each.addresses, strict=True)},
        )
        for each in seen
    ]


@pytest.mark.parametrize(
    ("opcode", "operands", "result"),
    [
        ("add.s32", (-1, 2), 1),
        ("sub.s32", (1, 2), -1),
        ("mul24.lo.s32", (-3, 2**24 + 5), -15),
        ("lop3.b32", (0xF0, 0xCC, 0xAA, 0x6A), 0x6A),
        ("prmt.b32", (0x33221180, 0x77665544, 0x8741), 0xFF774411),
        ("brev.b32", (6,), 0x60000000),
        ("bfind.u32", (40,), 5),
        ("mul.hi.s32", (-7, 1431655766), -3),
        ("mul.hi.u32", (-1, 16), 15),
        ("mad.lo.s32", (-3, 4, 20), 8),
        ("div.s32", (-7, 2), -3),
        ("rem.s32", (-7, 2), -1),
        ("div.u32", (7, 0), None),
        ("shr.s32", (-8, 40), -1),
        ("shr.u32", (-8, 29), 7),
        ("shl.b32", (1, 32), 0),
        ("min.s32", (-1, 1), -1),
        ("min.u32", (-1, 1), 1),
        ("bfe.s32", (0xF0, 4, 4), -1),
        ("bfi.b32", (0xA, 0xFFF, 4, 4), 0xFAF),
        ("cvt.s32.s8", (0x180,), -128),
        ("setp.lt.s32", (-1, 0), 1),
        ("setp.lt.u32", (-1, 0), 0),
        ("and.pred", (None, 0), 0),
        ("or.pred", (None, 0), None),
        ("selp.b32", (5, 5, None), 5),
        ("selp.b32", (5, 6, None), None),
    ],
)
def test_arithmetic_is_the_same_for_one_number_and_for_lanes(opcode, operands, result):
    compute, _ = computation(opcode, 32)
    first, *others, expected = (each and each % 2**32 for each in (*operands, result))
    assert compute([first, *others]) == expected
    for neighbour in (3, 2**32 - 5, None):
        assert in_lanes(compute([value_of([first, neighbour]), *others]), [0]) == [expected]


@pytest.mark.parametrize("opcode", ["add.f32", "add.sat.s32", "add.cc.u32", "setp.lt.and.s32", "min.s16x2"])
def test_what_is_not_modelled_is_unknown(opcode):
    assert computation(opcode, 32) is None


def test_lanes_that_leave_a_loop_apart_meet_again_with_their_own_values():
    body = "mov.u32 %r1, 0; L: add.s32 %r1, %r1, 2; setp.le.u32 %p, %r1, %lane; @%p bra L;"
    assert touched(body + TOUCH) == [(True, {0: 2, 1: 2, 2: 4, 3: 4})]


def test_an_unknown_branch_costs_only_what_it_writes():
    body = f"mov.u32 %r1, 1; setp.eq.s32 %p, %n, 0; @%p bra L; {TOUCH} mov.u32 %r1, 2; L: {TOUCH}"
    assert touched(f"{body} mov.u32 %r1, %lane; {TOUCH}", block=(2, 1, 1)) == [
        (False, {0: 1, 1: 1}),
        (True, {0: None, 1: None}),
        (True, {0: 0, 1: 1}),
    ]


def test_a_given_parameter_decides_a_loop():
    body = f"mov.u32 %r1, 0; L: {TOUCH} add.s32 %r1, %r1, 1; setp.lt.s32 %p, %r1, %n; @%p bra L;"
    assert touched(body, block=(1, 1, 1)) == [(True, {0: 0}), (False, {0: 1})]
    assert touched(body, block=(1, 1, 1), parameter=lambda *_: 3) == [(True, {0: n}) for n in range(3)]


@pytest.mark.parametrize(("end", "is_certain"), [("ret", False), ("exit", False), ("trap", True)])
def test_what_follows_an_unknown_end(end, is_certain):
    body = f"mov.u32 %r1, 0; setp.eq.s32 %p, %n, 0; @%p {end}; {TOUCH}"
    assert touched(body, block=(1, 1, 1)) == [(is_certain, {0: 0})]


def test_a_callee_may_end_the_thread():
    functions = ".func f(.param .b32 f_param_0)\n{\nld.param.u32 %r1, [f_param_0];\n"
    functions += "setp.ne.s32 %p, %r1, 0; @%p exit; ret;\n}"
    call = "{{ st.param.b32 [param0+0], {}; call.uni f, (param0); }} mov.u32 %r1, 0;" + TOUCH
    assert touched(call.format("%lane"), functions=functions) == [(True, {0: 0})]
    assert [certain for certain, _ in touched(call.format("%n"), functions=functions)] == [False]


def test_inline_assembly_repeats_its_labels():
    skip = "{ .reg .pred p; setp.eq.u32 p, %lane, N; @p bra DONE; add.s32 %r1, %r1, 1; DONE: }"
    body = f"mov.u32 %r1, 0; {skip.replace('N;', '0;')} {skip.replace('N;', '1;')} {TOUCH}"
    assert touched(body) == [(True, {0: 1, 1: 1, 2: 2, 3: 2})]


def test_a_table_of_branches():
    body = "mov.u32 %r1, 7; and.b32 %r2, %lane, 1; T: .branchtargets A, B; brx.idx %r2, T;"
    assert touched(f"{body} A: mov.u32 %r1, 9; B: {TOUCH}") == [(True, {0: 9, 1: 7, 2: 9, 3: 7})]


def test_a_generic_address_tells_its_space_in_each_lane():
    body = """ld.param.u64 %rd1, [k_param_0]; cvt.u64.u32 %rd2, %t; cvta.shared.u64 %rd2, %rd2;
        setp.lt.u32 %p, %lane, %ctaid.x; selp.b64 %rd3, %rd1, %rd2, %p; ld.v2.f32 {%f1, %f2}, [%rd3+8];"""
    _, (first, second) = run(body, block_index=(3, 0, 0), parameter=lambda index, *_: global_base(index))
    assert (first.space, first.addresses, first.step.width) == (Space.GLOBAL, [global_base(0) + 8] * 3, 8)
    assert (second.space, second.lanes, second.addresses[0] - DYNAMIC_SHARED) == (Space.SHARED, (3,), 8)


def test_an_endless_loop_is_bounded_and_can_be_cancelled():
    def cancel():
        raise TimeoutError

    assert run("L: bra L;", most_work=10_000) == (False, [])
    with pytest.raises(TimeoutError):
        run("L: bra L;", check=cancel)


@given(
    shuffled(
        *("A:", "B:", "bra A;", "@%p bra B;", "@!%q bra A;", "{", "}", "@%p ret;", "@%q trap;", "bra;"),
        *("setp.lt.u32 %p, %lane, 2;", "setp.eq.u32 %q, %n, %r1;", "add.s32 %r1, %r1, %lane;", TOUCH),
        *("call k;", "call;", "st.local.u32 [8], %r1;", "ld.local.u32 %r1, [8];", "ld.u32 %r1, [;", "st [];"),
        joint="\n",
    )
)
def test_any_code_ends_and_reports_only_real_lanes(body):
    _, seen = run(body, most_work=20_000)
    assert all(each.lanes and set(each.lanes) <= {0, 1, 2, 3} for each in seen)


def test_turns_are_not_skipped_where_an_index_starts_again():
    body = f"""mov.u32 %r1, 0; mov.u32 %r2, 0;
    AGAIN: setp.eq.u32 %p, %r1, 48; selp.b32 %r3, 0, %r1, %p; add.s32 %r1, %r3, 1; {TOUCH}
    add.s32 %r2, %r2, 1; setp.lt.u32 %q, %r2, 1000; @%q bra AGAIN;"""
    assert max(offsets[0] for _, offsets in touched(body, loop_samples=4)) == 48


def test_a_shuffle_from_before_masks_is_no_sync():
    body = f"shfl.down.b32 %r2, %lane, 1, 31; mov.u32 %r1, 0; {TOUCH}"
    program = Program(Module(MODULE.format(body=body, functions="")), is_thorough=True)
    assert [step.kind.name for step in program.routine("k").blocks[0].steps].count("SYNC") == 0
