"""The readers of compiler output and of source take any text without failing or hanging."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpgauge.base.jobs import Job
from warpgauge.binary.disassembly import disassemble, instructions_in
from warpgauge.model import Location, WarpgaugeError
from warpgauge.model.facts import Guard
from warpgauge.ptx.device_calls import device_calls
from warpgauge.ptx.local_memory import LocalMemory
from warpgauge.ptx.module import Module
from warpgauge.source.arrays import indexed_arrays
from warpgauge.source.scopes import functions, is_constant_in
from warpgauge.toolchain.launches.gimple import HostProgram
from warpgauge.toolchain.launches.guards import Guards
from warpgauge.toolchain.launches.host_markers import mark


def shuffled(*pieces, joint=""):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=40).map(joint.join)


CODE = shuffled(
    *(
        "void f(int n)",
        "template <class T>",
        "namespace a",
        "struct S",
        "public:",
        "{",
        "}",
        "(",
        ")",
        ";",
        "<",
        "\n",
    ),
    *(
        "float v[4];",
        "v[n]",
        "v[",
        "const int t = n;",
        "[&]",
        "\n#if 0\n",
        "\n#endif",
        "\n# 7\n",
        "cudaLaunchKernel(",
    ),
    *("(__cudaPushCallConfiguration(1, t)) ? (void)0 : k();", "__cudaPushCallConfiguration("),
    joint=" ",
)
SASS = shuffled(
    *(
        "\t.section\t.text.k,",
        "\t.type $k$f,@function",
        '\t//## File "/a.cu", line 3 inlined at "/a.cu", line 9',
    ),
    *('\t//## File "/a.cu", line 9', ".L_x_1:", '  /*0010*/ STL [R1], R0 (*"SpillRefill"*);', "  /*0020*/"),
    joint="\n",
)
PTX = shuffled(
    *(
        ".local .b8 __local_depot0[64];",
        "add.u64 %rd1, %SPL, 0;",
        "add.u64 %rd1, %rd1, %rd2;",
        "st.local.u32 [%rd1], %r1;",
    ),
    *(
        "ld.param.u32 %r1, [k_param_0+4];",
        "st.param.b64 [param0+0], %rd1;",
        "call.uni k, (param0);",
        "ld.u32 %r1, [;",
    ),
    *(
        "call.uni (retval0), __cudaCDP2GetParameterBufferV2, (param0);",
        "mov.u64 %rd2, __cudart_i2opi_f;",
        "st.param;",
    ),
    *(
        ".loc 1 2 3",
        ".loc 1 0 3",
        ".loc 1 4 5, function_name x, inlined_at 1 2 3",
        "st.u32 [%SP+8], {%r1, %r2};",
    ),
    joint="\n",
)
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


def test_functions_are_found_inside_namespaces_and_classes():
    code = """namespace a { int table[] = {f(1)};
        template <class T = X<(1 > 0)>> struct S : B<T> {
        public: S() : n{1}, m(2) { } void g() const { if (n) { } } };
        struct P h(int) { auto k = [] { }; } }"""
    assert [(each.name, each.in_template) for each in functions(code)] == [
        ("S", True),
        ("g", True),
        ("h", False),
    ]


@pytest.mark.parametrize(
    ("expression", "is_constant"),
    [
        ("2 * kGlobal", True),
        ("block", True),
        ("n", False),
        ("half", False),
        ("changed", False),
        ("member", False),
    ],
)
def test_only_constants_outlast_a_lost_statement(expression, is_constant):
    function = """void f(int n) { const int t = 8; const dim3 block(t, kGlobal); const int half = n / 2;
        int changed = 1; (member.x) = 4; }"""
    assert is_constant_in(function, expression) == is_constant


def test_only_an_array_of_the_function_with_a_variable_index_is_named():
    text = "void f(int* p, int i) {\n __shared__ int s[8]; int a, b[8][2], c[8];\n"
    text += " p[i] = s[i] + b[i][0] + c[2];\n}"
    assert [each.use.of(text) for each in indexed_arrays(text, 3)] == ["b[i][0]"]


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


@given(CODE)
def test_any_source(code):
    assert all(each.declaration <= each.body.start < each.body.end <= len(code) for each in functions(code))
    assert all(each.declaration.end <= each.use.start for each in indexed_arrays(code, 1))
    marked = mark(f'#include "crt/host_runtime.h"\n# 1 "/a.cu"\n{code}', bool, (Location("/a.cu", 1),))
    assert marked.plain.count(b"__warpgauge_chevrons(0, ") <= min(1, len(marked.sites))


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


@given(PTX)
def test_any_ptx(body):
    head = (
        ".extern .func __cudaCDP2GetParameterBufferV2();\n.entry k(.param .b8 k_param_0[64])\n{\n.loc 1 1 0\n"
    )
    module = Module(f'{head}{body}\n}}\n.file 1 "/a.cu"\n')
    assert all(0 < each.size_bytes <= 64 for each in LocalMemory(module, bool).objects(module.functions["k"]))
    assert all(each.on_device for each in device_calls(module, {}, bool))


@given(GIMPLE)
def test_any_dump(dump):
    program = HostProgram(dump, "cudaGetDeviceProperties/1 (x)\n  Type: function\n")
    guards = Guards(program, set(program.functions))
    levels = [
        guards.at(function, block) for function in program.functions.values() for block in function.blocks
    ]
    assert Guard.UNSEEN not in levels  # no function of the user's is called
