"""The soak's project on disk: one header that all files include, and the many ways to change which it is."""

from __future__ import annotations

import json
import random
from collections.abc import Sequence
from pathlib import Path

from inputs import write


def header(size: int) -> str:
    return (
        "#ifndef FROM_SETTINGS\n#define FROM_SETTINGS 0\n#endif\n"
        + f"#define SHARED ({size} + FROM_DATABASE + FROM_SETTINGS)\n"
    )


class SharedHeader:
    """`shared.h` is found beside the sources if it is there, else through the link `include`."""

    def __init__(self, root: Path, sources: Sequence[Path], rng: random.Random) -> None:
        self._root, self._sources, self._rng = root, sources, rng
        self._sizes: dict[str, int] = {}  # by folder
        self._linked, self._from_database, self._from_settings = "one", 0, 0
        for folder in ("one", "two"):
            self._write(folder)
        (root / "include").symlink_to(self._linked)
        self.change_database()

    @property
    def size(self) -> int:
        return self._sizes.get(".", self._sizes[self._linked]) + self._from_database + self._from_settings

    def change(self) -> str:
        """Returns what it did."""
        step = self._rng.choice(
            [self.edit, self.shadow, self.rename, self.move_link, self.change_database, self.change_settings]
        )
        step()
        return step.__name__

    def _write(self, folder: str) -> None:
        self._sizes[folder] = self._rng.choice([8, 32, 56])
        write(self._root / folder / "shared.h", header(self._sizes[folder]))

    def edit(self) -> None:
        self._write("." if "." in self._sizes else self._linked)

    def shadow(self) -> None:
        if self._sizes.pop(".", None):
            (self._root / "shared.h").unlink()
        else:
            self._write(".")

    def rename(self) -> None:
        self._write("spare")
        (self._root / "spare/shared.h").replace(self._root / self._linked / "shared.h")
        self._sizes[self._linked] = self._sizes.pop("spare")

    def move_link(self) -> None:
        self._linked = "two" if self._linked == "one" else "one"
        (self._root / "include").unlink()
        (self._root / "include").symlink_to(self._linked)

    def change_database(self) -> None:
        self._from_database = self._rng.choice([0, 16])
        flags = f"-Iinclude -DFROM_DATABASE={self._from_database}"
        entries = [
            {"directory": str(self._root), "file": each.name, "command": f"nvcc {flags} -c {each.name}"}
            for each in self._sources
        ]
        for old in self._root.glob("*/compile_commands.json"):
            old.unlink()
        write(self._root / self._rng.choice(["build", "out"]) / "compile_commands.json", json.dumps(entries))

    def change_settings(self) -> None:
        self._from_settings = self._rng.choice([0, 24])
        if self._from_settings:
            write(self._root / "warpgauge.toml", f'flags = ["-DFROM_SETTINGS={self._from_settings}"]')
        else:
            (self._root / "warpgauge.toml").unlink(missing_ok=True)
