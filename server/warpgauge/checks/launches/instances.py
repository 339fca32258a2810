"""Which kernel instance a launch starts, and the line of the user's that it belongs to."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from warpgauge.checks.places import code_location
from warpgauge.model import Kernel, Location
from warpgauge.model.facts import LaunchCall, LaunchForm
from warpgauge.source.launches import sites_on
from warpgauge.source.scopes import function_at
from warpgauge.source.text import Lines, code_only

_LAMBDA = re.compile(r"_wrapper_t<|\{lambda")
_NUMBER = re.compile(r"(?<=\))#(\d+)(?=\})")
_TAG = re.compile(r"__nv_dl_(?:trailing_return_)?tag<.*?&\(?([\w:]+).*?, (\d+)u>")


class Instances:
    def __init__(
        self,
        kernels: Sequence[Kernel],
        with_lambdas: Collection[str],
        lines_of: Callable[[Kernel], Sequence[Location]],
        text_of: Callable[[str], str],
    ) -> None:
        """`with_lambdas` are the host's signatures. `lines_of` gives the source lines of a kernel's code."""
        self._kernels, self._with_lambdas = {kernel.signature: kernel for kernel in kernels}, with_lambdas
        self._lines_of, self._text_of = lines_of, text_of

    def launched(self, callees: Sequence[str]) -> Kernel | None:
        found = {
            self._by_order(each) if _LAMBDA.search(each) else self._kernels.get(each) for each in callees
        }
        return known.pop() if len(known := found - {None}) == 1 else None

    def _by_order(self, signature: str) -> Kernel | None:
        """Host and device number their lambdas differently, but in the same order."""
        template = signature.partition("<")[0]
        alike = [kernel for name, kernel in self._kernels.items() if name.partition("<")[0] == template]
        if tag := _TAG.search(signature):
            function = tag[1].rpartition("::")[2]
            tags = {
                each: _TAG.search(each) for each in self._with_lambdas if each.partition("<")[0] == template
            }
            on_host = sorted((int(t[2]), each) for each, t in tags.items() if t and t[1] == tag[1])
            places = {kernel: self.lambda_place(kernel) for kernel in alike if _enclosing(kernel) == function}
            lines = {place.line: kernel for kernel, place in places.items() if place}
            ordered = [lines[line] for line in sorted(lines)] if len(lines) == len(places) else []
            order = [each for _, each in on_host]
        else:
            plain = _NUMBER.sub("", signature)
            order = sorted(
                (each for each in self._with_lambdas if _NUMBER.sub("", each) == plain), key=_numbers
            )
            same = (kernel for kernel in alike if _NUMBER.sub("", kernel.signature) == plain)
            ordered = sorted(same, key=lambda kernel: _numbers(kernel.signature))
        if len(order) == len(ordered) and signature in order:
            return ordered[order.index(signature)]
        return alike[0] if len(alike) == 1 else None

    def lambda_place(self, kernel: Kernel) -> Location | None:
        """The call that hands over the kernel's lambda, found from the first line of the lambda's code."""
        if not (enclosing := _enclosing(kernel)):
            return None
        for place in self._lines_of(kernel):
            code = code_only(text := self._text_of(place.path))
            line = Lines(text).span(place.line)
            scope = function_at(code, line.end - 1) or function_at(code, line.start)
            if scope and scope.name == enclosing:
                start = _outermost_open_call(code, scope.body.start, line.start)
                return code_location(Location(place.path, Lines(text).line_of(start)), text)
        return None

    def place_of(self, call: LaunchCall, kernel: Kernel | None) -> Location:
        """A launch inside a template that takes a lambda belongs to the line that gave the lambda."""
        text = self._text_of(call.location.path)
        if kernel and (enclosing := _enclosing(kernel)):
            scope = function_at(code_only(text), Lines(text).span(call.location.line).end - 1)
            if not (scope and scope.name == enclosing) and (place := self.lambda_place(kernel)):
                return place
        return _site(call, text)


def _enclosing(kernel: Kernel) -> str | None:
    """The name of the function in which the kernel's lambda is written."""
    head, found, _ = kernel.signature.partition("::{lambda")
    head, depth = head.removesuffix(" const"), 0
    while head and (depth or head[-1] in ")>"):  # its parameters and template arguments
        head, depth = head[:-1], depth + (head[-1] in ")>") - (head[-1] in "(<")
    name = re.search(r"\w+$", head)
    return name[0] if found and name else None


def _numbers(signature: str) -> list[int]:
    return [int(number) for number in _NUMBER.findall(signature)]


def _outermost_open_call(code: str, start: int, end: int) -> int:
    """Where the first parenthesis that is still open at `end` stands; else `end`."""
    opened: list[int] = []
    for bracket in re.finditer(r"[()]", code[start:end]):
        opened = [*opened, bracket.start()] if bracket[0] == "(" else opened[:-1]
    return start + opened[0] if opened else end


def _site(call: LaunchCall, text: str) -> Location:
    if call.form == LaunchForm.PYTHON:
        return call.location
    sites = sites_on(text, call.location.line)
    starting = [site for site in sites if Lines(text).line_of(site.span.start) == call.location.line] or sites
    if len(starting) > 1:  # the ordinal also counts launches in macros, so match the kernel's name too
        named = {name for each in call.callees for name in re.findall(r"\w+", each)}
        starting = [
            site
            for site in starting[call.ordinal :]
            if named.intersection(re.findall(r"\w+", site.kernel.of(text)))
        ]
    if call.form == LaunchForm.ASSUMED:
        return Location(
            call.location.path, call.location.line, Lines(text)[call.location.line].find("assume") + 1
        )
    return (
        Lines(text).location(call.location.path, starting[0].span)
        if starting
        else code_location(call.location, text)
    )
