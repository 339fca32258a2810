"""What each kind of assignment does to a variable, also under a condition that is not known."""

from __future__ import annotations

from dataclasses import dataclass, replace

from warpgauge.project.builds.make.expansion import Expander
from warpgauge.project.builds.make.text import ANY, EMPTY, SPACE, SURE, Guard, Text, either
from warpgauge.project.builds.make.variables import Scope, Variable


@dataclass(frozen=True)
class Assignment:
    name: str
    operator: str
    text: Text
    guard: Guard
    origin: str = "file"
    is_private: bool = False


def expanded_now(expander: Expander, assignment: Assignment) -> Assignment:
    """Turns the kinds that are expanded where they are written into `=`, or into `:` for a simple value."""
    if assignment.operator in (":=", "::="):
        return replace(assignment, operator=":", text=expander.expand(assignment.text))
    if assignment.operator == ":::=":
        return replace(assignment, operator="=", text=_escaped(expander.expand(assignment.text)))
    if assignment.operator == "!=":
        return replace(assignment, operator="=", text=expander.shell(expander.expand(assignment.text)))
    return assignment


def assign(expander: Expander, scope: Scope, assignment: Assignment) -> None:
    assignment = expanded_now(expander, assignment)
    name, operator, text, guard = assignment.name, assignment.operator, assignment.text, assignment.guard
    old, outer = scope.get(name), expander.globals.get(name)
    is_global = scope is expander.globals
    if old and old.outranks(assignment.origin) and not old.yields:
        return
    if not is_global and outer and outer.origin != "override" and outer.outranks(assignment.origin):
        return
    if old and old.yields and old.outranks(assignment.origin):
        guard = guard.within(old.yields.doubts, old.yields.is_likely)
    if operator == "?=" and (seen := old or outer):
        if not seen.doubts:
            return
        guard = guard.within(seen.doubts, not seen.is_likely)
    new = Variable(text, operator != ":", assignment.origin, is_private=assignment.is_private)
    if operator == "+=" and old:
        text = text if old.is_recursive else expander.expand(text)
        if not text:
            return
        if assignment.origin == "override" and old.origin != "override":
            guard = guard.within(text.emptiness_doubts(), True)  # adding nothing overrides nothing
        added = SPACE + text if old.text else text
        text = old.text + guard.addition(added, old.is_recursive)
        new = replace(old, text=text, origin=assignment.origin)
    elif operator == "+=":
        new = replace(new, text=guard.addition(text, True), appends=not is_global)
    elif guard.doubts and not is_global and (old is None or old.appends):
        # The value that this may replace depends on which target needs this one.
        own = text if guard.is_likely else old.text if old else EMPTY
        is_recursive = new.is_recursive or not guard.is_likely
        new = Variable(either(own, [f" {ANY}"], guard.doubts), is_recursive, appends=not guard.is_likely)
    elif guard.doubts:
        new = _merged(old or Variable(EMPTY, new.is_recursive), new, guard)
    if guard.doubts and (old is None or old.doubts):
        doubts = guard.doubts | (old.doubts if old else SURE)
        new = replace(new, doubts=doubts, is_likely=guard.is_likely or bool(old and old.is_likely))
    elif new.doubts:
        new = replace(new, doubts=SURE, is_likely=True)
    scope[name] = _ranked(new, old, assignment.origin, guard)


def _ranked(new: Variable, old: Variable | None, origin: str, guard: Guard) -> Variable:
    if old and old.outranks(origin):
        return replace(new, origin=old.origin, yields=old.yields)
    if origin != "override":
        return new
    if not guard.doubts or (old and old.origin in ("override", "command line") and not old.yields):
        return replace(new, yields=None)
    before = old.yields if old and old.yields else Guard()
    return replace(new, yields=before.within(guard.doubts, not guard.is_likely))


def _merged(old: Variable, new: Variable, guard: Guard) -> Variable:
    if old.is_recursive == new.is_recursive:
        return replace(new, text=guard.change(old.text, new.text, new.is_recursive))
    before, after = (each.text if each.is_recursive else _escaped(each.text) for each in (old, new))
    return replace(new, text=guard.change(before, after, True), is_recursive=True)


def _escaped(text: Text) -> Text:
    return text.substituted(r"\$", Text("$$"))
