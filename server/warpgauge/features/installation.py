"""The shell command that installs something, for this system and for the way that this copy was installed."""

from __future__ import annotations

import importlib.metadata
import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

# Each manager's commands, and its name for the package that has g++.
_MANAGERS = {
    "apt-get": (("apt-get update", "apt-get install"), "g++"),
    "dnf": (("dnf install",), "gcc-c++"),
    "yum": (("yum install",), "gcc-c++"),
    "zypper": (("zypper install",), "gcc-c++"),
    "pacman": (("pacman -S --needed",), "gcc"),
}


def system_command(program: str) -> str | None:
    manager = next(filter(shutil.which, _MANAGERS), None)
    if not manager:
        return None
    steps, compiler = _MANAGERS[manager]
    sudo = "sudo " if os.geteuid() else ""
    return f"{' && '.join(sudo + step for step in steps)} {compiler if program == 'g++' else program}"


class Installation:
    """The Python environment of this copy."""

    def __init__(self) -> None:
        self._prefix = Path(sys.prefix)
        self._package = next(iter(importlib.metadata.distributions(name="warpgauge")), None)
        # uv replaces a tool's extras, so each command must repeat those of the commands before it.
        self._advised: set[str] = set()

    def adding_extra(self, extra: str) -> str | None:
        self._advised.add(extra)
        return self._command([requirement for requirement, of in self._requirements() if of == extra])

    def adding_dependency(self, name: str) -> str | None:
        return self._command([each for each, _ in self._requirements() if _name_of(each) == name])

    def _command(self, requirements: list[str]) -> str | None:
        if not self._package or not requirements:
            return None
        prefix, installer = self._prefix, (self._package.read_text("INSTALLER") or "").strip()
        if (options := self._uv_tool_options()) is not None:
            words = ["uv", "tool", "install", *options, self._ourselves(self._package)]
        elif re.fullmatch(r"archive-v\d+", prefix.resolve().parent.name):  # uv's cache, which must not change
            words = ["uvx", "--from", self._ourselves(self._package), "warpgauge", "doctor"]
        elif (prefix / "pipx_metadata.json").exists() and prefix.parent.name == "venvs":
            words = ["pipx", "inject", prefix.name, *requirements]
        elif (prefix / "pipx_metadata.json").exists():
            words = ["pipx", "run", "--spec", self._ourselves(self._package), "warpgauge", "doctor"]
        elif installer == "uv":
            words = ["uv", "pip", "install", "--python", sys.executable, *requirements]
        else:
            words = [sys.executable, "-m", "pip", "install", *requirements]
        return shlex.join(words)

    def _requirements(self) -> Iterator[tuple[str, str | None]]:
        """Each with the extra that it belongs to."""
        for line in (self._package and self._package.requires) or ():
            requirement, _, marker = line.partition(";")
            extra = re.search(r"""extra == ['"](.+?)['"]""", marker)
            yield requirement.strip(), extra and extra[1]

    def _ourselves(self, package: importlib.metadata.Distribution) -> str:
        """A requirement for this very version, from where it came, with the extras that it has or needs."""
        extras = {extra: True for _, extra in self._requirements() if extra}
        for requirement, extra in self._requirements():
            if extra and not any(importlib.metadata.distributions(name=_name_of(requirement))):
                extras[extra] = extra in self._advised
        wanted = ",".join(sorted(extra for extra, is_wanted in extras.items() if is_wanted))
        name = f"warpgauge[{wanted}]" if wanted else "warpgauge"
        origin = json.loads(package.read_text("direct_url.json") or "null")
        if not origin:
            return f"{name}=={package.version}"
        if not (checkout := origin.get("vcs_info")):
            return f"{name} @ {origin['url']}"
        revision = checkout.get("requested_revision")
        return f"{name} @ {checkout['vcs']}+{origin['url']}" + (f"@{revision}" if revision else "")

    def _uv_tool_options(self) -> list[str] | None:
        """Repeats the user's --with, which uv would drop. None unless this is a tool that we can restate."""
        receipt = self._prefix / "uv-receipt.toml"
        if not receipt.exists():
            return None
        options = []
        for each in tomllib.loads(receipt.read_text("utf-8")).get("tool", {}).get("requirements", []):
            is_by_name = each.keys() <= {"name", "extras", "specifier"}
            if "editable" in each or not (is_by_name or each["name"] == "warpgauge"):
                return None
            if each["name"] != "warpgauge":
                extras = f"[{','.join(each['extras'])}]" if each.get("extras") else ""
                options.append(f"--with={each['name']}{extras}{each.get('specifier', '')}")
        return options


def _name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]
