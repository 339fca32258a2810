"""The regular expressions of grep, sed and awk, as Python's."""

from __future__ import annotations

import re

from warpgauge.project.builds.make.shell.syntax import NotUnderstood

CLASSES = {
    "[:digit:]": "0-9",
    "[:upper:]": "A-Z",
    "[:lower:]": "a-z",
    "[:alpha:]": "A-Za-z",
    "[:alnum:]": "0-9A-Za-z",
    "[:space:]": " \t\n\r",
    "[:blank:]": " \t",
}
_TOKEN = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|.", re.DOTALL)
_MOST_TRIES = 10**11  # of a bound that real patterns stay far below


def compiled(pattern: str, flavor: str, text: str, ignores_case: bool = False) -> re.Pattern[str]:
    """`flavor` is grep's option: G, E, P or F. Refuses what could take long on this text."""
    parts = [re.escape(pattern)] if flavor == "F" else [_token(t, flavor) for t in _TOKEN.findall(pattern)]
    if r"\K" in parts:
        at = parts.index(r"\K")
        parts = [*parts[:at], "(?P<kept>", *parts[at + 1 :], ")"]
    regex = "".join(parts)
    longest = max(map(len, text.split("\n")))
    wide = len(re.findall(r"(?<!\\)\.[*+]", regex))
    repeats = sum(part in ("*", "+", "?", "{", "|") for part in parts)
    is_nested = re.search(r"\)[*+{]", regex) and not re.search(r"\(\\\.\[0-9\]\+\)[*+{]", regex)
    if is_nested or repeats > 8 or longest ** (wide + 1) * 4**repeats > _MOST_TRIES:
        raise NotUnderstood
    try:
        return re.compile(regex, re.IGNORECASE if ignores_case else 0)
    except (re.error, OverflowError):
        raise NotUnderstood from None


def _token(token: str, flavor: str) -> str:
    if token[0] == "[" and len(token) > 1:
        inner = token[1:-1] if flavor == "P" else token[1:-1].replace("\\", "\\\\")
        for name, members in CLASSES.items():
            inner = inner.replace(name, members)
        if "[:" in inner:
            raise NotUnderstood
        return "[" + re.sub(r"[\[&~|]", r"\\\g<0>", inner) + "]"
    if flavor == "G" and token[-1] in "(){}+?|":
        return token[1:] or f"\\{token}"
    if flavor != "P" and token in (r"\<", r"\>", r"\d"):
        return "d" if token == r"\d" else r"\b"
    return token
