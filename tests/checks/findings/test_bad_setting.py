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
