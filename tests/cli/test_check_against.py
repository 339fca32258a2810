import pytest

from markers import CASES
from programs import SCALE, ring, write
from projects import commit

GATE = (CASES / "gate" / "slowdowns.cu").read_text()
CHECK = ("check", ".", "--arch", "sm_90", "--against", "HEAD")
COPY = """__global__ void copy(float* out, const float* in) {
    out[threadIdx.x * STRIDE] = in[threadIdx.x];
}
"""
LAUNCH = "void run(float* p) { copy<<<1, 256>>>(p, p); }\n"


def differences(result):
    found = result["baseline"]["differences"]
    return [(each["change"], [slower["kind"] for slower in each["slowdowns"]]) for each in found]


@pytest.mark.parametrize(("broken", "kind"), [(2, "double-arithmetic"), (3, "lost-vector-loads")])
def test_both_gates_report_a_slowdown_and_fail_only_when_told_to(run, run_json, tmp_path, broken, kind):
    commit(tmp_path, {"k.cu": '#include "break.h"\n' + GATE, "break.h": "#define BREAK 0\n"})
    run("baseline", ".", "--arch", "sm_90", "-o", "old.json")
    assert differences(run_json(*CHECK)) == []
    write(tmp_path, {"break.h": f"#define BREAK {broken}\n"})
    for gate in (CHECK, (*CHECK[:-2], "--baseline", "old.json")):
        [(change, kinds)] = differences(run_json(*gate, "--set", "fail_on_slowdown=true", status=1))
        assert (change, kinds[0]) == ("regressed", kind)


@pytest.mark.parametrize(("launch", "status"), [(LAUNCH, 1), ("", 0)])
def test_a_worse_access_never_fails_on_a_guessed_block(run, tmp_path, launch, status):
    commit(tmp_path, {"k.cu": COPY.replace("STRIDE", "1") + launch})
    write(tmp_path, {"k.cu": "\n" + COPY.replace("STRIDE", "8") + launch})
    assert "a global store went from 1× to 8×" in run(*CHECK).stdout
    run(*CHECK, "--set", "fail_on_slowdown=true", status=status)


def test_a_renamed_file_is_not_new_and_the_commits_flags_count(run, run_json, tmp_path):
    commit(tmp_path, {"old/a.cu": ring(attribute="__maxnreg__(24)"), "b.cu": ring("other", cells=72)})
    (tmp_path / "old/a.cu").rename(tmp_path / "moved.cu")
    (tmp_path / "old").rmdir()
    assert differences(run_json(*CHECK)) == []
    write(tmp_path, {"warpgauge.toml": 'flags = ["-maxrregcount=32"]', "new.cu": SCALE})
    assert "other on sm_90 is worse than in HEAD" in run(*CHECK, status=1).stdout


def test_what_cannot_be_compared_is_refused(run, tmp_path):
    write(tmp_path, {"k.cu": SCALE})
    assert "needs a git repository" in run(*CHECK, status=2).stderr
    commit(tmp_path, {"k.cu": SCALE})
    assert "knows no commit" in run(*CHECK[:-2], "--against=--help", status=2).stderr


def test_machine_code_against_a_commit(run, run_json, tmp_path):
    commit(tmp_path, {"k.cu": GATE})
    sass = ("sass", "k.cu", "--kernel", "k", "--arch", "sm_90", "--against", "HEAD")
    write(tmp_path, {"k.cu": "// moved\n" + GATE})
    assert "The code is the same" in run(*sass).stdout
    write(tmp_path, {"k.cu": "#define BREAK 3\n" + GATE})
    result = run_json(*sass)
    assert "global_load_128" not in result["mix"]["counts"]
    assert result["against"]["mix"]["counts"]["global_load_128"] >= 16
    removed = [line["text"] for hunk in result["against"]["hunks"] for line in hunk if line["change"] == "-"]
    assert any("LDG.E.128" in each for each in removed)


def test_a_kernel_that_moved_into_a_new_header_is_not_new(run, run_json, tmp_path):
    spilling = ring(attribute="__maxnreg__(24)")
    commit(tmp_path, {"k.cu": spilling})
    run("baseline", ".", "--arch", "sm_90", "-o", "old.json")
    write(tmp_path, {"k.cu": '#include "ring.cuh"\n', "ring.cuh": spilling})
    for gate in (CHECK[-2:], ("--baseline", "old.json")):
        for files in (["ring.cuh"], ["k.cu", "ring.cuh"]):
            assert differences(run_json("check", *files, "--arch", "sm_90", *gate)) == []


def test_a_file_that_did_not_compile_is_not_called_unchanged(run, tmp_path):
    commit(tmp_path, {"k.cu": "__global__ void scale() { oops }"})
    write(tmp_path, {"k.cu": SCALE})
    printed = run(*CHECK).stdout
    assert "0 unchanged" in printed
    assert "does not compile in HEAD: k.cu" in printed


def test_a_new_file_beside_a_deleted_one_needs_no_note(run, tmp_path):
    commit(tmp_path, {"gone.cu": COPY.replace("STRIDE", "1")})
    (tmp_path / "gone.cu").unlink()
    write(tmp_path, {"k.cu": SCALE})
    assert "baseline" not in run(*CHECK).stdout


def test_a_later_path_outside_git_is_refused(run, tmp_path):
    commit(tmp_path / "project", {"k.cu": SCALE})
    write(tmp_path, {"stray.cu": SCALE})
    assert "stray.cu is in none" in run("check", "project", "stray.cu", *CHECK[2:], status=2).stderr
