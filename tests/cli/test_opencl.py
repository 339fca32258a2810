"""The commands on OpenCL files."""

import pytest

from programs import write
from python_programs import CASES, EXPECTED

ARCH = "--arch", "sm_90"
SOUND = "kernel void sound(global float4* p) { p[get_global_id(0)] *= 2.0f; }\n"
REVERSE = """
    int i = get_local_id(0);
    tile[i] = p[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    p[i] = tile[255 - i];
"""


@pytest.fixture
def check(run_json, tmp_path):
    def checked(files, *words, **more):
        return run_json("check", write(tmp_path / 'é "odd" $folder', files), *ARCH, *words, **more)

    return checked


def by_name(answer, *keys):
    return {kernel["name"]: tuple(kernel[key] for key in keys) for kernel in answer["kernels"]}


def findings(answer):
    return [(each["code"], each["line"], each["message"]) for each in answer["diagnostics"]]


def test_the_figures_are_close_to_the_drivers_and_marked(run_json):
    kernels = run_json("check", CASES / "filters.cl", *ARCH)["kernels"]
    expected = [each for each in EXPECTED["kernels"] if each["library"] == "OpenCL"]
    for kernel, theirs in zip(kernels, expected, strict=True):
        assert (kernel["name"], kernel["line"]) == (theirs["name"], theirs["line"])
        assert kernel["accuracy"] == "approximate"
        assert abs(kernel["registers"] - theirs["registers"]) <= 8
        assert 0 <= theirs["static_shared_bytes"] - kernel["static_shared_bytes"] <= 8


HEADER = """
#define KERNEL __kernel
#define LOCAL __local
#define TILE(type, name) local type name[256]
#define JOIN(a, b) a##b
typedef __local float local_float;
typedef __local float* local_pointer;
inline float4 twice(LOCAL const float4* from) { return *from * (float4)(2.0f, 2.0f, 2.0f, 2.0f); }
"""
# For each kernel: its further parameters, its declarations, its static bytes, and whether the host adds more.
LOCAL_MEMORY = {
    "plain": ("", "__local float tile[256];", 1024, False),
    "by_macro": ("", "LOCAL float tile[256];", 1024, False),
    "by_function_macro": ("", "TILE(float, tile);", 1024, False),
    "pasted": ("", "JOIN(__, local) float tile[16 * 16];", 1024, False),
    "by_flag": ("", "FAST float tile[256];", 1024, False),
    "by_typedef": ("", "local_float tile[256];", 1024, False),
    "after_the_type": ("", "volatile float\n local tile[256];", 1024, False),
    "with_a_pointer": ("", "LOCAL float all[512], *tile = all + 256;", 2048, False),
    "type_first": ("", "float local all[512], *tile = all + 256;", 2048, False),
    "pointer_first": ("", "LOCAL float *tile, all[512]; tile = all + 256;", 2048, False),
    "cast": (
        "",
        "LOCAL float4 all[64]; LOCAL float* tile = (LOCAL float*)all; *p = twice(all).x; barrier(1);",
        1024,
        False,
    ),
    "argument": (", __local float* tile", "", 0, True),
    "argument_by_macro": (", LOCAL float* const restrict tile", "", 0, True),
    "argument_by_typedef": (", local_pointer tile", "", 0, True),
    "argument_as_array": (", local float tile[256]", "", 0, True),
    "unused_argument": (", local int* spare", "local float tile[256];", 1024, True),
}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_local_memory_is_shared_memory_however_it_is_written(check, saved):
    text = '#include "lib/common.h"\n' + "".join(
        f"KERNEL void {name}(global float* p{parameters}) {{\n    {declarations}{REVERSE}}}\n"
        for name, (parameters, declarations, *_) in LOCAL_MEMORY.items()
    )
    answer = check({"k.cl": saved(text), "lib/common.h": saved(HEADER)}, "--", "-DFAST=__local", "-O3")
    assert by_name(answer, "stack_bytes", "static_shared_bytes", "uses_dynamic_shared") == {
        name: (0, *case[2:]) for name, case in LOCAL_MEMORY.items()
    }
    assert findings(answer) == []


def test_a_local_argument_makes_occupancy_an_upper_bound(run, tmp_path):
    text = f"{SOUND}kernel void reverse(global float* p, local float* tile) {{{REVERSE}}}\n"
    rows = run("check", write(tmp_path, {"k.cl": text}), *ARCH).stdout.splitlines()
    assert ["≤" in row for row in rows if "% @" in row] == [False, True]


PRELUDE = """
#define UNROLLED (2 * 2)
typedef float4 real4;
typedef struct { float odd, xyz; } range;
typedef struct {
    ulong s0, s1; float4 v; uint even : 3; union { struct { uint lo, hi; }; float xy[2]; };
} rng;
const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
__constant int COUNT = 4;
__constant const float4 corners[2] = {(float4)(0.0f), (float4)(1.0f, 2.0f, 3.0f, INFINITY)};
float4 first(constant float4* of) { return *of; }
float atomicAdd(volatile global float* at, float value) { return atomic_xchg(at, value); }
"""
MAPPED = {
    "images": "write_imagef(to, (int2)(i, 0), read_imagef(from, nearest, (float2)(i, "
    "get_image_width(from))));",
    "halves": "vstore_half4_rte(vload_half4(i, (global half*)p) * vload_half(0, (global half*)p), "
    "i, (global half*)p);",
    "lanes": "v.xy = v.zw; v.hi += v.even; v.s3 = v.lo.x; p->wx = v.s01;",
    "members": "range r = {v.x, v.y}; r.odd = r.xyz; v.x = r.odd;",
    "members_named_as_lanes": "global rng* r = (global rng*)p; v.s0 = v.s1 + r->s0; r[1].even = -r->v.hi.lo; "
    "if (r->lo) (*p).lo += (float4)(i).hi * (float)(r[0]).xy[r->hi]; p->xy = first(corners).odd; p->s1++;",
    "gamma": "int4 s; int t; v = lgamma_r(v, &s) + lgamma_r(v.x, &t) + (ilogb(v.y) == FP_ILOGB0);",
    "literals": "v += (real4)(1.0f, v.xy, 2.0f) + first(corners + i);",
    "conversions": "v = convert_float4(convert_uchar4_sat_rte(v)) + as_float4(as_int4(v) >> 1);",
    "constants": "float few[COUNT] = {1, 2}; constant float more[2] = {3, 4}; v.x = few[1] + more[i];",
    "words_of_cpp": "int new = i, class = 2, blockDim = 3; v.x = new + class + blockDim;",
    "volatile_vectors": "local volatile float4 t[8]; t[i] = v; v = t[1]; t[2] = t[3];",
    "xor": "v.x = 1;",
    "norm": "range r = {.odd = v.x}; r = (range){r.odd, v.y}; v.x = r.xyz;",
    "own_functions": "atomicAdd((global float*)p, v.x);",
    "mathematics": "v = smoothstep(0.0f, 1.0f, mix(v, fmax(v, 0.5f), 0.5f)) + "
    "native_divide(step(1.0f, v), sign(v));",
    "more_mathematics": "float4 w; v = fract(v, &w) + pown(w, i) + select(v, w, isnan(v)) + "
    "bitselect(v, w, v);",
    "geometry": "v = cross(normalize(v), p[1]) * distance(v, p[2]) + shuffle(v, (uint4)(i));",
    "integers": "uint4 u = abs(as_int4(v)); v.x = any(abs_diff(rotate(u, u), clz(u)) > mul_hi(u, "
    "u)) + upsample(u.x, u.y);",
    "atomics": "atom_add((global long*)p, 1); atomic_inc((global int*)p); atomic_cmpxchg((global "
    "uint*)p, 0, 1);",
    "copies": "local float4 t[8]; event_t e = async_work_group_copy(t, p, 8, 0); "
    "wait_group_events(1, &e); v = t[i];",
    "unrolling": "\n#pragma unroll UNROLLED\nfor (int k = 0; k < i; k++) v *= p[k];",
}


def test_what_the_mapping_has(check):
    text = PRELUDE + "".join(
        f"__attribute__((vec_type_hint(float4))) kernel void {name}"
        "(global float4* p, read_only image2d_t from, write_only image2d_t to) {\n"
        f"    int i = get_global_id(0); float4 v = p[i];\n    {body}\n    p[i] = v;\n}}\n"
        for name, body in MAPPED.items()
    )
    answer = check({"k.cl": text})
    assert [each for each in findings(answer) if each[0] in ("not-checked", "compile-error")] == []
    assert by_name(answer, "stack_bytes") == dict.fromkeys(MAPPED, (0,))


LOST = "kernel void lost(global float* p) { %s }\n"
# The text between two sound kernels, the line and the words of the warning, and the exit status.
LEFT_OUT = {
    "a pipe": ("kernel void lost(read_only pipe int in) {}\n", 2, "the mapping", 0),
    "a built-in": (LOST % "*p = work_group_reduce_add(*p);", 2, "the mapping", 0),
    "through helpers": (
        "float a(float);\nfloat b(float x) { return a(x); }\nfloat a(float x) { return "
        "sub_group_broadcast(x, 0); }\n" + LOST % "*p = b(*p);",
        4,
        "sub_group_broadcast",
        0,
    ),
    "the host's macro": (LOST % "*p = SIZE;", 2, "add -DSIZE=", 1),
    "the host's type": ("typedef REAL real;\n" + LOST % "real x = *p; *p = x * x;", 2, "add -DREAL=", 1),
    "a parameter's type": ("kernel void lost(global REAL* p) { if (*p) { *p = 1; } }\n", 2, "add -DREAL=", 1),
    "in a header": ('#include "scaled.h"\n' + LOST % "*p = scaled(*p);", 3, "(scaled.h:1). If the host", 1),
    "a slip in the signature": ("kernel void lost global float* p { *p = 1; }\n;\n", 2, "expected", 1),
    "only declared": ("float op(float);\n" + LOST % "*p = op(*p);", 2, "add -Dop=", 1),
    "a slip": (LOST % "*p = 1", 2, 'expected a ";"', 1),
}


@pytest.mark.parametrize(("between", "line", "words", "status"), LEFT_OUT.values(), ids=LEFT_OUT)
def test_a_kernel_that_does_not_compile_costs_no_other(check, between, line, words, status):
    files = {
        "k.cl": SOUND + between + SOUND.replace("kernel void sound", "KERNEL void last"),
        "scaled.h": "float scaled(float x) { return x * SCALE; }\n",
    }
    answer = check(files, status=status)
    assert by_name(answer, "line") == {"sound": (1,), "last": (between.count("\n") + 2,)}
    [(code, at, message)] = findings(answer)
    assert (code, at) == ("not-checked", line)
    assert message.startswith("No figures for lost: ") and words in message
    assert ("-D" in message) == ("host" in words or "-D" in words)


def test_no_name_of_opencl_is_taken_for_the_hosts(check):
    names = """M_PI_H HALF_DIG DBL_RADIX MAX_WORK_DIM ATOMIC_VAR_INIT(0) as_size_t(p) bit_reverse(1) CLK_RGBA
        bitfield_insert(1,1,1,1) dot_acc_sat(1,1,1) create_user_event() read_imageh(p,0)""".split()
    text = "".join(f"kernel void k{n}(global float* p) {{ *p = {name}; }}\n" for n, name in enumerate(names))
    messages = [message for *_, message in findings(check({"k.cl": SOUND + text}))]
    assert ["the mapping" in each for each in messages] == [True] * len(names)


def test_a_bracket_that_is_never_closed_costs_the_file(check):
    [(code, line, message)] = findings(check({"k.cl": SOUND + LOST % "if (*p) {" + SOUND}, status=1))
    assert (code, line, "bracket" in message) == ("not-checked", 2, True)


def test_a_function_that_no_kernel_needs_costs_nothing(check):
    answer = check({"k.cl": "float unused(float x) { return x * SCALE; }\n" + SOUND})
    assert (by_name(answer, "line"), findings(answer)) == ({"sound": (2,)}, [])


def test_a_file_of_helpers_has_no_kernels_and_no_error(check):
    answer = check({"k.cl": "#ifndef T\n#error T is needed\n#endif\nT me() { return get_global_id(0); }\n"})
    assert (answer["kernels"], findings(answer)) == ([], [])


def test_a_file_has_the_kernels_that_it_includes(check):
    answer = check({"k.cl": '#define SIZE 1\n#include "body.cl"\n', "body.cl": LOST % "*p = SIZE;"})
    assert ([each["path"][-7:] for each in answer["kernels"]], findings(answer)) == (["body.cl"], [])


def test_the_advice_gives_figures(check):
    files = {"k.cl": '#include "sizes.h"\n' + LOST % "*p = SIZE + MORE;"}
    [(code, line, message)] = findings(check(files, status=1))
    assert (code, line, "-D" in message, "sizes.h was not found" in message) == (
        "not-checked",
        1,
        False,
        True,
    )
    files["sizes.h"] = "#define MORE 1\n"
    [warning] = check(files, status=1)["diagnostics"]
    assert (warning["line"], warning["column"], "-DSIZE=" in warning["message"]) == (2, 42, True)
    assert check({**files, "warpgauge.toml": 'flags = ["-DSIZE=1"]'})["kernels"]


def test_too_much_local_memory_is_an_error(check):
    answer = check({"k.cl": SOUND + LOST % f"local float tile[20000]; {REVERSE}"}, status=1)
    assert (list(by_name(answer)), [each[:2] for each in findings(answer)]) == (
        ["sound"],
        [("compile-error", 2)],
    )


def test_a_recorded_kernel_that_loses_its_figures_is_not_removed(run, tmp_path):
    path = write(tmp_path, {"k.cl": SOUND + LOST % "*p = 1;"})
    run("baseline", path, "-o", "base.json", *ARCH)
    path.write_text(SOUND + LOST % "*p = work_group_reduce_add(*p);")
    assert "cannot be compared" in run("check", path, "--baseline", "base.json", *ARCH, status=2).stderr


def test_a_folder_checks_an_included_file_through_its_includer(run_json, tmp_path):
    write(tmp_path, {"k.cl": '#define SIZE 1\n#include "body.cl"\n', "body.cl": LOST % "*p = SIZE;"})
    assert len(run_json("check", ".", *ARCH)["kernels"]) == 1


def test_a_sweep_tries_a_macro(run_json, tmp_path):
    path = write(tmp_path, {"k.cl": "#define N 256\n" + LOST % f"local float tile[N]; {REVERSE}"})
    answer = run_json("sweep", path, *ARCH, "--brief", "--try", "N=512,1024")
    assert [each["static_shared_bytes"] for each in answer["variants"]] == [2048, 4096]
