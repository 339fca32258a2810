"""Extracts cubins and PTX from objects, libraries, executables and wheels, with cuobjdump."""

from __future__ import annotations

import os
import re
import shutil
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from warpgauge.base.jobs import Job
from warpgauge.base.process import Finished, run
from warpgauge.binary import fatbins
from warpgauge.binary.disassembly import Instruction
from warpgauge.binary.tools import wheel_program
from warpgauge.model import WarpgaugeError

_MAGIC_NUMBERS = (b"\x7fELF", b"!<arch>\n", fatbins.MAGIC_NUMBER, b"MZ\x90\x00")
_SUFFIXES = (".cubin", ".fatbin", ".o", ".obj", ".a", ".lib", ".so", ".dll", ".exe", ".whl")
_MOST_UNPACKED_GB = 16
_EXTRACTED = re.compile(r"(?:\.(\d+))?\.(sm_(\d+)[af]?)\.(cubin|ptx)\Z")
_FUNCTION = re.compile(
    r"^ Function (\S+):\n +REG:(\d{1,3}) STACK:(\d{1,12}|UNKNOWN) SHARED:(\d{1,12})", re.MULTILINE
)
_WIDTH = re.compile(r"\b(STL|LDL)\b(?:\.[A-Z]+\b)*(?:\.[US]?(8|16|32|64|128)\b)?")


@dataclass(frozen=True)
class EmbeddedCode:
    path: Path
    arch: str
    is_ptx: bool
    fatbin: int = 0  # of those in its folder; a fatbin holds one source file's code for each target


@dataclass(frozen=True)
class Resources:
    registers: int
    stack_bytes: int | None  # None where a kernel recurses
    shared_bytes: int  # from sm_90 on, includes the shared memory that the system reserves
    constant_bytes: int


def is_ptx(path: str) -> bool:
    return path.lower().endswith(".ptx")


def is_prebuilt(path: str) -> bool:
    if is_ptx(path) or path.lower().endswith(_SUFFIXES):
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(8).startswith(_MAGIC_NUMBERS)


def _cuobjdump(job: Job, folder: Path, *arguments: str) -> Finished:
    if not (program := wheel_program("cuobjdump")):
        raise WarpgaugeError("cuobjdump was not found: install the package nvidia-cuda-cuobjdump")
    return run([program, *arguments], job, cwd=folder)


def extracted(path: str, folder: Path, job: Job) -> list[EmbeddedCode]:
    """Writes each cubin and PTX module into `folder`."""
    if not os.path.isfile(path):
        raise WarpgaugeError(f"{path} is not a regular file")
    found, said = (
        _in_wheel(path, folder, job) if path.lower().endswith(".whl") else _in_binary(path, folder, job)
    )
    if not found:
        cause = "" if not said or "does not contain device code" in said else f" ({said})"
        raise WarpgaugeError(f"{path} holds no GPU code that cuobjdump can read{cause}")
    return found


def _in_binary(path: str, folder: Path, job: Job) -> tuple[list[EmbeddedCode], str]:
    """With cuobjdump's complaint."""
    finished = _cuobjdump(job, folder, "--extract-elf", "all", "--extract-ptx", "all", path)
    found = [(each, match) for each in folder.iterdir() if (match := _EXTRACTED.search(each.name))]
    found.sort(key=lambda pair: (int(pair[1][1] or 0), pair[0].name))
    said = " ".join(finished.stderr.partition(":")[2].split())[:200]
    if not found:
        return [], said
    cubins, ptx = ([int(match[3]) for _, match in found if match[4] == kind] for kind in ("cubin", "ptx"))
    of_cubins, of_ptx = map(iter, fatbins.fatbin_numbers(path, cubins, ptx))
    return [
        EmbeddedCode(file, match[2], match[4] == "ptx", next(of_ptx if match[4] == "ptx" else of_cubins))
        for file, match in found
    ], said


def _in_wheel(path: str, folder: Path, job: Job) -> tuple[list[EmbeddedCode], str]:
    """Members are unpacked under names of our own, so none can lead out of the folder."""
    import zipfile  # every check imports this module, and few read a wheel

    found: list[EmbeddedCode] = []
    try:
        with zipfile.ZipFile(path) as wheel:
            if sum(member.file_size for member in wheel.infolist()) > _MOST_UNPACKED_GB * 2**30:
                raise WarpgaugeError(f"{path} unpacks to more than {_MOST_UNPACKED_GB} GB")
            for number, member in enumerate(wheel.infolist()):
                job.check()
                with wheel.open(member) as packed:
                    if not (start := packed.read(8)).startswith(_MAGIC_NUMBERS):
                        continue
                    (own := folder / str(number)).mkdir()
                    with (own / "member").open("wb") as unpacked:
                        unpacked.write(start)
                        shutil.copyfileobj(packed, unpacked)
                found += _in_binary(unpacked.name, own, job)[0]
                os.remove(unpacked.name)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise WarpgaugeError(f"{path} is not a wheel that can be unpacked: {error}") from error
    return found, ""


def resources(part: EmbeddedCode, job: Job) -> dict[str, Resources]:
    finished = _cuobjdump(job, part.path.parent, "--dump-resource-usage", str(part.path))
    if finished.status:
        raise WarpgaugeError(f"cuobjdump cannot read its GPU code: {finished.stderr.strip()[:200]}")
    return resources_in(os.fsdecode(finished.stdout))


def resources_in(listing: str) -> dict[str, Resources]:
    constant = re.search(r"Common:\n.*CONSTANT\[3\]:(\d{1,12})", listing)
    return {
        name: Resources(
            int(registers),
            int(stack) if stack.isdecimal() else None,
            int(shared),
            int(constant[1]) if constant else 0,
        )
        for name, registers, stack, shared in _FUNCTION.findall(listing)
    }


def spill_bytes(instructions: Iterable[Instruction]) -> tuple[int, int]:
    """Spill bytes stored and loaded: as in ptxas, the summed widths of the instructions tagged as spills."""
    totals = {"STL": 0, "LDL": 0}
    for instruction in instructions:
        if instruction.is_spill and (match := _WIDTH.search(instruction.text)):
            totals[match[1]] += int(match[2] or 32) // 8
    return totals["STL"], totals["LDL"]
