"""The launches of host code, with the values that the host compiler knows.

Only GCC's early optimisations run. Later ones copy code for special cases, which makes run-time
values look like constants.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.base.process import run
from warpgauge.base.scratch import scratch
from warpgauge.binary.names import demangle
from warpgauge.model import UNKNOWN_DIM3, WarpgaugeError
from warpgauge.model.facts import AttributeCall, HostCalls, LaunchCall
from warpgauge.source.line_markers import user_file_test
from warpgauge.toolchain.compiler import HostCode
from warpgauge.toolchain.launches.gimple import HostFunction, HostProgram, Statement, constant, names_in
from warpgauge.toolchain.launches.guards import Guards
from warpgauge.toolchain.launches.host_markers import DONE, LAUNCH, Marked, mark
from warpgauge.toolchain.plan import Plan

# With -flto the compiler stops where the link would take over, which is just after the dumps.
_FLAGS = (
    *(
        "-O1",
        "-g0",
        "-S",
        "-w",
        "-flto",
        "-fno-fat-lto-objects",
        "-fno-thread-jumps",
        "-finline",
        "-ftree-vrp",
    ),
    *(
        "-fno-semantic-interposition",
        "-fno-sanitize=all",
        "-fno-openmp",
        "-Wfatal-errors",
        "-fpermissive",
        "--param=max-inline-insns-size=12",
    ),
    *("-fdump-tree-release_ssa-asmname-blocks=bodies", "-fdump-ipa-visibility=symbols"),
)
_SETS_ATTRIBUTE = re.compile(r"cu(?:da)?(?:Func|Kernel)SetAttribute")
_KEEPS_NO_ADDRESS = re.compile(rf"{LAUNCH}|(?:_ZL?\d+)?cuda(?:Func|Occupancy|Launch)")
# Recovery replaces an undefined type with a placeholder, whose sizeof is not the real type's.
_SIZED_PLACEHOLDER = re.compile(r"__warpgauge_any|sizeof\W*__warpgauge_value")
_MARKER_ARGUMENTS = 13


class NoDump(WarpgaugeError):
    """The host compiler refused the code or the flags."""


def host_calls(code: HostCode, own: tuple[str, ...], job: Job) -> HostCalls:
    """The launches and attribute calls in host code.

    Files in `own` are the user's even in a system folder.
    """
    removed = code.set_aside.removed if code.set_aside else ()
    marked = mark(code.text, user_file_test(code.plan.system_folders, own), removed)
    # Code made without cudafe++ may hold an unmarked launch, which only a GCC error reveals.
    if not marked.sites and not code.is_quick:
        return HostCalls(removed=removed)
    program = _compiled([marked.eager] if code.is_quick else [marked.eager, marked.plain], code.plan, job)
    launches = dict.fromkeys(_launches(program, marked))
    attributes, escaped = list(_attributes(program)), _escaped(program)
    symbols = [*escaped, *(each.kernel for each in attributes)]
    symbols += [name for each in launches for name in (each.caller, *each.callees)]
    names = demangle(filter(None, symbols), job)

    def readable(call: LaunchCall) -> LaunchCall:
        callees = tuple(names[each].signature for each in call.callees)
        return replace(call, callees=callees, caller=call.caller and names[call.caller].short)

    return HostCalls(
        tuple(map(readable, launches)),
        tuple(replace(each, kernel=each.kernel and names[each.kernel].signature) for each in attributes),
        frozenset(names[each].signature for each in escaped),
        _is_incomplete(code),
        removed,
    )


def _is_incomplete(code: HostCode) -> bool:
    if not code.set_aside:
        return False
    after_their_declaration = code.text.rpartition("extern __warpgauge_any")[2]
    return bool(code.set_aside.removed or _SIZED_PLACEHOLDER.search(after_their_declaration))


def _compiled(texts: list[bytes], plan: Plan, job: Job) -> HostProgram:
    command = [word for word in plan.finish if word != "-c"]
    for text in dict.fromkeys(texts):
        with scratch() as folder:
            (folder / "unit.cpp").write_bytes(text)
            finished = run([*command, *_FLAGS, "unit.cpp", "-o", "unit.s"], job, cwd=folder, env=plan.env)
            if finished.status == 0:
                dumps = (folder / name for name in ("bodies", "symbols"))
                return HostProgram(
                    *(each.read_text(errors="replace") if each.exists() else "" for each in dumps)
                )
    said = [line for line in finished.stderr.splitlines() if "error" in line]
    raise NoDump(f"{command[0]} gave no launch values, for which GCC is needed: {' '.join(said)[:400]}")


def _launches(program: HostProgram, marked: Marked) -> Iterator[LaunchCall]:
    launching = program.callers.get(LAUNCH, [])
    guards = Guards(program, {function.name for function in launching})
    for function in launching:
        for block, index, statement in function.statements():
            arguments = statement.arguments if statement.callee == LAUNCH else []
            number = constant(arguments[0]) if len(arguments) == _MARKER_ARGUMENTS else None
            if number is None:
                continue
            site, values = marked.sites[number], [constant(each) for each in arguments]
            callees = _called_until_done(function, block, index) if arguments[2] == "0B" else arguments[2:3]
            cluster = values[10], values[11], values[12]
            yield LaunchCall(
                site.location,
                site.ordinal,
                tuple(name for name in callees if name in program.symbols),
                grid=UNKNOWN_DIM3 if 0 in site.untrusted else (values[3], values[4], values[5]),
                block=UNKNOWN_DIM3 if 1 in site.untrusted else (values[6], values[7], values[8]),
                shared_bytes=None if 2 in site.untrusted else values[9],
                cluster=None if cluster == (0, 0, 0) else UNKNOWN_DIM3 if site.untrusted else cluster,
                cooperative=bool(values[1]),
                guard=guards.at(function, block),
                caller=None if site.function in function.name or "_ZZ" in function.name else function.name,
            )


def _called_until_done(function: HostFunction, block: int, index: int) -> list[str]:
    """The calls of one `<<<>>>` expression, but for those of launches within its arguments."""
    called, seen, waiting = [], set(), [(block, index + 1, 0)]
    while waiting:
        number, first, depth = waiting.pop()
        for statement in function.blocks[number].statements[first:]:
            depth += _opens(statement) - (statement.callee == DONE)
            if depth < 0:
                break
            if depth == 0 and statement.callee and not statement.target:
                called.append(statement.callee)
        else:
            new = [each for each in function.blocks[number].successors if each not in seen]
            seen.update(new)
            waiting += [(each, 0, depth) for each in new if each in function.blocks]
    return [name for name in called if name != DONE]


def _opens(statement: Statement) -> bool:
    return statement.callee == LAUNCH and statement.arguments[2:3] == ["0B"]


def _attributes(program: HostProgram) -> Iterator[AttributeCall]:
    for name, function in program.functions.items():
        if "SetAttribute" in function.text and not _SETS_ATTRIBUTE.search(name):
            for _, _, statement in function.statements():
                if _SETS_ATTRIBUTE.search(statement.callee) and len(statement.arguments) >= 3:
                    kernel, attribute, value = statement.arguments[:3]
                    if "cuKernel" in statement.callee:  # its kernel comes last
                        kernel, attribute, value = value, kernel, attribute
                    known = kernel if kernel in program.symbols else None
                    yield AttributeCall(known, constant(attribute), constant(value))


def _escaped(program: HostProgram) -> set[str]:
    escaped = set(program.in_tables)
    for function in program.functions.values():
        if not program.address_taken.isdisjoint(function.operands):
            for _, _, statement in function.statements():
                if not _KEEPS_NO_ADDRESS.match(statement.callee):
                    escaped |= program.address_taken.intersection(names_in(statement.value))
    return escaped
