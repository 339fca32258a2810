"""Figures for kernel templates that nothing instantiates: of their defaults, or of what a comment names."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.backends.backend import Backend, Request
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.accesses import predicted_accesses
from warpgauge.engine.variants.builder import Builder, Built
from warpgauge.engine.variants.recipes import Definition, Recipe
from warpgauge.model import Access, Kernel, Preview, Template, WarpgaugeError
from warpgauge.source.signatures import Signature, signatures
from warpgauge.source.sweeps import shown_instances
from warpgauge.source.templates import template_parameters

# Where one instance breaks the compile of all, so many are compiled by themselves.
_MOST_COMPILED_APART = 16


@dataclass(frozen=True)
class Previews:
    shown: tuple[Preview, ...] = ()
    codes: Mapping[Kernel, DeviceCode] = field(default_factory=dict)  # that of each previewed instance

    def accesses(self, text_of: Callable[[str], str], cache: Cache, job: Job) -> tuple[Access, ...]:
        accesses: tuple[Access, ...] = ()
        for code in {id(code): code for code in self.codes.values()}.values():
            kernels = [kernel for kernel, own in self.codes.items() if own is code]
            accesses += predicted_accesses(code, kernels, (), text_of, cache, job).accesses
        return accesses

    def listed_in(self, analysis: Analysis) -> Analysis:
        """The analysis as if the file made these instances, but with no findings about them."""
        if not self.codes:
            return analysis
        first, *others = analysis.artifacts
        first = replace(first, code_of=lambda kernel: self.codes.get(kernel) or analysis.code_with(kernel))
        return replace(analysis, report=analysis.report.listing_previews(), artifacts=(first, *others))


def previews(
    templates: Sequence[Template],
    backend: Backend,
    request: Request,
    code: DeviceCode,
    text_of: Callable[[str], str],
) -> Previews:
    wanted: list[tuple[Template, Recipe]] = []
    for template in templates:
        text = text_of(template.path)
        signature = next(s for s in signatures(text) if (s.name, s.line) == (template.name, template.line))
        kernel = Definition(template.name, template.path, template.line, signature)
        wanted += ((template, Recipe(kernel, arguments)) for arguments in _instances(text, signature))
    if not wanted:
        return Previews()
    builder, job = Builder(backend, request, code, text_of, [recipe for _, recipe in wanted]), request.job
    built = builder.whole(range(len(wanted)), job)
    if wanted[1:] and any(each.error for each in built):
        built = [builder.build(number, job) for number in range(min(len(wanted), _MOST_COMPILED_APART))]
    grouped: dict[Template, list[tuple[Recipe, Built]]] = {}
    for (template, recipe), result in zip(wanted, built, strict=False):
        grouped.setdefault(template, []).append((recipe, result))
    shown = tuple(
        Preview(
            template,
            tuple(dict.fromkeys(each.kernel for _, each in results if each.kernel)),
            tuple((_name(recipe), each.failure) for recipe, each in results if each.failure),
            has_defaults=not any(recipe.arguments for recipe, _ in results),
        )
        for template, results in grouped.items()
    )
    return Previews(shown, {each.kernel: each.code for each in built if each.kernel})


def _instances(text: str, signature: Signature) -> list[tuple[str, ...]]:
    try:
        named = shown_instances(text, signature)
    except WarpgaugeError:  # bad-setting says why
        return []
    parameters = template_parameters(text, signature)
    return named or [()] * (bool(parameters) and all(each.default is not None for each in parameters))


def _name(recipe: Recipe) -> str:
    return f"{recipe.kernel.name}<{', '.join(recipe.arguments or ())}>"
