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
    assert words in finding.message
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


def test_a_refused_flag_fails_a_check_unless_it_was_dropped_anyway(tmp_path, run):
    write(tmp_path, {"k.cu": SCALE, "warpgauge.toml": 'flags = ["-Xcompiler=-fno-such", "-G"]'})
    assert "warpgauge.toml:1" in run("check", "k.cu", "--trusted", status=2).stdout
    write(tmp_path, {"warpgauge.toml": 'flags = ["--use_fast_mth"]'})
    assert "warpgauge.toml:1" in run("check", "k.cu").stdout
