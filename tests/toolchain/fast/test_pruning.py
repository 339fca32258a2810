import pytest

from warpgauge.toolchain.fast.pruning import Pruner

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("declaration", "stays"),
    [
        ("inline int unused() { return 1; }", False),
        ("template <class T> struct unused { T x; };", False),
        ("template <class T> bool operator==(const unused<T>& a, T b) { return 1; }", False),
        ("typedef int unused;", False),
        ("inline int helper() { return 1; }", True),
        ("int unused() { return 1; }", True),
        ("struct unused { int x; } object;", True),
        ("enum unused { a, b };", True),
        ("template struct unused<int>;", True),
        ("inline bool operator==(unused a, unused b) { return 1; }", True),
        ("template <class T> __attribute__((global)) void unused() {}", True),
        ("template <class T> auto begin(T t) { return t; }", True),
    ],
)
def test_pruning_keeps_what_can_matter(declaration, stays):
    head = f'\n# 1 "/usr/include/a.h"\nnamespace n {{\n{declaration}\n'
    head += "inline int used() { return helper(); }\n}\n"
    pruned = Pruner(head.encode(), lambda path: False).for_rest(b"int x = used();").head.decode()
    assert (declaration in pruned, pruned.count("\n"), "used()" in pruned) == (stays, head.count("\n"), True)
