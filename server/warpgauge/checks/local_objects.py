"""What the findings about objects in local memory have in common."""

from __future__ import annotations

from warpgauge.checks.check import Subject, TextOf
from warpgauge.checks.places import signature_of
from warpgauge.model import Kernel
from warpgauge.model.facts import LocalObject, LocalUse
from warpgauge.source.signatures import Parameter


def objects_by_size(subject: Subject) -> list[tuple[Kernel, LocalObject]]:
    """Each kernel's local objects, largest first, since only the first finding in a place is shown."""
    objects = subject.fact(LocalUse).objects
    pairs = [(kernel, each) for kernel in subject.kernels for each in objects.get(kernel.mangled_name, ())]
    return sorted(pairs, key=lambda pair: -pair[1].size_bytes)


def parameter_of(kernel: Kernel, number: int, text: str) -> Parameter | None:
    """The parameter at this index. The last parameter may be a pack, which stands for all later indices."""
    signature = signature_of(kernel, text)
    parameters = signature.parameters if signature else ()
    return parameters[min(number, len(parameters) - 1)] if parameters else None


def is_argument_copy(kernel: Kernel, found: LocalObject, text_of: TextOf) -> bool:
    """Whether the compiler copied a parameter. A __grid_constant__ one is copied only by the user's code."""
    if found.parameter is None:
        return False
    text = text_of(kernel.path)
    parameter = parameter_of(kernel, found.parameter, text)
    return not parameter or "__grid_constant__" not in parameter.span.of(text)
