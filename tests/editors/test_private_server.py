"""The clients' installer, with a small wheel in the server's place so that each of its turns can be taken."""

import json
import subprocess
import sys
import zipfile

from editors.machine import CHECKOUT

EXTRAS = """\
Provides-Extra: toolkit
Requires-Dist: compiler; extra == "toolkit"
Provides-Extra: gpu
Requires-Dist: unavailable; extra == "gpu"
"""


def write_wheel(folder, name, code="", metadata=""):
    path, info = folder / f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{metadata}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def test_it_adds_a_compiler_survives_failed_gpu_support_and_updates(machine):
    def write_server(word):
        # Its `doctor --has-nvcc` always says no.
        return write_wheel(machine.folder, "warpgauge", f"def main(): print('{word}'); return 1", EXTRAS)

    def run(action, *options):
        script = [sys.executable, CHECKOUT / "clients/private_server.py"]
        offline = {**machine.environment, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(machine.folder)}
        return subprocess.run(
            [*script, action, wheel, home, *options], env=offline, capture_output=True, text=True
        )

    def status():
        return json.loads(run("status").stdout)

    home, wheel = machine.folder / "a home", write_server("first")
    write_wheel(machine.folder, "compiler")
    assert status()["server"] is None

    result = run("install", "--gpu")
    assert result.returncode == 1
    assert "could not install GPU support" in result.stderr.splitlines()[-1]
    assert (home / "env/bin/compiler").exists()
    assert status()["outdated"] is False

    write_server("second")
    assert status()["outdated"] is True
    assert run("install").returncode == 0
    assert status()["outdated"] is False
    assert subprocess.run([status()["server"]], capture_output=True, text=True).stdout == "second\n"
