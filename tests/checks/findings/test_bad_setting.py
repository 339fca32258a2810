import pytest

from programs import SCALE, write
from projects import analyze

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("warpgauge.toml", "\nflags = [,]", 2, "not valid TOML"),
        ("warpgauge.toml", "\n\nflags = 3", 3, "'flags' must be a list"),
        ("warpgauge.toml", "trusted = true", 1, "'trusted' is ignored"),
        ("compile_commands.json", "[\n{,}]", 2, "not valid JSON"),
        ("compile_commands.json", '[{"file": 3}]', 1, "entry 1"),
        (".clangd", "a: b\n c: [", 2, "cannot be read"),
    ],
)
def test_a_malformed_file_is_named_and_left_out(tmp_path, name, text, line, words):
    report = analyze(write(tmp_path, {"k.cu": SCALE, name: text}))
    [finding] = report.diagnostics
    assert (finding.location.path, finding.location.line) == (str(tmp_path / name), line)
    assert words in finding.text
    assert report.kernels


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize(
    ("written", "words"),
    [
        ('"--use_fast_mth"', "--use_fast_mth"),
        ('"--std", "c++99"', "c++99"),
        ('"-maxrregcount=many"', "-maxrregcount=many"),
        ('"-Xptxas", "--warn-on-spils"', "--warn-on-spils"),
    ],
)
def test_a_refused_flag_is_shown_where_it_is_written(tmp_path, written, words, trusted):
    settings = f'# not {words}\nflags = [\n  "-DA",\n  {written},\n]\n'
    report = analyze(write(tmp_path, {"k.cu": SCALE, "warpgauge.toml": settings}), trusted=trusted)
    [finding] = report.diagnostics
    place = finding.location
    assert (finding.code, place.path, place.line) == ("bad-setting", str(tmp_path / "warpgauge.toml"), 4)
    assert settings.split("\n")[3][place.column - 1 : place.end_column - 1] == words
    assert [kernel.accuracy for kernel in report.kernels] == ["approximate"]


WIDE_BY_DEFAULT = f"""#ifndef BLOCK
#define BLOCK 2048
#endif
{SCALE}void run(float* p) {{ scale<<<1, BLOCK>>>(p, 2); }}
"""


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ('flags = ["-DBLOCK=64"', 1),
        ('\nflag = ["-DBLOCK=64"]', 2),
        ('nvcc_options = ["-DBLOCK=64"]', 1),
        ('flags = "-DBLOCK=64"', 1),
        ('flags = [\n"-O3",\n"DBLOCK=64"]', 3),
        ('flags = [\n"–DBLOCK=64"]', 2),
        ('flags = ["-–define-macro=BLOCK=64"]', 1),
        ('flags = [" -DBLOCK=64"]', 1),
        ('flags = ["-DA=1 -DBLOCK=64"]', 1),
        ('flags = ["--define-macro BLOCK=64"]', 1),
        ('flags = ["-DBLOCK=64", "-maxrregcount"]', 1),
        ('flags = ["--use_fast_mth"]', 1),
        ('[severity]\nflags = ["-DBLOCK=64"]', 1),
        ('[[budgets]]\nkernel = "*"\nflags = ["-DBLOCK=64"]', 1),
        ('[warpgauge]\nflags = ["-DBLOCK=64"]', 1),
        ("arch = 90", 1),
        ('[severity]\nnvcc_flags = ["-DBLOCK=64"]', 1),
        ('[[budgets]]\nkernel = "*"\narch = ["sm_80"]', 1),
        ('flags = ["-I", "-DBLOCK=64"]', 1),
        ('flags = ["-Xptxas=-maxregcount=32"]', 1),
        ('nvcc = "/opt/other/nvcc"', 1),
    ],
)
def test_nothing_is_exact_while_a_setting_that_bears_on_figures_is_unusable(tmp_path, settings, line):
    report = analyze(write(tmp_path, {"k.cu": WIDE_BY_DEFAULT, "warpgauge.toml": settings}))
    [kernel] = report.kernels
    assert kernel.accuracy == "approximate" and f"warpgauge.toml:{line}: " in kernel.caveat
    assert {each.severity for each in report.diagnostics} == {"warning"}


@pytest.mark.parametrize(
    "settings",
    [
        "launch_hint = false",
        "cache_mb = -1",
        "trusted = true",
        '[severity]\nregister_spill = "off"',
        '[[budgets]]\nkernel = "*"\narch = "sm_90"\nmax_regs = 32',
        'flags = ["-I", "a -b", "-Ic -d", "-Xptxas", "-O3 -v", "-Xptxas=-O3 -v", "-DQ_=\\"a -b\\"", "k.cu"]',
    ],
)
def test_other_settings_leave_figures_exact(tmp_path, settings):
    files = {"k.cu": SCALE, "warpgauge.toml": settings, "c -d/empty.h": ""}
    assert [kernel.accuracy for kernel in analyze(write(tmp_path, files)).kernels] == ["exact"]


@pytest.mark.parametrize("word", ["–DBLOCK=64", "DBLOCK=64"])
def test_a_typo_in_clangds_flags_marks_the_figures(tmp_path, word):
    [kernel] = analyze(write(tmp_path, {"k.cu": SCALE, "compile_flags.txt": f"-D\nA=1\n{word}\n"})).kernels
    assert "compile_flags.txt:3: " in kernel.caveat


def test_an_unusable_setting_fails_the_check_and_writes_no_baseline(tmp_path, run):
    write(tmp_path, {"k.cu": SCALE, "warpgauge.toml": '\nflags = "-G"'})
    assert "warpgauge.toml:2" in run("check", "k.cu", status=2).stderr
    assert "warpgauge.toml:2" in run("baseline", "k.cu", "-o", "base.json", status=2).stderr
    assert not (tmp_path / "base.json").exists()
    run("check", "k.cu", "--set", 'flags=["-G"]')
    assert "typographic dash" in run("check", "k.cu", "--", "–G", status=2).stderr
