"""All stand-ins, by dotted name."""

from __future__ import annotations

import re
from typing import Any

from warpgauge.project.builds.setup_py.language.operators import MISSING
from warpgauge.project.builds.setup_py.language.run import Run
from warpgauge.project.builds.setup_py.library import (
    builtin,
    extensions,
    loading,
    paths,
    patterns,
    pytorch,
    system,
    versions,
)

_TABLE = {
    name: value
    for module in (builtin, extensions, loading, paths, patterns, pytorch, system, versions)
    for name, value in module.TABLE.items()
}
_PER_RUN = system.PER_RUN | pytorch.PER_RUN
_MODULES = {name.rsplit(".", depth)[0] for name in (*_TABLE, *_PER_RUN) for depth in (1, 2, 3)}
# A private attribute that the script itself may put there.
_NOT_THE_COMPILERS = re.compile(
    r"<compiler>\._(?!_|compile$|(?:setup|prep|get|fix|need|check|make|out|cpp|c)_)\w+"
)
# Their results are unknown, but they change none of their arguments.
_HARMLESS = re.compile(
    r"(?:logging|warnings|pprint|json|shutil|subprocess|os\.path|platform|sysconfig|textwrap|hashlib|math)\..*"
    r"|setuptools\.find_\w+|type|id|round|format|dir|callable|issubclass"
    r"|<compiler>\.(?:(?:compiler_so|compiler_cxx|compiler|linker_\w+)\.\w+|has_function|\w+_librar\w+)"
)


def stand_in(run: Run, name: str) -> Any:
    if name in pytorch.ABSENT or _NOT_THE_COMPILERS.fullmatch(name):
        raise run.error(AttributeError)
    return _PER_RUN[name](run) if name in _PER_RUN else _TABLE.get(name, MISSING)


def has_stand_ins(module: str) -> bool:
    return module in _MODULES


def names_in(module: str) -> list[str]:
    return [name.rpartition(".")[2] for name in (*_TABLE, *_PER_RUN) if name.rpartition(".")[0] == module]


def is_constant(name: str) -> bool:
    """Whether each call without arguments gives the same string or number."""
    return name.startswith(("torch.__config__.", "platform.")) or name.endswith(".cpu_count")


def is_harmless(name: str) -> bool:
    return bool(_HARMLESS.fullmatch(name))
