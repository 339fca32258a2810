import pytest
from hypothesis import given

from strategies import shuffled
from warpgauge.model.facts import LaunchForm
from warpgauge.ptx.device_calls import device_calls
from warpgauge.ptx.local_memory import LocalMemory
from warpgauge.ptx.module import Module

pytestmark = pytest.mark.quick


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


# Pieces alone hardly ever make an array, so some bodies start with one.
ARRAY = """.local .b8 __local_depot0[64];
add.u64 %rd1, %SPL, 0;
ld.param.u64 %rd2, [k_param_0];
add.u64 %rd3, %rd1, %rd2;
st.local.u32 [%rd3], %r1;
"""


@given(PTX | PTX.map(ARRAY.__add__))
def test_any_ptx(body):
    head = (
        ".extern .func __cudaCDP2GetParameterBufferV2();\n.entry k(.param .b8 k_param_0[64])\n{\n.loc 1 1 0\n"
    )
    module = Module(f'{head}{body}\n}}\n.file 1 "/a.cu"\n')
    objects = list(LocalMemory(module, bool).objects(module.functions["k"]))
    assert all(0 < each.size_bytes <= 64 for each in objects)
    assert objects or not body.startswith(ARRAY)
    assert all(each.form == LaunchForm.ON_DEVICE for each in device_calls(module, {}, bool))
