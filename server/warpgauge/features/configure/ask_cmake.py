"""Asks CMake, by generating a build outside the project."""

from __future__ import annotations

import os
import shutil

from warpgauge.features.configure.stand_ins import capability
from warpgauge.features.configure.workshop import Told, Workshop
from warpgauge.project.builds.leftovers.folders import build_file_of, read_build
from warpgauge.project.compile_commands import cuda_commands, database_of
from warpgauge.project.problem import BadFile
from warpgauge.project.tree import walk

# CMake finds what `native` means by running a program on the GPU, and then stores the answer here.
_ANSWER_NATIVE = """\
function(_warpgauge_native variable access value)
  if(access STREQUAL "MODIFIED_ACCESS" AND NOT value MATCHES "^[0-9]")
    set(${variable} "%s-real" PARENT_SCOPE)
  endif()
endfunction()
variable_watch(CMAKE_CUDA_ARCHITECTURES_NATIVE _warpgauge_native)
"""


def ask_cmake(workshop: Workshop) -> Told:
    build = str(workshop.kept / "build")
    own = ["-S", workshop.folder, "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    cmake, arguments = workshop.program("cmake"), workshop.request.arguments
    workshop.announce([cmake, *arguments, *own])
    generator = (
        {} if shutil.which("make") or "CMAKE_GENERATOR" in os.environ else {"CMAKE_GENERATOR": "Ninja"}
    )
    finished = workshop.run([cmake, *_gpu_answers(workshop), *arguments, *own], env=generator)
    told = told_by_folder(build)
    # A run that fails may not get as far as listing what it read.
    scripts = told.scripts or [p for p in walk(workshop.folder) if p.endswith(("CMakeLists.txt", ".cmake"))]
    presets = [os.path.join(workshop.folder, f"CMake{kind}Presets.json") for kind in ("", "User")]
    scripts += presets if any(word.startswith("--preset") for word in arguments) else []
    return Told(told.commands, scripts, finished.status, finished.stderr)


def _gpu_answers(workshop: Workshop) -> list[str]:
    if not workshop.pretended_arch:
        return []
    answer = workshop.temporary / "native.cmake"
    answer.write_text(_ANSWER_NATIVE % workshop.pretended_arch.removeprefix("sm_"))
    return [
        "--no-warn-unused-cli",
        f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={answer}",
        f"-DCUDA_GPU_DETECT_OUTPUT:INTERNAL={capability(workshop.pretended_arch)}",  # FindCUDA's `Auto`
    ]


def told_by_folder(build: str) -> Told:
    """The database lacks FindCUDA's commands and custom ones, which only the generated build has."""
    try:
        listed = cuda_commands(database) if (database := database_of(build)) else {}
    except BadFile:
        listed = {}
    commands, scripts = [command for each in listed.values() for command in each], []
    if build_file := build_file_of(build):
        generated = read_build(build_file)
        commands += [command for command in generated.commands if command.file not in listed]
        scripts = list(generated.scripts)
    return Told([(command.directory, command.words) for command in commands], scripts)
