"""The kernel that a sweep is about. It need not have an instance, and its file need not compile as it is."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from warpgauge.base.jobs import Job
from warpgauge.checks.places import signature_of
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.variants.recipes import Definition, Recipe
from warpgauge.features.kernel_choice import (
    AmbiguousName,
    instances_at,
    instances_named,
    no_such_kernel,
)
from warpgauge.features.kernel_patterns import KernelPattern
from warpgauge.model import Kernel, Snapshot, Stage, WarpgaugeError
from warpgauge.model.kernels import most_demanding
from warpgauge.source.definitions import all_constant_values, definitions_of
from warpgauge.source.notations import notations
from warpgauge.source.signatures import Signature, signature_around, signatures
from warpgauge.source.sweeps import shown_instances
from warpgauge.source.templates import (
    TemplateParameter,
    arguments_in,
    list_at,
    names_in,
    template_arguments,
    template_parameters,
)
from warpgauge.source.text import Lines, Span, code_only, without_comments
from warpgauge.toolchain.options import Options


@dataclass(frozen=True)
class Mention:
    """A place that names an instance, such as a launch."""

    path: str
    text: str
    arguments: list[Span]
    offset: int

    def argument(self, at: int) -> str | None:
        return " ".join(self.arguments[at].of(self.text).split()) if at < len(self.arguments) else None

    def __str__(self) -> str:
        return f"{os.path.basename(self.path)}:{Lines(self.text).line_of(self.offset)}"


@dataclass(frozen=True)
class SweptAddress:
    """Plain data from which a worker finds the same subject. Its compile then comes from the cache."""

    snapshot: Snapshot
    part: int | None
    kernel: Definition
    instance: tuple[str, ...]
    is_named: bool

    def swept(self, analyzer: Analyzer, job: Job) -> Swept:
        whole = analyzer.analyze(self.snapshot, job, Stage.FIGURES)
        analysis = whole if self.part is None else whole.parts[self.part]
        return Swept(whole, analysis, self.kernel, self.instance, self.is_named)


@dataclass(frozen=True)
class Swept:
    whole: Analysis  # of the file
    analysis: Analysis  # of the part that has the kernel, if the file has parts
    kernel: Definition
    instance: tuple[str, ...] = ()  # the template arguments of an instance that the file or the user names
    is_named: bool = False  # the user named it, so its arguments count before the defaults

    @property
    def address(self) -> SweptAddress:
        part = next((number for number, part in enumerate(self.whole.parts) if part is self.analysis), None)
        return SweptAddress(self.whole.snapshot, part, self.kernel, self.instance, self.is_named)

    @property
    def text(self) -> str:
        return self.analysis.text_of(self.kernel.path)

    @cached_property
    def parameters(self) -> list[TemplateParameter]:
        signature = self.kernel.signature
        return template_parameters(self.text, signature) if signature and signature.is_template else []

    @property
    def is_unused(self) -> bool:
        """Whether it is a template of which the code makes no instance."""
        return any(each.line == self.kernel.line for each in self.analysis.report.not_instantiated)

    @cached_property
    def texts(self) -> dict[str, str]:
        """Of the user's files, the kernel's own first."""
        paths = (self.kernel.path, *sorted(self.analysis.code_for().files))
        return {path: self.analysis.text_of(path) for path in dict.fromkeys(paths)}

    @cached_property
    def mentions(self) -> list[Mention]:
        found = []
        for path, text in self.texts.items():
            code, specialised = code_only(text), {each.name_span.start for each in signatures(text)}
            for match in re.finditer(rf"\b{self.kernel.name}\s*<(?!<)", code):
                if match.start() not in specialised:
                    found.append(Mention(path, text, list_at(code, match.end())[0], match.start()))
        return found

    @property
    def options(self) -> Options:
        return self.analysis.code_for().unit.options

    def used_at(self, path: str) -> int | None:
        """A place in the kernel's body, if that is in this file."""
        signature = self.kernel.signature
        return signature.body.start if signature and path == self.kernel.path else None

    def is_parameter(self, name: str) -> bool:
        return any(each.name == name for each in self.parameters)

    def is_in_python(self, name: str) -> bool:
        """Whether the Python code that makes the text has a variable or a field of this name."""
        text = self.analysis.snapshot.embedded
        return bool(text and name in text.python_names)

    def fixed(self, swept: Iterable[str]) -> dict[str, str]:
        """The values from an existing instance, for the parameters that are not swept."""
        written = max((len(each.arguments) for each in self.mentions), default=0)
        return {
            each.name: ", ".join(self.instance[at:]) if each.is_pack else self.instance[at]
            for at, each in enumerate(self.parameters[: len(self.instance)])
            if each.name not in swept
            and (each.default is None or (each.name and (self.is_named or at < written)))
        }

    def recipe(self, values: Mapping[str, str]) -> Recipe:
        definitions = tuple(each for each in values.items() if not self.is_parameter(each[0]))
        if not self.parameters:
            return Recipe(self.kernel, None, definitions)
        try:
            arguments = template_arguments(self.parameters, {**self.fixed(values), **values})
        except WarpgaugeError as error:
            raise WarpgaugeError(
                f"{self.kernel.name} has no instance, and {error}; give values to try"
            ) from None
        return Recipe(self.kernel, arguments, definitions)

    def unswept_value(self, name: str) -> str | None:
        """What the code or the build gives a name: as a template parameter, a macro or a constant."""
        if parameter := next((each for each in self.parameters if each.name == name), None):
            return self.fixed(()).get(name, parameter.default)
        if (value := macro_in(self.options, name)) is not None:
            return value
        for path, text in self.texts.items():
            spans = definitions_of(text, name, self.used_at(path))
            if found := {span.of(without_comments(text)).strip() for span in spans}:
                return found.pop() if len(found) == 1 else None
        return None

    def require_known(self, names: Collection[str]) -> None:
        for name in (each for each in names if not self.is_parameter(each)):
            self._require_no_argument(name, names)
            is_used = any(re.search(rf"\b{name}\b", without_comments(text)) for text in self.texts.values())
            if not is_used and not self.is_in_python(name) and self.unswept_value(name) is None:
                listed = ", ".join(each.name for each in self.parameters if each.name)
                has = f"; the template parameters of {self.kernel.name} are {listed}" if listed else ""
                raise WarpgaugeError(f"{name} is nowhere in the code{has}")
            is_local = any(any(all_constant_values(text, name)) for text in self.texts.values())
            if is_local and not any(definitions_of(t, name, self.used_at(p)) for p, t in self.texts.items()):
                raise WarpgaugeError(f"{name} is local to another function than {self.kernel.name}")

    def _require_no_argument(self, name: str, swept: Collection[str]) -> None:
        """A parameter that is not swept keeps its value, so it would not follow the name."""
        for at, parameter in enumerate(self.parameters):
            for mention in self.mentions if parameter.name not in (*swept, "") and not self.is_named else ():
                if name in self._names_behind(mention.argument(at) or "", mention):
                    raise WarpgaugeError(
                        f"{name} sets the template parameter {parameter.name} at {mention}; "
                        f"try values of {parameter.name}"
                    )

    def _names_behind(self, expression: str, mention: Mention) -> set[str]:
        found, waiting = set[str](), names_in(expression)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                for path, text in self.texts.items():
                    spans = definitions_of(text, name, mention.offset if path == mention.path else None)
                    waiting += (each for span in spans for each in names_in(span.of(without_comments(text))))
        return found


def macro_in(options: Options, name: str) -> str | None:
    """The value that the last -D gives it."""
    for option in reversed(options):
        macro, equals, value = (option.value or "").partition("=")
        if option.name == "D" and macro == name:
            return value if equals else "1"
    return None


def swept_named(analysis: Analysis, name: str) -> Swept:
    path, kernels, pattern = analysis.snapshot.path, analysis.report.kernels, KernelPattern(name)
    written = signatures(analysis.text_of(path))
    with_sweeps = [each for each in written if notations(analysis.text_of(path), each, "sweep")]
    if name == "*" and len(with_sweeps) == 1:
        return swept_at(analysis, with_sweeps[0].line)
    # A header is compiled through a file that includes it, whose other kernels are not meant.
    kernels = tuple(each for each in kernels if each.path == path and pattern.matches(each)) or kernels
    if name == "*" and len(written) == 1 and all(each.path != path for each in kernels):
        return swept_at(analysis, written[0].line)
    if any(map(pattern.matches, kernels)) and not (name == "*" and analysis.report.not_instantiated):
        return swept_instance(analysis, most_demanding(instances_named(kernels, name)), "<" in name)
    found = [each for each in written if pattern.matches_definition(each.name, each.line)]
    without = {each.line for each in analysis.report.not_instantiated}
    found = [each for each in found if each.line in without and name != "*"] or found
    if not found:
        listed = ", ".join(
            dict.fromkeys([*(each.name for each in written), *(k.name.partition("<")[0] for k in kernels)])
        )
        raise no_such_kernel(name, listed[:600])
    if found[1:]:
        raise AmbiguousName(name, {f"{each.name}:{each.line}": f"at line {each.line}" for each in found})
    return _of_signature(analysis, found[0], tuple(arguments_in(name)))


def swept_at(analysis: Analysis, line: int) -> Swept:
    path = analysis.snapshot.path
    text, kernels = analysis.text_of(path), analysis.report.kernels
    signature = signature_around(text, line)
    if signature and not any((each.path, each.line) == (path, signature.line) for each in kernels):
        return _of_signature(analysis, signature, ())
    instances = instances_at(kernels, path, text, signature.line if signature else line)
    return swept_instance(analysis, most_demanding(instances))


def arguments_of(kernel: Kernel) -> list[str]:
    return arguments_in(kernel.name.replace("(anonymous namespace)::", ""))


def swept_instance(whole: Analysis, kernel: Kernel, is_named: bool = False) -> Swept:
    if kernel.triton:
        raise WarpgaugeError(f"only Triton can compile {kernel.name}; its autotuner tries other values")
    analysis = whole.about(kernel)
    signature = signature_of(kernel, analysis.text_of(kernel.path))
    name = kernel.name.partition("<")[0].rpartition("::")[2]
    definition = Definition(name, kernel.path, kernel.line or 0, signature)
    return Swept(whole, analysis, definition, tuple(arguments_of(kernel)), is_named)


def _of_signature(whole: Analysis, signature: Signature, named: tuple[str, ...]) -> Swept:
    analysis, path = whole, whole.snapshot.path
    if analysis.parts:
        own = ((part, each) for part in analysis.compiled_parts for each in signatures(part.text_of(path)))
        if not (found := next(((part, each) for part, each in own if each.line == signature.line), None)):
            raise WarpgaugeError(f"no text that is known without a run holds {signature.name}")
        analysis, signature = found
    shown = shown_instances(analysis.text_of(path), signature) if not named else []
    kernel = Definition(signature.name, path, signature.line, signature)
    return Swept(whole, analysis, kernel, named or (shown[0] if shown else ()), bool(named))
