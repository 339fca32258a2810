import pytest

import warpgauge
from programs import SCALE, TOO_WIDE, ring, write
from reports import SPILLS, summary
from warpgauge.toolchain import host_calls, host_code


@pytest.fixture
def host_passes(monkeypatch):
    passes, real = [], host_code.host_codes
    monkeypatch.setattr(host_code, "host_codes", lambda *given: passes.append(given) or real(*given))
    return passes


def test_the_host_pass_runs_again_only_when_host_code_changes(tmp_path, host_passes):
    text = '#include "size.h"\n' + SCALE + "void run(float* p) { scale<<<1, SIZE>>>(p, 2); }\n"
    path = write(tmp_path, {"k.cu": text, "size.h": "#define SIZE 64\n"})

    def launches(text):
        return [
            (each.location.line, each.block) for each in warpgauge.analyze(path, "sm_90", text=text).launches
        ]

    assert launches(text) == [(5, 64)]
    assert launches("// a comment\n\n" + text) == [(7, 64)]
    assert launches(text.replace("factor;\n", "factor;\n    out[0] = 0;\n")) == [(6, 64)]
    assert len(host_passes) == 1
    assert launches(text.replace("SIZE", "2 * SIZE")) == [(5, 128)]
    assert launches(text) == [(5, 64)]
    assert len(host_passes) == 2
    write(tmp_path, {"size.h": "#define SIZE 96\n"})
    assert launches(text) == [(5, 96)]


@pytest.mark.parametrize(("between", "passes"), [("\n", 1), (" ", 3)])
def test_a_register_cap_needs_no_host_pass_unless_it_moves_a_launch(tmp_path, host_passes, between, passes):
    for cap in ("", "__launch_bounds__(32, 4) ", "__maxnreg__(40) "):
        text = f"__global__ void {cap}k(int* p) {{ *p = 1; }}{between}void run() {{ k<<<1, 64>>>(0); }}\n"
        [launch] = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90").launches
        assert launch.location.column == text.splitlines()[-1].index("k<<<") + 1
        assert bool(launch.failure) == ("bounds" in cap)
    assert len(host_passes) == passes


def test_the_host_pass_runs_once_for_all_architectures_and_never_without_a_launch(tmp_path, host_passes):
    warpgauge.analyze(write(tmp_path, {"none.cu": SCALE + "// scale<<<1, 1>>>\n"}), "sm_90")
    assert not host_passes
    report = warpgauge.analyze(write(tmp_path, {"k.cu": TOO_WIDE}), ["sm_80", "sm_90"], cache_mb=0)
    assert (len(report.launches), len(host_passes)) == (2, 1)


@pytest.mark.quick
def test_a_failed_host_pass_leaves_the_figures_and_says_why(tmp_path, monkeypatch, host_passes):
    monkeypatch.setattr(host_calls, "_FLAGS", ("-fno-such-flag",))
    text = ring(attribute="__maxnreg__(24)") + "void run(float* p) { ring<<<1, 2048>>>(p, 1); }\n"
    path = write(tmp_path, {"k.cu": text})
    for _ in range(2):
        report = warpgauge.analyze(path, "sm_90")
        assert (report.kernels[0].registers, summary(report)) == (
            24,
            [(1, *SPILLS), (13, "not-checked", "warning")],
        )
        assert "no-such-flag" in report.diagnostics[1].text
    assert len(host_passes) == 1


GROUPS = "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;\n"
SYNCS = "__global__ void k() { cg::this_thread_block().sync(); }\n"


@pytest.mark.parametrize(
    ("text", "block", "kept"),
    [
        (GROUPS + SYNCS, "96", []),
        (GROUPS + SYNCS + "void f(cg::thread_block&);\n", "96", ["class thread_block"]),
        (
            "#include <cuda/std/limits>\n" + GROUPS + SYNCS,
            "cuda::std::numeric_limits<int>::digits + 65",
            ["class thread_block"],
        ),
        ("__global__ void k() {}\ndouble f(double x) { return std::beta(x, x); }\n", "96", ["riemann_zeta"]),
    ],
    ids=["in a kernel", "through an alias", "in the launch", "a special function"],
)
def test_gcc_reads_a_library_only_if_host_code_names_it(tmp_path, monkeypatch, text, block, kept):
    codes, real = [], host_calls.host_calls
    monkeypatch.setattr(host_calls, "host_calls", lambda code, *rest: codes.append(code) or real(code, *rest))
    path = write(tmp_path, {"k.cu": f"{text}void run() {{ k<<<1, {block}>>>(); }}\n"})
    [launch] = warpgauge.analyze(path, "sm_90").launches
    assert (launch.block, launch.location.line) == (96, text.count("\n") + 1)
    [code] = codes
    assert [each for each in ("class thread_block", "riemann_zeta") if each in code.text] == kept
