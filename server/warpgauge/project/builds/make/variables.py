"""A variable of make's, and those that make starts with."""

from __future__ import annotations

import platform
from dataclasses import dataclass

from warpgauge.project.builds.make.text import SURE, Doubts, Guard, Text

# An assignment loses to one of a later origin.
ORIGINS = ("default", "environment", "file", "environment override", "command line", "override", "automatic")
SUFFIXES = """.out .a .ln .o .c .cc .C .cpp .p .f .F .m .r .y .l .ym .yl .s .S .mod .sym .def .h .info .dvi
    .tex .texinfo .texi .txinfo .w .ch .web .sh .elc .el""".split()


@dataclass(frozen=True)
class Variable:
    text: Text
    is_recursive: bool = False
    origin: str = "file"
    appends: bool = False  # a target's `+=`, which adds to the value around it
    is_private: bool = False
    is_likely: bool = True  # whether it is defined, where `doubts` leave that open
    doubts: Doubts = SURE
    yields: Guard | None = None  # under which its `override` did not happen

    def outranks(self, origin: str) -> bool:
        return ORIGINS.index(self.origin) > ORIGINS.index(origin)


Scope = dict[str, Variable]

_BUILT_IN = {
    **dict(pair.split("=") for pair in "AR=ar ARFLAGS=rv AS=as CC=cc CXX=g++ FC=f77 LD=ld LEX=lex".split()),
    "YACC": "yacc",
    "F77": "$(FC)",
    "CPP": "$(CC) -E",
    "RM": "rm -f",
    "OUTPUT_OPTION": "-o $@",
    "COMPILE.c": "$(CC) $(CFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c",
    "COMPILE.cc": "$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c",
    "COMPILE.cpp": "$(COMPILE.cc)",
    "COMPILE.C": "$(COMPILE.cc)",
    "LINK.o": "$(CC) $(LDFLAGS) $(TARGET_ARCH)",
    "LINK.c": "$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)",
    "LINK.cc": "$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)",
    "LINK.cpp": "$(LINK.cc)",
    "LINK.C": "$(LINK.cc)",
}
_MAKES_OWN = {
    "MAKE": "make",
    "MAKE_COMMAND": "make",
    "MAKE_VERSION": "4.3",
    "MAKE_HOST": f"{platform.machine()}-pc-linux-gnu",
    "SHELL": "/bin/sh",
    ".SHELLFLAGS": "-c",
    ".FEATURES": "target-specific order-only second-expansion else-if shortest-stem undefine oneshell "
    "nocomment grouped-target extra-prereqs archives jobserver output-sync check-symlink load",
    **{f"{name}D": f"$(patsubst %/,%,$(dir ${name}))" for name in "@<^+?*"},
    **{f"{name}F": f"$(notdir ${name})" for name in "@<^+?*"},
}
BUILT_IN_RECIPES = {
    **{f".{kind}.o": f"$(COMPILE.{kind}) $(OUTPUT_OPTION) $<" for kind in ("c", "cc", "C", "cpp")},
    **{
        f".{kind}": f"$(LINK.{kind}) $^ $(LOADLIBES) $(LDLIBS) -o $@" for kind in ("o", "c", "cc", "C", "cpp")
    },
}


def defaults() -> Scope:
    return {name: Variable(Text(text), True, "default") for name, text in (_BUILT_IN | _MAKES_OWN).items()}


def without_built_ins(scope: Scope) -> Scope:
    return {name: each for name, each in scope.items() if name not in _BUILT_IN or each.origin != "default"}
