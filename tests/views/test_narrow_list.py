import pytest

from warpgauge.views.editor.narrow_list import NarrowRow, narrow_rows

FIGURES = "128 regs · 25% @256"


def test_registers_and_occupancy_stay_beside_the_name():
    labels = ["128 regs · local 800 B · 25% @256 · approx", "24 regs or more · ≤100% @256"]
    assert narrow_rows([("k", label) for label in labels]) == [
        NarrowRow("k", FIGURES, ["local 800 B", "approx"]),
        NarrowRow("k", "24 regs or more", ["≤100% @256"]),
    ]


@pytest.mark.parametrize(
    ("label", "figures", "notes"),
    [
        ("64 regs · spill 236 B · 50% @256", "64 regs · spill 236 B", ["50% @256"]),
        ("64 regs −16 · spill 236 B new · 50% @256", "spill 236 B new", ["64 regs −16", "50% @256"]),
        ("64 regs · spill 0 B −236 · 50% @256", "64 regs · 50% @256", ["spill 0 B −236"]),
        ("64 regs · 50% @256 · stale", "64 regs · stale", ["50% @256"]),
        ("64 regs · spill 236 B · 50% @256 · stale", "spill 236 B · stale", ["64 regs", "50% @256"]),
    ],
)
def test_a_spill_and_stale_figures_show_on_the_row_itself(label, figures, notes):
    assert narrow_rows([("k", label)]) == [NarrowRow("k", figures, notes)]


def test_template_arguments_show_where_they_tell_instances_apart():
    names = ["blocktiling<64, 8>", "blocktiling<128, 8>", "warptiling<128, 8>", "k<1>", "k<2>"]
    assert [(row.short_name, row.notes) for row in narrow_rows([(name, FIGURES) for name in names])] == [
        ("blocktiling", ["<64,8>"]),
        ("blocktiling", ["<128,8>"]),
        ("warptiling", []),
        ("k<1>", []),
        ("k<2>", []),
    ]


@pytest.mark.parametrize(
    "expected",
    [
        {
            "sgemmResolveBankConflicts": "sge…Conflicts",
            "sgemmResolveBankExtraCol": "sgem…ExtraCol",
            "sgemm_global_mem_coalesce": "…global_mem_…",
        },
        {
            "attention_forward_kernel1": "attention_f…1",
            "attention_forward_kernel2": "attention_f…2",
            "layernorm_forward_kernel1": "layernorm_f…1",
            "layernorm_forward_kernel2": "layernorm_f…2",
        },
    ],
)
def test_a_long_name_keeps_the_words_that_are_its_own(expected):
    assert [row.short_name for row in narrow_rows([(name, FIGURES) for name in expected])] == [
        *expected.values()
    ]
