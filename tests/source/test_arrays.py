import pytest
from hypothesis import given

from strategies import shuffled
from warpgauge.model import Location
from warpgauge.source.arrays import candidates, in_scope

pytestmark = pytest.mark.quick


def found(text, *lines):
    return [each.declared.variable for each in candidates([Location("k", n) for n in lines], lambda _: text)]


def test_only_an_array_of_the_function_with_a_variable_index_is_named():
    text = "void f(int* p, int i) {\n __shared__ int s[8]; int a, b[8][2], c[8];\n"
    text += " p[i] = s[i] + b[i][0] + c[2];\n}"
    assert [each.name for each in found(text, 3)] == ["b"]


@pytest.mark.parametrize(
    ("declaration", "size"),
    [
        ("unsigned char a[3][5] = {{1}, {2}};", 15),
        ("float z[2] = {1, 2}, a[7];", 28),
        ("alignas(16) const double a[4]{};", 32),
        ("float a[4][N];", None),
        ("float* a[4];", None),
        ("typename Traits<T, 2>::type a[4];", None),
        ("cuda::std::array<Pair<int, int>, 8> a;", None),
        ("int a[2]; { int a[9]; }", 8),
    ],
)
def test_a_declaration_and_its_size_where_literals_tell(declaration, size):
    (variable,) = found(f"void f(int i) {{\n{declaration}\nuse(a[i]);\n}}", 3)
    assert (variable.name, variable.literal_bytes) == ("a", size)


def test_a_parameter_leads_to_its_own_argument():
    text = "void set(const int* from, int (&to)[4], int i) {\n to[i] = 1;\n}\n"
    text += "void f(int i) {\n int a[4], b[4];\n auto& c = b;\n set(a,\n c, i);\n}"
    assert [each.name for each in found(text, 2, 7)] == ["b"]


@given(
    shuffled("void f(int* p) {", "int a[4];", "T b = a", "*", "p[i]", "f(a)", "a[", "{", "}", ";", "(", "\n")
)
def test_any_text(text):
    places = [Location("k", 2), Location("k", 1)]
    for each in (*candidates(places, lambda _: text), *in_scope(places, lambda _: text)):
        assert each.declared.variable.declaration.of(text) == each.declared.variable.name
