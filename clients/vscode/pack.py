"""Packs the extension, with the server's wheel inside. Run it with `make vsix`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from warpgauge import __version__

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
STAGE = HERE / "stage"


def without_images(markdown):
    """An extension's page loads images only from the web, so the walkthrough shows them instead."""
    return re.sub(r"^!\[.*\n\n", "", markdown, flags=re.MULTILINE)


def pack(vsix):
    shutil.rmtree(STAGE, ignore_errors=True)
    STAGE.mkdir()
    subprocess.run(["npm", "run", "--silent", "bundle"], cwd=HERE, check=True)
    build_wheel = [
        sys.executable,
        "-m",
        "pip",
        "--disable-pip-version-check",
        "wheel",
        "--quiet",
        "--no-deps",
    ]
    subprocess.run([*build_wheel, "--wheel-dir", STAGE / "out", CHECKOUT], check=True)
    shutil.copy(HERE.parent / "private_server.py", STAGE / "out")
    manifest = json.loads((HERE / "package.json").read_text())
    (STAGE / "package.json").write_text(json.dumps({**manifest, "version": __version__}, indent=2))
    for path in (HERE / "icon.png", CHECKOUT / "LICENSE"):
        shutil.copy(path, STAGE)
    for folder in ("media", "syntaxes"):
        shutil.copytree(HERE / folder, STAGE / folder)
    shutil.copytree(CHECKOUT / "docs/images", STAGE / "images", ignore=shutil.ignore_patterns("neovim*"))
    (STAGE / "README.md").write_text(without_images((HERE / "README.md").read_text()))

    vsix.parent.mkdir(exist_ok=True)
    options = ["--no-dependencies", "--allow-missing-repository"]
    subprocess.run(
        [HERE / "node_modules/.bin/vsce", "package", *options, "--out", vsix], cwd=STAGE, check=True
    )


if __name__ == "__main__":
    pack(Path(sys.argv[1]).resolve())
