"""Keeps the server that came with an editor client in a private environment.

    private_server.py status  SOURCE HOME          prints {"server", "outdated", "gpu"} as JSON
    private_server.py install SOURCE HOME [--gpu]  prints a line for each step

SOURCE is the server's wheel or checkout: the project is not on PyPI, so it is never installed by name.
Standard error is the log, and after a failure its last line says why.
Any Python 3.6 can start this file; it finds a newer one for the server.
"""

import argparse
import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
WSL_DRIVER_TOOLS = "/usr/lib/wsl/lib"


class InstallError(Exception):
    pass


def program(home, name):
    return shutil.which(str(home / "env" / SCRIPTS / name))


def digest(source):
    """Changes when an update of the client brings another server."""
    files = [source] if source.is_file() else [source / "pyproject.toml", *source.glob("server/**/*")]
    summary = hashlib.sha256()
    for path in sorted(files):
        if path.is_file() and "__pycache__" not in path.parts:
            summary.update(path.read_bytes())
    return summary.hexdigest()


def has_gpu():
    smi = shutil.which("nvidia-smi") or shutil.which("nvidia-smi", path=WSL_DRIVER_TOOLS)
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        return bool(smi) and b"GPU " in subprocess.check_output([smi, "-L"], timeout=20)
    return False


def status(source, home):
    # The stamp is written last, so an interrupted first install counts as none.
    stamp = home / "installed"
    server = program(home, "warpgauge") if stamp.exists() else None
    return {
        "server": server,
        "outdated": bool(server) and stamp.read_text() != digest(source),
        "gpu": has_gpu(),
    }


def suitable_python():
    if sys.version_info >= OLDEST_PYTHON:
        return sys.executable
    for minor in range(OLDEST_PYTHON[1], 30):
        found = shutil.which(f"python3.{minor}")
        if found:
            return found
    raise InstallError("The server needs Python 3.11 or later on PATH, and found " + sys.version.split()[0])


def run(command, failure):
    # Standard output is kept for the steps.
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        raise InstallError(failure)


def pip_install(home, what, *arguments):
    print(f"Installing {what}", flush=True)
    pip = [program(home, "python"), "-I", "-m", "pip", "--disable-pip-version-check", "--no-input"]
    run([*pip, "install", *arguments], f"pip could not install {what}")


@contextlib.contextmanager
def only_installer(home):
    """Two editor windows may update the same environment at once."""
    home.mkdir(parents=True, exist_ok=True)
    with open(home / "lock", "w") as lock:
        if os.name == "posix":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def install(source, home, gpu):
    is_update = bool(status(source, home)["server"])
    if not is_update:
        print("Creating a private environment", flush=True)
        run(
            [suitable_python(), "-I", "-m", "venv", "--clear", str(home / "env")],
            "Python could not create an environment. On Debian and Ubuntu, install python3-venv",
        )
    pip_install(home, "the server", str(source))
    if is_update and source.is_file():
        # pip passes over a wheel whose version number it already has.
        pip_install(home, "the update", "--force-reinstall", "--no-deps", str(source))
    if subprocess.call([program(home, "warpgauge"), "doctor", "--has-nvcc"], stdout=sys.stderr):
        pip_install(home, "NVIDIA's compiler", f"{source}[toolkit]")
    if not shutil.which("cmake"):
        pip_install(home, "CMake", f"{source}[cmake]")
    (home / "installed").write_text(digest(source))
    if gpu:
        try:
            pip_install(home, "GPU support", f"{source}[gpu]")
        except InstallError as error:
            raise InstallError(f"{error}, which needs a CUDA toolkit and g++. All else works") from None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["status", "install"])
    parser.add_argument("source", type=lambda text: Path(text).resolve())
    parser.add_argument("home", type=lambda text: Path(text).resolve())
    parser.add_argument("--gpu", action="store_true")
    options = parser.parse_args()
    try:
        if options.action == "status":
            print(json.dumps(status(options.source, options.home)))
            return 0
        if not (options.source.is_file() or (options.source / "server").is_dir()):
            raise InstallError(f"This client came without the server: nothing to install in {options.source}")
        with only_installer(options.home):
            install(options.source, options.home, options.gpu)
        return 0
    except (InstallError, OSError) as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
