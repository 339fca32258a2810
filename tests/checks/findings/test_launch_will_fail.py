import warpgauge
from programs import NEEDS_OPT_IN, SCALE, TOO_WIDE, write
from reports import FAILS, summary


def test_a_failure_that_comes_from_an_argument_names_the_caller(tmp_path):
    text = SCALE + "void go(float* p, int threads) { scale<<<1, threads>>>(p, 2); }\n"
    text += "void narrow(float* p) { go(p, 64); }\nvoid wide(float* p) { go(p, 2048); }\n"
    (finding,) = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90").diagnostics
    assert (finding.location.line, "call from wide." in finding.text) == (4, True)


def test_an_opt_in_in_another_file_makes_a_warning(tmp_path):
    other = "__global__ void tiled(float*);\nvoid set_up() { cudaFuncSetAttribute(tiled, kOptIn, 65536); }\n"
    path = write(tmp_path, {"k.cu": NEEDS_OPT_IN, "set_up.cu": other, "warpgauge.toml": ""})
    (finding,) = warpgauge.analyze(path, "sm_90").diagnostics
    assert finding.severity == "warning"
    assert "set_up.cu" in finding.text


def test_approximate_figures_make_a_warning(tmp_path):
    text = (
        '#include "generated.h"\n#ifdef FAST\n#endif\n'
        + TOO_WIDE
        + "void wider(float* p) { ring<<<1, 2048>>>(p, 1); }\n"
    )
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90")
    assert report.kernels[0].accuracy == "approximate"
    assert [f.severity for f in report.diagnostics if f.code == "launch-will-fail"] == ["warning", "error"]


def test_a_lower_bound_that_fails_is_an_error(tmp_path):
    text = "extern __device__ void nowhere();\n" + TOO_WIDE.replace("float v[", "nowhere(); float v[")
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90", flags=["-rdc=true"])
    assert report.kernels[0].accuracy == "lower-bound"
    assert summary(report) == [(15, *FAILS)]
