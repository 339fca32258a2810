"""Our parsers, on text that is nearly what they expect. They may refuse it, but never crash."""

import contextlib
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from warpgauge import WarpgaugeError
from warpgauge.engine.facts.registry import Facts
from warpgauge.occupancy.architectures import architecture
from warpgauge.occupancy.calculator import Footprint
from warpgauge.project import trust
from warpgauge.project.flags import clang
from warpgauge.ptx.module import Module
from warpgauge.settings import Settings, schema, validate
from warpgauge.source.directives import includes, preamble
from warpgauge.source.line_markers import quoted, unquoted
from warpgauge.source.line_shifts import moved_lines
from warpgauge.source.signatures import signatures
from warpgauge.source.text import code_only, without_comments
from warpgauge.toolchain import options
from warpgauge.toolchain.fast.declarations import declarations
from warpgauge.toolchain.fast.pruning import Pruner
from warpgauge.toolchain.messages import errors_in
from warpgauge.toolchain.usage import ptxas_usage
from warpgauge.views.editor.blocks import Table, Title, render
from warpgauge.views.editor.chart import svg_chart

LOG = """ptxas info    : 0 bytes gmem, 400 bytes cmem[3]
ptxas info    : Compiling entry function 'k' for 'sm_86'
ptxas info    : Function properties for k
    16 bytes stack frame, 4 bytes spill stores, 8 bytes spill loads
ptxas info    : Used 10 registers, used 1 barriers, 256 bytes smem, 360 bytes cmem[0]
/a/k.cu(3): error: identifier "x" is undefined
          detected during instantiation of "f" at line 9 of /a/b.cu
In file included from /a/k.cu:1:
/a/b.h:3:10: fatal error: x.h: No such file or directory
"""
PTX = """.version 9.0\n.extern .func (.param .b32 r) g(.param .b64 a)\n;\n.const .align 4 .b8 t[400];
.func f()\n{\n\tcall.uni g;\n}
.visible .entry k(\n\t.param .u64 p\n)\n.maxntid 8, 2, 1\n{\n\t.loc\t1 3 0
\tcall.uni f;\n{\n}\n\tret;\n}\n\t.file\t1 "/a/k\\303\\251.cu"\n\t.section\t.debug_str\n\t{\n\t}\n"""
SOURCE = """#ifndef G\n#define G\n#include "a.h" // c
/* d */ namespace n { template <class T, int N = (1 > 2)>
__global__ void __launch_bounds__(N, 2) k(T* a, S<1, 2> b) { f("}", '{', R"x(")x", 1'0); } }\n#endif\n"""
FLAGS = "-I a -DX=1,Y -Xcompiler '-O2 -fPIC' -gencode arch=compute_90,code=sm_90"
FLAGS += " -Xptxas=-v,-O1 -isystem=b -Werror x"


def mutated(text):
    """Pieces of `text` in another order, among other text."""
    pieces = re.findall(r"\w+|\W", text)
    cuts = st.lists(
        st.tuples(st.integers(0, len(pieces) - 1), st.sampled_from(pieces) | st.text(max_size=3)), max_size=6
    )
    return cuts.map(
        lambda edits: "".join(dict(edits).get(index, piece) for index, piece in enumerate(pieces))
    )


@given(mutated(LOG))
def test_compiler_output(log):
    assert all(error.location is None or error.location.line >= 0 for error in errors_in(log))
    with contextlib.suppress(WarpgaugeError):
        assert f"Used {ptxas_usage(log, ['k'])['k'].registers} registers" in re.sub(
            r"Used 0+(?=\d)", "Used ", log
        )


@given(mutated(PTX))
def test_ptx(text):
    module = Module(text)
    for entry in module.entries:
        assert text[entry.start :].startswith(entry.header + entry.body)
        assert module.fingerprint(entry) and entry.bounds and module.constant_bytes >= 0


def test_ptx_facts():
    module = Module(PTX)
    [entry] = module.entries
    assert (module.origin(entry), module.reached(entry), entry.bounds.max_threads) == (
        ("/a/ké.cu", 3),
        {"f", "g"},
        16,
    )
    assert entry.body.endswith("ret;\n}")


@given(mutated(SOURCE))
def test_source(text):
    assert len(code_only(text)) == len(without_comments(text)) == len(text)
    assert all(each.name_span.of(text) == each.name for each in signatures(text))
    assert all(each.name == each.span.of(without_comments(text))[1:-1] for each in includes(text))
    assert preamble(without_comments(text)).end <= len(text)
    assert all(start < end for start, end, _ in declarations(text.encode()))


def test_a_signatures_parts():
    [kernel] = signatures(SOURCE)
    assert (kernel.name, kernel.line, kernel.is_template) == ("k", 5, True)
    assert [each.name for each in kernel.parameters] == ["a", "b"]
    assert [each.of(SOURCE) for each in kernel.attributes[0].arguments] == ["N", "2"]
    assert kernel.body.of(SOURCE).endswith("1'0); }")


@given(mutated(FLAGS))
def test_no_flag_that_reaches_a_shell_holds_its_syntax(text):
    with contextlib.suppress(WarpgaugeError):
        words = options.split_words(text)
        for parsed in (options.parse(words, "/a"), options.parse(clang.for_nvcc(words), "/a")):
            for option in trust.allowed(parsed, ("/a",))[0]:
                is_inert = option.name in ("D", "U", "I", "isystem", "include", "iquote", "idirafter")
                assert is_inert or not re.search(r"[\s$`;&|<>()'\\]", str(option))


@given(
    st.dictionaries(
        st.sampled_from([*schema(), "x"]),
        st.recursive(
            st.integers() | st.text() | st.booleans() | st.floats(),
            lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
            max_leaves=4,
        ),
    )
)
def test_each_setting_is_taken_or_named(values):
    taken, problems = validate(values)
    assert sorted([*taken, *problems]) == sorted(values)
    assert all(key in message for key, message in problems.items())
    assert isinstance(Settings.of(taken).arch, tuple)


@given(st.text())
def test_a_path_survives_quoting(path):
    assert unquoted(quoted(path)[1:-1].encode()) == path


@given(st.text(st.sampled_from("a `*_[]()<>|&#!\\\n:/~-1.") | st.characters(), min_size=1))
def test_names_stay_text_in_markdown(name):
    blocks = [
        Title(f"a{name}a", name),
        Facts([("x", name)]),
        Table([("a", "b"), (name, name)]),
        f"Note {name}",
    ]
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tags = re.findall(r"<(\w+)", parser.render(render(blocks, "images")))
    assert tags == [
        "p",
        "strong",
        "p",
        "strong",
        "table",
        "thead",
        "tr",
        "th",
        "th",
        "tbody",
        "tr",
        "td",
        "td",
        "p",
    ]
    assert [token.type for token in parser.parse(render(blocks, "markdown"))] == ["fence"]


def test_the_chart_marks_sizes_that_cannot_launch():
    image = ElementTree.fromstring(svg_chart(Footprint(architecture("sm_90"), 82).by_block_size(), 128))
    assert (len(image.findall("{*}rect")), [each.text for each in image].count("×")) == (20, 12)


def test_lines_move_with_their_kernels():
    old = "a\n__global__ void k(int x) {}\nb\n"
    assert moved_lines(old, "new\na\n\n__global__ void k(float y) {\nb\n") == {1: 2, 2: 4, 3: 5, 4: 6}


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


def test_a_long_tail_without_punctuation():
    assert list(declarations(b"int f();" + b" " * 3_000_000 + b"not even C++")) == [(0, 8, b"f")]
