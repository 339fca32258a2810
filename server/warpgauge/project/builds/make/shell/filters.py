"""Programs that only turn text into text. Each raises NotUnderstood for what it does not model."""

from __future__ import annotations

import getopt
import re
from collections.abc import Callable

from warpgauge.project.builds.make.shell.arithmetic import calculate
from warpgauge.project.builds.make.shell.patterns import CLASSES, compiled
from warpgauge.project.builds.make.shell.syntax import NotUnderstood

_LONGEST = 100_000
Read = Callable[[list[str]], str]  # the text of the files that are named, else of the input
Answer = tuple[str, int]  # the output and the status


def options_of(arguments: list[str], letters: str) -> tuple[dict[str, str], list[str]]:
    try:
        found, rest = getopt.gnu_getopt(arguments, letters)
    except getopt.GetoptError:
        raise NotUnderstood from None
    options: dict[str, str] = {}
    for name, value in found:
        options[name[1]] = f"{options[name[1]]}\n{value}" if name[1] in options else value
    return options, rest


def as_lines(lines: list[str], status: int = 0) -> Answer:
    return "".join(f"{line}\n" for line in lines), status


def unescaped(text: str) -> str:
    if re.search(r"\\[0-9abcefvx]", text):
        raise NotUnderstood
    return re.sub(r"\\([ntr\\])", lambda found: {"n": "\n", "t": "\t", "r": "\r"}.get(found[1], "\\"), text)


def _grep(arguments: list[str], read: Read) -> Answer:
    options, rest = options_of(arguments, "EPFoqivcwxshm:e:")
    patterns = (options["e"] if "e" in options else rest.pop(0)).split("\n")
    if len(rest) > 1:
        raise NotUnderstood
    text, flavor = read(rest), next((each for each in "EPF" if each in options), "G")
    source = "|".join(compiled(each, flavor, text).pattern for each in patterns)
    source = f"^(?:{source})$" if "x" in options else rf"\b(?:{source})\b" if "w" in options else source
    regex = re.compile(source, re.IGNORECASE if "i" in options else 0)
    lines = [line for line in text.splitlines() if bool(regex.search(line)) != ("v" in options)]
    lines = lines[: int(options["m"])] if "m" in options else lines
    status = int(not lines)
    if "q" in options or "c" in options:
        return as_lines([] if "q" in options else [str(len(lines))], status)
    if "o" in options:
        group = regex.groupindex.get("kept", 0)
        lines = [found[group] for line in lines for found in regex.finditer(line) if found[group]]
    return as_lines(lines, status)


_SED = re.compile(
    r"[\s;]*(?:/(?P<address>(?:\\.|[^/\\])*)/|(?P<line>\d+|\$))?\s*(?P<negated>!?)"
    r"(?:s(?P<by>.)(?P<old>(?:\\.|(?!(?P=by))[^\\])*)(?P=by)(?P<new>(?:\\.|(?!(?P=by))[^\\])*)(?P=by)"
    r"(?P<flags>[gpI]*)|(?P<action>[pdq]))\s*(?:;|\n|$)"
)


def _sed(arguments: list[str], read: Read) -> Answer:
    options, rest = options_of(arguments, "nEre:")
    script = (options["e"] if "e" in options else rest.pop(0)).strip()
    text, flavor = read(rest), "E" if {"E", "r"} & set(options) else "G"
    commands = list(_SED.finditer(script))
    if "".join(each[0] for each in commands) != script:
        raise NotUnderstood
    printed, lines = [], text.splitlines()
    for number, line in enumerate(lines, 1):
        ending = ""
        for each in commands:
            applies = each["line"] in (None, str(number)) or (each["line"] == "$" and number == len(lines))
            if each["address"]:
                applies = bool(compiled(each["address"], flavor, line).search(line))
            if applies == bool(each["negated"]):
                continue
            if each["action"] in ("d", "q"):
                ending = each["action"]
                break
            if each["by"]:
                line, count = _substituted(each, flavor, line)
            if each["action"] == "p" or ("p" in each["flags"] and count):
                printed.append(line)
        printed += [line] if "n" not in options and ending != "d" else []
        if ending == "q":
            break
    return as_lines(printed)


def _substituted(command: re.Match[str], flavor: str, line: str) -> tuple[str, int]:
    def replacement(found: re.Match[str]) -> str:
        def part(piece: re.Match[str]) -> str:
            last = piece[0][-1]
            if piece[0] == "&" or last.isdigit():
                return found[0 if last == "&" else int(last)] or ""
            return unescaped(piece[0]) if last in "nt" else last

        return re.sub(r"&|\\.", part, command["new"])

    if (
        re.search(r"\\[A-Za-mo-su-z]", command["new"])
        or not command["old"]
        or len(line) * len(command["new"]) > _LONGEST
    ):
        raise NotUnderstood
    regex = compiled(command["old"], flavor, line, "I" in command["flags"])
    if "g" in command["flags"] and regex.fullmatch(""):
        raise NotUnderstood  # sed and Python differ on empty matches
    return regex.subn(replacement, line, count=0 if "g" in command["flags"] else 1)


def _cut(arguments: list[str], read: Read) -> Answer:
    options, rest = options_of(arguments, "d:f:c:b:s")
    ranges = [
        each.partition("-") for each in (options.get("f") or options.get("c") or options["b"]).split(",")
    ]
    spans = [(int(low or 1), int(high or 10**6) if dash else int(low)) for low, dash, high in ranges]
    between, lines = options.get("d", "\t") if "f" in options else "", []
    for line in read(rest).splitlines():
        parts = enumerate(line.split(between) if between else line, 1)
        if between in line:
            lines.append(between.join(part for at, part in parts if any(a <= at <= b for a, b in spans)))
        elif "s" not in options:
            lines.append(line)
    return as_lines(lines)


_AWK_ITEM = r'\$\d+|\$NF|\$\(NF ?- ?\d+\)|"[^"\\]*"|substr\(\$(?:\d+|NF), ?\d+(?:, ?\d+)?\)|,'


def _awk(arguments: list[str], read: Read) -> Answer:
    options, (program, *files) = options_of(arguments, "F:")
    found = re.fullmatch(
        r"\s*(?:/([^/]*)/|NR ?== ?(\d+))?\s*\{\s*print\b([^;}]*);?\s*(exit\s*;?\s*)?\}\s*", program
    )
    if not found or re.sub(_AWK_ITEM, "", found[3]).strip():
        raise NotUnderstood
    between, lines = options.get("F", " "), []
    for number, line in enumerate(read(files).splitlines(), 1):
        if (found[1] and not compiled(found[1], "E", line).search(line)) or int(found[2] or number) != number:
            continue
        splitter = compiled(between, "E" if len(between) > 1 else "F", line)
        fields = [line, *(line.split() if between == " " else splitter.split(line))]
        lines.append("".join(_awk_item(item, fields) for item in re.findall(_AWK_ITEM, found[3]) or ["$0"]))
        if found[4]:
            break
    return as_lines(lines)


def _awk_item(item: str, fields: list[str]) -> str:
    if item[0] in ',"':
        return " " if item == "," else item[1:-1]
    numbers = [int(each) for each in re.findall(r"\d+", item)]
    if item.startswith("substr($NF"):
        numbers.insert(0, len(fields) - 1)
    elif "NF" in item:
        return fields[-1 - sum(numbers)]
    field = fields[numbers[0]] if numbers[0] < len(fields) else ""
    return field[numbers[1] - 1 :][: numbers[2] if numbers[2:] else None] if numbers[1:] else field


def _tr(arguments: list[str], read: Read) -> Answer:
    def members(given: str) -> str:
        for name, each in CLASSES.items():
            given = given.replace(name, each)
        if "[:" in given or "*]" in given or not given.isascii():
            raise NotUnderstood
        return re.sub(
            r"(.)-(.)", lambda m: "".join(map(chr, range(ord(m[1]), ord(m[2]) + 1))), unescaped(given)
        )

    options, rest = options_of(arguments, "dsc")
    sets, text = [members(each) for each in rest], read([])
    if "d" in options:
        return "".join(char for char in text if (char in sets[0]) == ("c" in options)), 0
    if "c" in options:
        raise NotUnderstood
    text = text.translate(str.maketrans(sets[0], sets[-1].ljust(len(sets[0]), sets[-1][-1])[: len(sets[0])]))
    return re.sub(f"([{re.escape(sets[-1])}])\\1+", r"\1", text) if "s" in options else text, 0


def _ends(arguments: list[str], read: Read, is_head: bool) -> Answer:
    options, rest = options_of([re.sub(r"^-(\d+)$", r"-n\1", each) for each in arguments], "n:c:")
    count = options.get("c") or options.get("n", "10")
    parts = list(read(rest)) if "c" in options else read(rest).splitlines(keepends=True)
    start = int(count) - 1 if count[0] == "+" else len(parts) - abs(int(count))
    return "".join(parts[: int(count)] if is_head else parts[max(start, 0) :]), 0


def _sort(arguments: list[str], read: Read) -> Answer:
    def key(line: str) -> tuple[list[float], str]:
        pattern = r"\d+" if "V" in options else r"^\s*-?\d+(?:\.\d+)?"
        return [float(each) for each in re.findall(pattern, line)] if set(options) & set("ngV") else [], line

    options, rest = options_of(arguments, "nurVg")
    lines = read(rest).splitlines()
    return as_lines(sorted(set(lines) if "u" in options else lines, key=key, reverse="r" in options))


def _uniq(arguments: list[str], read: Read) -> Answer:
    lines = read(options_of(arguments, "")[1]).splitlines()
    return as_lines([line for at, line in enumerate(lines) if not at or line != lines[at - 1]])


def _count(arguments: list[str], read: Read) -> Answer:
    if arguments not in (["-l"], ["-w"]):
        raise NotUnderstood
    return as_lines([str(read([]).count("\n") if arguments == ["-l"] else len(read([]).split()))])


def _expr(arguments: list[str], _: Read) -> Answer:
    if not all(re.fullmatch(r"\d+|[-+*/%()=]|[<>!]=?", each) for each in arguments):
        raise NotUnderstood
    words = [str(int(each)) if each.isdigit() else "==" if each == "=" else each for each in arguments]
    result = calculate(" ".join(words))
    return as_lines([str(result)], int(not result))


def _bc(arguments: list[str], read: Read) -> Answer:
    if arguments not in ([], ["-l"]) or "/" in read([]):
        raise NotUnderstood
    return as_lines([str(calculate(read([])))])


def _printf(arguments: list[str], _: Read) -> Answer:
    form, *values = arguments
    form = unescaped(form)
    if len(form) * len(values) > _LONGEST:
        raise NotUnderstood
    if re.search(r"%(?![sd])", form) or ("%d" in form and not all(each.isdigit() for each in values)):
        raise NotUnderstood
    parts = [re.sub("%[sd]", lambda _: values.pop(0) if values else "", form)]
    while values and "%" in form:
        parts.append(re.sub("%[sd]", lambda _: values.pop(0) if values else "", form))
    return "".join(parts), 0


FILTERS: dict[str, Callable[[list[str], Read], Answer]] = {
    "grep": _grep,
    "egrep": lambda arguments, read: _grep(["-E", *arguments], read),
    "sed": _sed,
    "cut": _cut,
    "awk": _awk,
    "gawk": _awk,
    "tr": _tr,
    "head": lambda arguments, read: _ends(arguments, read, True),
    "tail": lambda arguments, read: _ends(arguments, read, False),
    "sort": _sort,
    "uniq": _uniq,
    "wc": _count,
    "expr": _expr,
    "bc": _bc,
    "printf": _printf,
    "cat": lambda arguments, read: (read(options_of(arguments, "")[1]), 0),
    "rev": lambda arguments, read: as_lines([line[::-1] for line in read(arguments).splitlines()]),
}
