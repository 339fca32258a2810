import pytest

from warpgauge.source.arrays import indexed_arrays

pytestmark = pytest.mark.quick


def test_only_an_array_of_the_function_with_a_variable_index_is_named():
    text = "void f(int* p, int i) {\n __shared__ int s[8]; int a, b[8][2], c[8];\n"
    text += " p[i] = s[i] + b[i][0] + c[2];\n}"
    assert [each.use.of(text) for each in indexed_arrays(text, 3)] == ["b[i][0]"]
