"""Seeded Makefiles against the real make, which alone knows what `./probe` answers."""

import os
import random

import pytest

from makefiles import COMPILE, arguments, project, reading, real_commands
from warpgauge.toolchain.options import parse

pytestmark = pytest.mark.quick

SEEDS = int(os.environ.get("WARPGAUGE_MAKEFILES", "80"))
NAMES = "ABCF"
WORDS = ["-DX", "-DY=1", "-lm", "-g", "-G", "-Iinc", "a.c", "d/b.cu", "yes", "-lz", "-w"]
FORMS = [
    *(f"$({name} @)" for name in "strip sort firstword lastword words dir notdir basename suffix".split()),
    *("$(if @,@,@)", "$(if @,@)", "$(or @,@)", "$(and @,@)", "$(filter -D% yes,@)", "$(filter-out -l% -G,@)"),
    *("$(patsubst -D%,-U%,@)", "$(subst -g,-G,@)", "$(findstring yes,@)", "$(addprefix -D,$(notdir @))"),
    *("$(word 2,@)", "$(wordlist 2,3,@)", "$(foreach v,@,$v @)", "$(join @,@)", "$(addsuffix _,@)", "@ @"),
    "$(call twice,@)",
]


def script(seed, has_probes):
    pick = random.Random(seed)

    def value(names, depth=0):
        roll = pick.random()
        if roll < 0.3 and depth < 2:
            first, *rest = pick.choice(FORMS).split("@")
            return first + "".join(value(names, depth + 1) + part for part in rest)
        if roll < 0.55 and names:
            return f"$({pick.choice(names)}{pick.choice(['', '', ':.c=.o'])})"
        return probe() if roll > 0.96 and has_probes else pick.choice([*WORDS, ""])

    def probe():
        return f"$(shell ./probe {pick.randrange(2)})"

    def block(depth):
        for _ in range(pick.randint(1, 3) if depth else 7):
            name = pick.choice(NAMES + "F")
            if pick.random() < 0.3 and depth < 2:
                tested = probe() if has_probes and pick.random() < 0.6 else f"$(strip {value(NAMES)})"
                yield pick.choice([f"ifeq ({tested},yes)", f"ifneq ({tested},)", f"ifdef {name}"])
                yield from block(depth + 1)
                if pick.random() < 0.5:
                    yield "else"
                    yield from block(depth + 1)
                yield "endif"
                continue
            where = pick.choice([""] * 9 + ["override ", "k.o: ", "all: ", "%.o: "])
            operator = pick.choice(["=", ":=", "+=", "+=", "?="])
            yield f"{where}{name} {operator} {value(NAMES[: NAMES.index(name)])}"

    return "\n".join(["twice = $1 $(1)", "all: k.o", *block(0)]) + COMPILE


def test_known_makefiles_give_the_same_words(tmp_path):
    for seed in range(SEEDS):
        root = project(tmp_path / str(seed), text := script(seed, False))
        [command], [(_, real)] = reading(root).commands, real_commands(root)
        assert (arguments(command), command.unknowns) == (real, ()), text


def test_whatever_differs_is_covered_by_an_unknown(tmp_path):
    compared = 0
    for seed in range(SEEDS):
        text = script(seed, True)
        root = project(tmp_path / str(seed), {"Makefile": text, "probe": '#!/bin/sh\neval echo "\\$P$1"\n'})
        (root / "probe").chmod(0o755)
        [command] = reading(root).commands
        if any(not each.macros and not each.is_include_path for each in command.unknowns):
            continue
        compared += 1
        for first, second in (("yes", "yes"), ("yes", ""), ("", "yes"), ("-G", "-G")):
            [(_, real)] = real_commands(root, P0=first, P1=second)
            assert settled(real, command) == settled(arguments(command), command), (text, first, second)
    assert compared > SEEDS // 3


def settled(words, command):
    macros = {name for each in command.unknowns for name in each.macros or ()}
    has_open_folders = any(each.is_include_path for each in command.unknowns)
    return [
        option
        for option in parse(words, "/")
        if not (option.name in "DU" and option.value.partition("=")[0] in macros)
        and not (option.name == "I" and has_open_folders)
    ]


def test_damaged_makefiles_raise_nothing(tmp_path):
    for seed in range(SEEDS):
        pick, text = (
            random.Random(seed),
            list(script(seed, True) + "\tcd a && for f in `ls`; do make; done\n"),
        )
        for _ in range(6):
            text[pick.randrange(len(text))] = pick.choice([*"$(){}:;=%\\\n\t#'\"|,", ""])
        found = reading(project(tmp_path / str(seed), "".join(text)))
        assert not (found.commands and found.obstacle)
