"""After any history of edits and file operations, the settled answer is that of a cold start, and of nvcc."""

import asyncio
import contextlib
import json
import os
import random
import shutil

import pytest

from programs import plain_nvcc, ring, write

BODY = "#ifndef CELLS\n#define CELLS 4\n#endif\n" + ring(cells="CELLS")
OPENINGS = [
    '#include "p.h"\n',
    "#include <p.h>\n",
    '#include "linked/p.h"\n',
    '#include "outer.h"\n',
    '#define CONFIG "p.h"\n#include CONFIG\n',
    '#if __has_include("p.h")\n#include "p.h"\n#endif\n',
    "",
]
HEADERS = ["src/p.h", "one/p.h", "two/p.h"]
FLAGS = [
    ["-Ione", "-Itwo"],
    ["-Itwo", "-Ione"],
    ["-isystem", "one", "-isystem", "two"],
    ["-Isrc/linked"],
    ["-Ione", "-include", "outer.h"],
]
DATABASES = ["compile_commands.json", "build/compile_commands.json", "out/release/compile_commands.json"]


class World:
    """A project on disk and in an editor, and what its build would be."""

    def __init__(self, root, editor, seed):
        self.root, self.editor, self.rng, self.log = root, editor, random.Random(seed), []
        self.database, self.flags, self.cap, self.unsaved = DATABASES[0], FLAGS[0], None, {}
        self.source = write(root, {"src/k.cu": OPENINGS[0] + BODY, "one/outer.h": "#include <p.h>\n"})
        write(root, {"two/outer.h": "#include <p.h>\n", "two/p.h": self.header(), "warpgauge.toml": ""})
        (root / "src/linked").symlink_to("../two")
        self.write_database()
        self.uri = editor.open(self.source)

    def header(self):
        return f"#undef CELLS\n#define CELLS {self.rng.randrange(24, 130, 16)}\n"

    def write_database(self):
        arguments = ["nvcc", "-arch=sm_90", *self.flags, "-c", "src/k.cu"]
        entry = {"directory": str(self.root), "file": "src/k.cu", "arguments": arguments}
        write(self.root, {self.database: json.dumps([entry])})

    def edit_source(self):
        text = "\n" * self.rng.randrange(2) + self.rng.choice(OPENINGS) + BODY
        self.editor.save(self.source, text) if self.rng.random() < 0.5 else self.editor.change(self.uri, text)

    def write_header(self):
        write(self.root, {self.rng.choice(HEADERS): self.header()})

    def delete_header(self):
        (self.root / self.rng.choice(HEADERS)).unlink(missing_ok=True)

    def rename_header(self):
        old, new = (self.root / name for name in self.rng.sample(HEADERS, 2))
        if old.exists():
            old.replace(new)

    def move_link(self):
        (self.root / "src/linked").unlink()
        (self.root / "src/linked").symlink_to(self.rng.choice(["../one", "../two"]))

    def swap_folders(self):
        for old, new in (("one", "spare"), ("two", "one"), ("spare", "two")):
            (self.root / old).rename(self.root / new)

    def change_database(self):
        (self.root / self.database).unlink()
        self.database, self.flags = self.rng.choice(DATABASES), self.rng.choice(FLAGS)
        self.write_database()

    def change_settings(self):
        self.cap = self.rng.choice([None, 48, 80])
        write(self.root, {"warpgauge.toml": f'flags = ["-maxrregcount={self.cap}"]' if self.cap else ""})

    def edit_header_unsaved(self):
        name = self.rng.choice(HEADERS)
        if name not in self.unsaved:
            self.editor.open(write(self.root, {name: self.header()}))
        self.unsaved[name] = self.header() + "// never equal to the disk, which would count as saved\n"
        self.editor.change((self.root / name).as_uri(), self.unsaved[name])

    def close_headers(self):
        for name in self.unsaved:
            self.editor.close((self.root / name).as_uri())
        self.unsaved = {}

    async def act(self):
        steps = [self.edit_source] * 3 + [self.write_header, self.edit_header_unsaved] * 2
        steps += [self.delete_header, self.rename_header, self.move_link, self.swap_folders]
        step = self.rng.choice([*steps, self.change_database, self.change_settings, self.close_headers])
        self.log.append(step.__name__)
        step()
        # The pauses put the next step before, inside or after the compile that this one starts.
        await asyncio.sleep(self.rng.choice([0, 0.02, 0.2, 0.4, 1.2]))

    def registers_by_nvcc(self, folder, unsaved):
        """In a copy, with the unsaved texts saved. None where a header is missing."""
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.root, folder, symlinks=True)
        if unsaved:
            write(folder, {"src/k.cu": self.editor.texts[self.uri], **self.unsaved})
        with contextlib.chdir(folder):
            cap = [f"-maxrregcount={self.cap}"] if self.cap else []
            figures = plain_nvcc("src/k.cu", *self.flags, *cap)
        return figures and next(iter(figures.values()))[0]

    async def shows(self, registers):
        """Where nvcc fails, there must be no figure that passes for the build's."""
        status = await self.editor.idle(self.uri)
        labels = list((await self.editor.hints(self.uri)).values())
        if registers is None:
            return status.state != "ready" or all("approx" in label for label in labels)
        is_plain = status.state == "ready" and len(labels) == 1 and "approx" not in labels[0]
        return is_plain and labels[0].startswith(f"{registers} regs")


@pytest.mark.parametrize("seed", range(int(os.environ.get("WARPGAUGE_HISTORIES", "3"))))
async def test_any_history_settles_on_nvccs_figures(start, cli, tmp_path, seed):
    root = tmp_path / "project"
    root.mkdir()
    world, compared = World(root, await start(root=root, options={"verify": False}), seed), 0
    for _ in range(8):
        for _ in range(world.rng.randint(1, 3)):
            await world.act()
        expected = world.registers_by_nvcc(tmp_path / "copy", unsaved=True)
        try:
            await asyncio.wait_for(world.editor.until(lambda wanted=expected: world.shows(wanted)), 60)
        except TimeoutError:
            pytest.fail(f"{await world.editor.hints(world.uri)}, not {expected}, after {world.log}")
        # The command line shares the server's cache, and sees only the disk.
        warm = cli("check", world.source, "--format", "json").json
        assert warm == cli("check", world.source, "--format", "json", "--set", "cache_mb=0").json, world.log
        exact = [each["registers"] for each in warm["kernels"] if each["accuracy"] == "exact"]
        on_disk = world.registers_by_nvcc(tmp_path / "copy", unsaved=False)
        assert exact == ([on_disk] if on_disk else []), world.log
        compared += bool(expected)
    assert compared
