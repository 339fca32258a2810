"""Runs the real make with an nvcc that only records its arguments, and reads the same Makefile."""

import os
import subprocess

from warpgauge.project.builds.machine import Machine
from warpgauge.project.builds.make import reader
from warpgauge.project.builds.surroundings import Surroundings

from programs import write

MACHINE = Machine("/opt/cuda/bin/nvcc", "/opt/cuda", "13.0.88", ("sm_75", "sm_90"), "sm_90")
COMPILE = "\nk.o: k.cu\n\tnvcc $(F) -c $< -o $@\n"
_RECORDER = '#!/bin/sh\nprintf \'%s\\037\' "$(pwd -P)" "$@" >> "$RECORD"; printf \'\\036\' >> "$RECORD"\n'


def project(root, files, file="k.cu"):
    write(root, {file: "", **({"Makefile": files} if isinstance(files, str) else files)})
    return root


def reading(root, file="k.cu", machine=MACHINE):
    return reader.read(str(root / "Makefile"), str(root / file), Surroundings(str(root), machine))


def arguments(command):
    return [word.text for word in command.words[1:]]


def real_commands(root, *options, file="k.cu", **environment):
    """The folder and the arguments of each nvcc that names the file."""
    recorder, record = root / ".bin/nvcc", root / ".record"
    write(root, {".bin/nvcc": _RECORDER, ".record": ""}).chmod(0o755)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    environment |= {"PATH": f"{recorder.parent}:{os.environ['PATH']}", "RECORD": str(record)}
    done = subprocess.run(
        ["make", "-Bs", *options], cwd=root, env=inherited | environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    calls = [call.split("\x1f")[:-1] for call in record.read_text().split("\x1e")[:-1]]
    return [
        (folder, words)
        for folder, *words in calls
        if any(os.path.normpath(os.path.join(folder, word)) == str(root / file) for word in words)
    ]
