"""Which architectures to compile for."""

from __future__ import annotations

import re
from dataclasses import replace

from warpgauge.model import ArchOrigin
from warpgauge.occupancy.architectures import arch_name, arch_number, architectures, base_arch, named_gpu
from warpgauge.toolchain.discovery import Toolchain
from warpgauge.toolchain.options import Options, values
from warpgauge.toolchain.unit import Target

DEFAULT_ARCH = "sm_90"
ARCH_OPTIONS = ("arch", "code", "gencode")
_ARCH = re.compile(r"(?:sm|compute|lto)_(\d{2,3}[af]?)\b")


def _named_in(text: str) -> list[str]:
    return [f"sm_{number}" for number in _ARCH.findall(text)]


def _code_for(virtual: str, code: str) -> list[Target]:
    return [Target(arch, "".join(_named_in(virtual)[:1])) for arch in _named_in(code)]


def built_targets(options: Options, toolchain: Toolchain, local_arch: str | None) -> list[Target]:
    """The targets that the options build, oldest first. PTX-only compute_XX counts as sm_XX."""
    targets = [t for spec in values(options, "gencode") for t in _code_for(*spec.partition("code=")[::2])]
    for arch in values(options, "arch")[-1:]:
        if arch in ("all", "all-major"):
            chosen = [
                a for a in toolchain.archs if arch == "all" or a.endswith("0") or a == toolchain.archs[0]
            ]
            targets += map(Target, chosen)
        elif arch == "native":
            targets += [Target(local_arch)] if local_arch else []
        else:
            targets += _code_for(arch, ",".join(values(options, "code")) or arch)
    virtual = tuple(sorted({arch_number(target.virtual or target.arch) for target in targets}))
    by_arch = {target.arch: target for target in reversed(targets)}
    ordered = sorted(by_arch.values(), key=lambda target: (arch_number(target.arch), target.arch))
    return [replace(target, arch_list=virtual if len(virtual) > 1 else ()) for target in ordered]


def choose_targets(
    asked: tuple[str, ...], built: list[Target], toolchain: Toolchain, local_arch: str | None
) -> tuple[list[Target], ArchOrigin]:
    """The targets, first the one that the editor's hints show, and the reason that it was chosen."""
    if asked:
        targets = list(dict.fromkeys(_as_built(name, built) for name in asked))
        for target in targets:
            toolchain.require(target.arch)
        return targets, ArchOrigin.CHOSEN
    if built:
        usable = [
            t for t in reversed(built) if toolchain.supports(t.arch) and base_arch(t.arch) in architectures()
        ]
        if not usable:
            toolchain.require(arch_name(built[-1].arch))
        local = [target for target in usable if base_arch(target.arch) == local_arch]
        reason = (
            ArchOrigin.BUILD_AND_GPU if local else ArchOrigin.BUILD_NEWEST if built[1:] else ArchOrigin.BUILD
        )
        return list(dict.fromkeys([*local, *usable])), reason
    if local_arch and toolchain.supports(local_arch):
        return [Target(local_arch)], ArchOrigin.GPU
    return [
        Target(DEFAULT_ARCH if toolchain.supports(DEFAULT_ARCH) else toolchain.archs[-1])
    ], ArchOrigin.DEFAULT


def _as_built(name: str, built: list[Target]) -> Target:
    """The build's target for a name. A GPU's name matches any variant that is built, such as sm_90a."""
    arch = arch_name(name)
    same = (t for t in reversed(built) if t.arch == arch or (named_gpu(name) and base_arch(t.arch) == arch))
    return next(same, Target(arch))
