import pkgutil

import pytest

from warpgauge.checks import findings
from warpgauge.checks.registry import checks
from warpgauge.features.explain import explanation
from warpgauge.model import Code, Report
from warpgauge.views.formats.sarif import sarif

pytestmark = pytest.mark.quick


# Users have these in their comments, settings and scripts, so they must not change.
RELEASED = {
    "ARGUMENT_COPY": "argument-copy",
    "BAD_SETTING": "bad-setting",
    "BOUNDS_IGNORED": "bounds-ignored",
    "COMPILE_ERROR": "compile-error",
    "LAUNCH_WILL_FAIL": "launch-will-fail",
    "LOCAL_ARRAY": "local-array",
    "OVER_BUDGET": "over-budget",
    "REGISTER_SPILL": "register-spill",
    "REGRESSION": "regression",
    "VERIFY_MISMATCH": "verify-mismatch",
}


@pytest.mark.parametrize("code", Code, ids=str)
def test_a_code_has_a_check_a_page_and_a_sarif_rule(code):
    check = checks()[code]
    assert check.code is code and check.summary
    pages = {each: explanation(each) for each in Code}
    assert code in pages[code]
    [run] = sarif(Report("/a/k.cu"), "/a", [], completed=True, version="1", pages=pages)["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert [rule["shortDescription"]["text"] for rule in rules if rule["id"] == code] == [check.summary]


def test_the_codes_are_the_modules_of_findings():
    modules = sorted(module.name for module in pkgutil.iter_modules(findings.__path__))
    assert [(code.name, code.value) for code in Code] == [(m.upper(), m.replace("_", "-")) for m in modules]


def test_released_codes_keep_their_names_and_values():
    assert {code.name: code.value for code in Code if code.name in RELEASED} == RELEASED
