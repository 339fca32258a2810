"""Machine code from nvdisasm: each instruction with its source line, and whether it is a spill."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from warpgauge.base.files import stamps
from warpgauge.base.jobs import Job
from warpgauge.base.parallel import in_parallel
from warpgauge.base.paths import canonical
from warpgauge.base.process import run
from warpgauge.base.scratch import scratch
from warpgauge.binary.elf import Elf, read_elf
from warpgauge.binary.tools import wheel_program
from warpgauge.model import Location, WarpgaugeError
from warpgauge.source.line_markers import unquoted

OLDEST_DISASSEMBLED = 75  # the nvdisasm of CUDA 13 reads no architecture before sm_75
_INSTRUCTION_BYTES = 16
# This saves a quarter of a short run. It also drops the marks on spills, which raw code lacks anyway.
_NO_DATAFLOW = "--no-dataflow"
_LINE = re.compile(
    r"""^\s*\.section\s+\.text\.(?P<section>[^,\s]+)
      | ^\s*\.type\s+(?P<function>[^,\s]+),@function
      | ^\s*//\#\#\ File\ "(?P<path>.*?)",\ line\ (?P<line>\d{1,9})(?P<inlined>\ inlined\ at)?
      | ^(?P<label>\.L[\w$.]+):
      | ^\s*/\*(?P<offset>[0-9a-f]{4,16})\*/(?P<text>[^;\n]*)(?P<after>.*)""",
    re.VERBOSE | re.MULTILINE,
)
_ANNOTATION = re.compile(r'\(\*".*?"\*\)')
_RAW_LINE = re.compile(r"^ */\*([0-9a-f]{4,16})\*/([^;\n]*)", re.MULTILINE)
_RAW_JUMP = re.compile(r"((?:@\S+ )?(?:BRA|BSSY|CALL\.REL)\b.* )0x([0-9a-f]+)")
_LIVE_REGISTERS = re.compile(r"// \|\s*(\d{1,3})\s*\|")
_MARKS = re.compile(r"// \|\s*\d{1,3} ([ :^vx]*)\|")


@dataclass(frozen=True)
class Instruction:
    offset: int
    text: str  # with its predicate, without the semicolon
    function: str  # mangled: the listed function, or a callee that was compiled into it
    places: tuple[Location, ...] = ()  # its own line, then each call that it was inlined at
    is_spill: bool = False  # a store of a spilled register, or its refill
    label: str | None = None  # the label that branches use to jump here


def disassemble(cubin: bytes, functions: Iterable[str], job: Job) -> dict[str, tuple[Instruction, ...]]:
    """Each function's instructions, by mangled name.

    In relocatable and debug code callees are separate functions, so list them too if they are wanted.
    """
    return instructions_in(_listing(cubin, functions, job, "--print-line-info-inline"))


def disassemble_together(
    kernels: Sequence[tuple[bytes, str]], arch: str, job: Job
) -> list[tuple[Instruction, ...]]:
    """The instructions of a kernel from each cubin, by its mangled name. They may lack lines and spills.

    nvdisasm takes only one file, so it gets the kernels' code end to end, as raw instructions.
    """
    elves = [(read_elf(cubin), name) for cubin, name in kernels]
    codes = [_raw_code(elf, name) if kernels[1:] else b"" for elf, name in elves]
    texts, listings, start = _raw_texts(b"".join(codes), arch, job), [], 0
    for (elf, name), code in zip(elves, codes, strict=True):
        offsets = range(0, len(code), _INSTRUCTION_BYTES)
        own = {offset: texts[start + offset] for offset in offsets if start + offset in texts}
        listings.append(tuple(_from_raw(own, start, _functions_in(elf, name))))
        start += len(code)

    def alone(number: int, part: Job) -> tuple[Instruction, ...]:
        cubin, name = kernels[number]
        return disassemble(cubin, [name], part).get(name, ())

    left = [number for number, code in enumerate(codes) if not code]
    for listing, number in zip(in_parallel(left, alone, job), left, strict=True):
        if isinstance(listing, WarpgaugeError):
            raise listing
        listings[number] = listing
    return listings


def _raw_texts(code: bytes, arch: str, job: Job) -> dict[int, str]:
    """By address."""
    listing = _nvdisasm(code, job, "--binary", f"SM{arch[3:]}", _NO_DATAFLOW) if code else ""
    return {int(address, 16): " ".join(text.split()) for address, text in _RAW_LINE.findall(listing)}


def _raw_code(elf: Elf, kernel: str) -> bytes:
    """Empty where the loader fills in addresses, which only the whole cubin can name."""
    relocations = (elf.sections.get(f".{kind}.text.{kernel}") for kind in ("rel", "rela"))
    code = elf.sections.get(f".text.{kernel}")
    return b"" if not code or any(table and table.content for table in relocations) else bytes(code.content)


def _functions_in(elf: Elf, kernel: str) -> dict[int, str]:
    """The kernel and the callees that were compiled into it, by their offsets."""
    sections = {symbol.section for symbol in elf.symbols if symbol.name == kernel}
    return {0: kernel} | {
        symbol.offset: symbol.name.removeprefix(f"${kernel}$")
        for symbol in elf.symbols
        if symbol.is_function and symbol.section in sections
    }


def _from_raw(texts: Mapping[int, str], start: int, functions: Mapping[int, str]) -> Iterator[Instruction]:
    """Raw code jumps to addresses, in which the kernel begins at `start`. These become labels and names."""
    jumps = {offset: jump for offset, text in texts.items() if (jump := _RAW_JUMP.fullmatch(text))}
    targets = {offset: int(jump[2], 16) - start for offset, jump in jumps.items()}
    labels, function = {target: f".L_x_{target:x}" for target in targets.values()}, ""
    for offset, text in texts.items():
        function = functions.get(offset, function)
        if offset in jumps:
            callee = functions.get(targets[offset]) if "CALL" in text else None
            text = f"{jumps[offset][1]}`({callee or labels[targets[offset]]})"
        yield Instruction(offset, text, function, label=labels.get(offset))


def live_registers(cubin: bytes, functions: Iterable[str], job: Job) -> dict[str, dict[int, int]]:
    """Live register counts by mangled name and instruction offset. nvdisasm prints no lines with these."""
    counts: dict[str, dict[int, int]] = {}
    current: dict[int, int] = {}
    for match in _LINE.finditer(_listing(cubin, functions, job, "--life-range-mode", "count")):
        if match["section"]:
            current = counts.setdefault(match["section"], {})
        elif match["offset"] and (count := _LIVE_REGISTERS.search(match["text"] + match["after"])):
            current[int(match["offset"], 16)] = int(count[1])
    return counts


def register_marks(cubin: bytes, functions: Iterable[str], job: Job) -> dict[str, dict[int, str]]:
    """By mangled name and offset, a mark for each register from R0 on.

    It is `^` where the instruction writes it, `v` where it reads it, `x` for both, `:` where it only stays
    live, and else a blank.
    """
    marks: dict[str, dict[int, str]] = {}
    current: dict[int, str] = {}
    for match in _LINE.finditer(_listing(cubin, functions, job, "--life-range-mode", "narrow")):
        if match["section"]:
            current = marks.setdefault(match["section"], {})
        elif match["offset"] and (row := _MARKS.search(match["text"] + match["after"])):
            current[int(match["offset"], 16)] = row[1]
    return marks


def instructions_in(listing: str) -> dict[str, tuple[Instruction, ...]]:
    sections: dict[str, list[Instruction]] = {}
    current: list[Instruction] = []
    places: tuple[Location, ...] = ()
    section, function, label, continues = "", "", None, False
    for match in _LINE.finditer(listing):
        if match["section"]:
            section = function = match["section"]
            current, places, label = sections.setdefault(section, []), (), None
        elif match["function"]:
            # A library routine has no source lines, and must not inherit the kernel's last line.
            function, places = match["function"].removeprefix(f"${section}$"), ()
        elif match["line"]:
            place = Location(canonical(_path_in(match["path"]).replace("\0", "")), int(match["line"]))
            places, continues = (*places, place) if continues else (place,), bool(match["inlined"])
        elif match["label"]:
            label = match["label"]
        else:
            text = " ".join(_ANNOTATION.sub("", match["text"]).split())
            is_spill = "SpillRefill" in match["text"]
            current.append(Instruction(int(match["offset"], 16), text, function, places, is_spill, label))
            label, continues = None, False
    return {name: tuple(instructions) for name, instructions in sections.items()}


def _path_in(literal: str) -> str:
    """An accent comes in octal. In a file's own name, its last backslash has become a slash on the way."""
    path = unquoted(os.fsencode(literal))
    if path.isprintable():
        return path
    mended = unquoted(os.fsencode(re.sub(r"/(?=[23][0-7]{2}[^/]*$)", r"\\", literal)))
    return mended if mended.isprintable() else path


def disassembler_key() -> object:
    """For the cache, since another release may read the same code differently."""
    return stamps(filter(None, [wheel_program("nvdisasm")]))


def _listing(cubin: bytes, functions: Iterable[str], job: Job, *flags: str) -> str:
    wanted = set(functions)
    # nvdisasm chooses functions only by their index in the symbol table.
    indices = [
        str(each.index) for each in read_elf(cubin).symbols if each.is_function and each.name in wanted
    ]
    return (
        _nvdisasm(cubin, job, "--print-code", *flags, "--cuda-function-index", ",".join(indices))
        if indices
        else ""
    )


def _nvdisasm(code: bytes, job: Job, *flags: str) -> str:
    program = wheel_program("nvdisasm")
    if not program:
        raise WarpgaugeError("nvdisasm was not found: install the package nvidia-cuda-nvdisasm")
    with scratch() as folder:
        (folder / "unit.cubin").write_bytes(code)
        (folder / "flags").write_text(
            " ".join(flags) + "\n"
        )  # a list of functions may be too long an argument
        finished = run([program, "--options-file", "flags", "unit.cubin"], job, cwd=folder)
    if finished.status:
        raise WarpgaugeError(f"nvdisasm failed: {finished.stderr.strip()[:300]}")
    return os.fsdecode(finished.stdout)
