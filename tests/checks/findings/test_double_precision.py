from markers import CASES
from programs import write
from projects import analyze
from warpgauge.checks.registry import fixes_for
from warpgauge.source.edits.changes import applied

SOURCE = (CASES / "findings" / "doubles.cu").read_text()


def test_the_fixes_leave_no_double(tmp_path):
    report = analyze(path := write(tmp_path, {"k.cu": SOURCE}), "sm_86")
    fixes = [fix for each in report.diagnostics for fix in fixes_for(each, report, lambda _: SOURCE)]
    path.write_text(
        applied(SOURCE, sorted((edit for fix in fixes for edit in fix.edits), key=lambda e: e.start))
    )
    fixed = analyze(path, "sm_86")
    assert not fixed.diagnostics
    assert [k.traits.double_instructions for k in fixed.kernels if k.name == "dragged"] == [0]


def test_a_gpu_with_fast_doubles_gets_none(tmp_path):
    assert not analyze(write(tmp_path, {"k.cu": SOURCE}), "sm_90").diagnostics
