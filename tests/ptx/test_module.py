import pytest
from hypothesis import given

from strategies import mutated
from warpgauge.ptx.module import Module

pytestmark = pytest.mark.quick


PTX = """.version 9.0\n.extern .func (.param .b32 r) g(.param .b64 a)\n;\n.const .align 4 .b8 t[400];
.func f()\n{\n\tcall.uni g;\n}
.visible .entry k(\n\t.param .u64 p\n)\n.maxntid 8, 2, 1\n{\n\t.loc\t1 3 0
\tcall.uni f;\n{\n}\n\tret;\n}\n\t.file\t1 "/a/k\\303\\251.cu"\n\t.section\t.debug_str\n\t{\n\t}\n"""


@given(mutated(PTX))
def test_ptx(text):
    module = Module(text)
    for entry in module.entries:
        assert text[entry.start :].startswith(entry.header + entry.body)
        if "\n.maxntid 8, 2, 1\n" in entry.header:
            assert entry.bounds.max_threads == 16
        if ".maxntid" not in entry.header:
            assert entry.bounds.max_threads is None
        moved, changed = (
            Module(text.replace(entry.body, entry.body.replace(old, new)))
            for old, new in (("\n\t.loc\t1 3 0\n", "\n\t.loc\t1 9 0\n"), ("\n\tret;", "\n\texit;"))
        )
        assert moved.fingerprint(moved.functions[entry.name]) == module.fingerprint(entry)
        if "\n\tret;" in entry.body:
            assert changed.fingerprint(changed.functions[entry.name]) != module.fingerprint(entry)
    if "\n.const .align 4 .b8 t[400];" in module.declarations:
        assert module.constant_bytes == 400


def test_ptx_facts():
    module = Module(PTX)
    [entry] = module.entries
    assert (module.origin(entry), module.reached(entry), entry.bounds.max_threads) == (
        ("/a/ké.cu", 3),
        {"f", "g"},
        16,
    )
    assert entry.body.endswith("ret;\n}")
