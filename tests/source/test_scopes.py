import pytest

from warpgauge.source.scopes import functions, is_constant_in

pytestmark = pytest.mark.quick


def test_functions_are_found_inside_namespaces_and_classes():
    code = """namespace a { int table[] = {f(1)};
        template <class T = X<(1 > 0)>> struct S : B<T> {
        public: S() : n{1}, m(2) { } void g() const { if (n) { } } };
        struct P h(int) { auto k = [] { }; } }"""
    assert [(each.name, each.in_template) for each in functions(code)] == [
        ("S", True),
        ("g", True),
        ("h", False),
    ]


@pytest.mark.parametrize(
    ("expression", "is_constant"),
    [
        ("2 * kGlobal", True),
        ("block", True),
        ("n", False),
        ("half", False),
        ("changed", False),
        ("member", False),
    ],
)
def test_only_constants_outlast_a_lost_statement(expression, is_constant):
    function = """void f(int n) { const int t = 8; const dim3 block(t, kGlobal); const int half = n / 2;
        int changed = 1; (member.x) = 4; }"""
    assert is_constant_in(function, expression) == is_constant
