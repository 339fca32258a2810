"""Makes a folder hold the named conda-forge packages. It needs no conda, and no root rights."""

import argparse
import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler


async def create(prefix: Path, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    # Only now, so that a mistyped name or a missing network leaves the old tools in place.
    if prefix.exists():
        shutil.rmtree(prefix)
    (prefix / "conda-meta").mkdir(parents=True)
    await rattler.install(records, prefix, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder, which is replaced if it is out of date")
    parser.add_argument("specs", nargs="+", metavar="package", help="such as nvim=0.12")
    arguments = parser.parse_args()
    prefix: Path = arguments.prefix.resolve()

    # Packages have their folder written into them, so a moved checkout needs them anew.
    stamp, wanted = prefix / ".installed", "\n".join([str(prefix), *sorted(arguments.specs), ""])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if any(prefix.glob("*")) and not (prefix / "conda-meta").is_dir():
        sys.exit(f"{prefix} is not a conda environment. Remove it, and try again.")
    print(f"Installing from conda-forge into {arguments.prefix}: {' '.join(arguments.specs)}", flush=True)
    asyncio.run(create(prefix, arguments.specs))
    stamp.write_text(wanted)
    os._exit(0)  # rattler's threads sometimes crash the interpreter while it shuts down


if __name__ == "__main__":
    main()
