"""Which architectures to compile for."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from warpgauge.model import ArchOrigin, Caveat, CaveatKind
from warpgauge.occupancy.architectures import (
    DEFAULT_ARCH,
    arch_name,
    arch_number,
    base_arch,
    is_known,
    known_and_unknown,
    named_gpu,
    unknown_notes,
)
from warpgauge.toolchain.discovery import Toolchain
from warpgauge.toolchain.options import Options, values
from warpgauge.toolchain.unit import Target

ARCH_OPTIONS = ("arch", "code", "gencode")
_ARCH = re.compile(r"(?:sm|compute|lto)_(\d{2,3}[af]?)\b")
_VIRTUAL = re.compile(r"\barch=([^,]*)")
_PTX = re.compile(r"compute_\w+")


def _named_in(text: str) -> list[str]:
    return [f"sm_{number}" for number in _ARCH.findall(text)]


def _code_for(virtual: str, code: str) -> list[Target]:
    return [Target(arch, "".join(_named_in(virtual)[-1:])) for arch in _named_in(code)]


def built_targets(options: Options, toolchain: Toolchain, local_arch: str | None) -> list[Target]:
    """The targets that the options build, oldest first. PTX-only compute_XX counts as sm_XX."""
    # The keywords of -gencode come in any order.
    pairs = [
        (",".join(_VIRTUAL.findall(spec)), _VIRTUAL.sub("", spec)) for spec in values(options, "gencode")
    ]
    targets: list[Target] = []
    for arch in values(options, "arch")[-1:]:
        if arch in ("all", "all-major"):
            chosen = [
                a for a in toolchain.archs if arch == "all" or a.endswith("0") or a == toolchain.archs[0]
            ]
            targets += map(Target, chosen)
        elif arch == "native":
            targets += [Target(local_arch)] if local_arch else []
        else:
            pairs.append((arch, ",".join(values(options, "code")) or arch))
    # A GPU runs machine code where there is some, so that goes before PTX for the same architecture.
    targets += [target for virtual, code in pairs for target in _code_for(virtual, _PTX.sub("", code))]
    targets += [target for pair in pairs for target in _code_for(*pair)]
    virtual = tuple(sorted({arch_number(target.virtual or target.arch) for target in targets}))
    by_arch = {target.arch: target for target in reversed(targets)}
    ordered = sorted(by_arch.values(), key=lambda target: (arch_number(target.arch), target.arch))
    return [replace(target, arch_list=virtual if len(virtual) > 1 else ()) for target in ordered]


@dataclass(frozen=True)
class Choice:
    targets: list[Target]  # first the one that the editor's hints show
    origin: ArchOrigin  # why that one is first
    notes: tuple[str, ...] = ()
    caveats: tuple[Caveat, ...] = ()


def choose_targets(
    asked: tuple[str, ...], built: list[Target], toolchain: Toolchain, local_arch: str | None
) -> Choice:
    if asked:
        known, unknown = known_and_unknown(asked)
        targets = list(dict.fromkeys(_as_built(name, built) for name in known))
        for target in targets:
            toolchain.require(target.arch)
        return Choice(targets, ArchOrigin.CHOSEN, unknown_notes(unknown))
    if built:
        return _of_the_build(built, toolchain, local_arch)
    if local_arch and is_known(local_arch) and toolchain.supports(local_arch):
        return Choice([Target(local_arch)], ArchOrigin.GPU)
    default = DEFAULT_ARCH if toolchain.supports(DEFAULT_ARCH) else toolchain.archs[-1]
    notes = unknown_notes([local_arch] if local_arch and not is_known(local_arch) else [])
    return Choice([Target(default)], ArchOrigin.DEFAULT, notes)


def _of_the_build(built: list[Target], toolchain: Toolchain, local_arch: str | None) -> Choice:
    unknown = [target.arch for target in built if not is_known(target.arch)]
    known = [target for target in built if is_known(target.arch)]
    usable = [target for target in reversed(known) if toolchain.supports(target.arch)]
    notes = unknown_notes(unknown)
    if refused := [target.arch for target in known if target not in usable]:
        notes += (f"Left out, as nvcc {toolchain.version} cannot compile for it: {', '.join(refused)}.",)
    if not usable:
        wanted = (unknown or refused)[-1]
        kind = CaveatKind.UNKNOWN_ARCHITECTURE if unknown else CaveatKind.REFUSED_ARCHITECTURE
        return Choice(
            [Target(_nearest(wanted, toolchain))], ArchOrigin.NEAREST, notes, (Caveat(kind, wanted),)
        )
    if old := [each.virtual for each in usable if each.virtual and not toolchain.supports(each.virtual)]:
        usable = [
            replace(each, virtual=_nearest(each.virtual, toolchain)) if each.virtual in old else each
            for each in usable
        ]
        return Choice(usable, ArchOrigin.NEAREST, notes, (Caveat(CaveatKind.REFUSED_ARCHITECTURE, old[0]),))
    local = [target for target in usable if base_arch(target.arch) == local_arch]
    origin = ArchOrigin.BUILD_AND_GPU if local else ArchOrigin.BUILD_NEWEST if built[1:] else ArchOrigin.BUILD
    return Choice(list(dict.fromkeys([*local, *usable])), origin, notes)


def _as_built(name: str, built: list[Target]) -> Target:
    """The build's target for a name. A GPU's name matches any variant that is built, such as sm_90a."""
    arch = arch_name(name)
    same = (t for t in reversed(built) if t.arch == arch or (named_gpu(name) and base_arch(t.arch) == arch))
    return next(same, Target(arch))


def _nearest(arch: str, toolchain: Toolchain) -> str:
    return min(filter(is_known, toolchain.archs), key=lambda each: abs(arch_number(each) - arch_number(arch)))


def with_drivers_compile(
    choice: Choice, options: Options, built: list[Target], toolchain: Toolchain, local_arch: str | None
) -> Choice:
    """A GPU that the build has no machine code for runs the build's newest PTX, assembled by the driver."""
    specs = [*values(options, "code"), *(_VIRTUAL.sub("", each) for each in values(options, "gencode"))]
    embedded = [arch for each in specs for ptx in _PTX.findall(each) for arch in _named_in(ptx)]
    if not values(options, "code"):  # -arch alone embeds its PTX too, and so does nvcc's default
        embedded += (
            _named_in(" ".join(values(options, "arch")[-1:]))
            if values(options, *ARCH_OPTIONS)
            else [built[0].arch]
        )

    def as_run(arch: str) -> Target | None:
        number = arch_number(arch)
        # Machine code runs on later GPUs of the same generation.
        if any(number // 10 == (own := arch_number(each.arch)) // 10 and own <= number for each in built):
            return None
        older = [
            each
            for each in embedded
            if each == base_arch(each) and arch_number(each) < number and toolchain.supports(each)
        ]
        return (
            Target(arch, max(older, key=arch_number), built[0].arch_list)
            if older and arch == base_arch(arch)
            else None
        )

    targets, origin = choice.targets, choice.origin
    if origin == ArchOrigin.CHOSEN:
        targets = [as_run(each.arch) or each for each in targets]
    elif (
        local_arch
        and is_known(local_arch)
        and toolchain.supports(local_arch)
        and (local := as_run(local_arch))
    ):
        targets, origin = [local, *targets], ArchOrigin.JUST_IN_TIME
    notes = (
        f"The build has no machine code for {each.arch}: this is its PTX for {each.virtual}, "
        "assembled as the driver would."
        for each in targets
        if each not in choice.targets
    )
    return replace(choice, targets=targets, origin=origin, notes=(*choice.notes, *notes))
