import pytest

from warpgauge.features.explain import explanation
from warpgauge.model import Code

pytestmark = pytest.mark.quick


def test_a_findings_page(run):
    assert run("explain", "[register-spill]").stdout == explanation(Code.REGISTER_SPILL)
    assert [line.split()[0] for line in run("explain").stdout.splitlines()] == list(Code)
    assert "did you mean 'bank-conflict'?" in run("explain", "bank-conflicts", status=2).stderr
    assert "did you mean 'register-spill'?" in run("explain", "spill", status=2).stderr
    assert "lists them" in run("explain", "../../README", status=2).stderr


@pytest.mark.parametrize("code", Code)
def test_each_page_stands_alone(code):
    assert explanation(code).startswith(f"# {code}\n\n") and ".md" not in explanation(code)
