"""The command that CMake's generator writes for one source of one target."""

from __future__ import annotations

import os
import re
import shlex

from warpgauge.project.builds.cmake.commands.properties import source_prefix
from warpgauge.project.builds.cmake.expressions import Usage
from warpgauge.project.builds.cmake.language.memory import Store, Value
from warpgauge.project.builds.cmake.language.state import UNREAD
from warpgauge.project.builds.cmake.language.text import (
    ANYTHING,
    absolute,
    identifier,
    is_off,
    is_on,
    is_open,
    items,
)

Flags = list[tuple[str, Value | None]]  # each with the value that it is from
_STANDARDS = ["03", "11", "14", "17", "20", "23", "26"]
_IMPLICIT_FOLDERS = ("/usr/include", "/usr/local/include")


def compile_line(usage: Usage, source: str) -> Flags:
    kind = usage.own("TYPE")
    if kind == "RULE":
        return usage.listed(usage.target, "command line")
    flags = _wrapped(usage, source) if kind == "WRAPPED" else _native(usage, source)
    stores = [usage.directory.properties, usage.target, *usage.linked()]
    unread = [pair for store in stores for pair in usage.listed(store, UNREAD)]
    return [(usage.state.machine.nvcc, None), *flags, *unread, ("-c", None), (source, None)]


def _native(usage: Usage, source: str) -> Flags:
    memory, target, directory = usage.memory, usage.target, usage.directory.properties
    of_source = source_prefix(source)
    flags: Flags = [("-forward-unknown-to-host-compiler", None)]
    if host := memory.read(usage.state.globals, "host compiler"):
        flags.append((f"-ccbin={host}", usage.state.globals.values["host compiler"]))
    flags += _macros(usage, usage.listed(directory, of_source + "COMPILE_DEFINITIONS"))
    flags += _folders(usage, usage.listed(directory, of_source + "INCLUDE_DIRECTORIES"))
    for name in ("CMAKE_CUDA_FLAGS", f"CMAKE_CUDA_FLAGS_{usage.configuration.upper()}"):
        value = usage.directory.variables.values.get(name)
        value = value if value and value.text is not None else usage.state.cache.values.get(name)
        flags += _shell_words(usage.variable(name), value)
    if is_open(usage.configuration) or is_on(usage.own("UNITY_BUILD")):
        flags.append((ANYTHING, target.values.get("UNITY_BUILD")))
    flags += [*_standard(usage), *_architectures(usage), *_position(usage)]
    flags += _shell_words(memory.read(directory, "DEFINITIONS") or "", directory.values.get("DEFINITIONS"))
    flags += _shell_words(usage.own("COMPILE_FLAGS"), target.values.get("COMPILE_FLAGS"))
    flags += _options(usage.gathered("COMPILE_OPTIONS"))
    key = of_source + "COMPILE_FLAGS"
    flags += _shell_words(usage.evaluated(memory.read(directory, key) or ""), directory.values.get(key))
    flags += usage.listed(directory, of_source + "COMPILE_OPTIONS")
    flags += [("-x", None), ("cu", None)]
    if _is_set(usage, "CUDA_SEPARABLE_COMPILATION"):
        flags.append(("-rdc=true", target.values["CUDA_SEPARABLE_COMPILATION"]))
    if _is_set(usage, "CUDA_OPTIX_COMPILATION"):
        flags.append(("-optix-ir", target.values["CUDA_OPTIX_COMPILATION"]))
    return flags


def _is_set(usage: Usage, key: str) -> bool:
    return is_on(text := usage.own(key)) or is_open(text)


def _shell_words(text: str, value: Value | None) -> Flags:
    """These go to a shell as they are."""
    try:
        words = shlex.split(text) if re.search(r"""["'\\]""", text) else text.split()
    except ValueError:
        words = [ANYTHING]
    return [(ANYTHING if re.search(r"[`;]|\$[({\w<]", word) else word, value) for word in words]


def _unique(flags: Flags) -> Flags:
    first: dict[str, Value | None] = {}
    for text, value in flags:
        first.setdefault(text, value)
    return list(first.items())


def _options(options: Flags) -> Flags:
    return [
        pair
        for text, value in _unique(options)
        for pair in (_shell_words(text[6:], value) if text.startswith("SHELL:") else [(text, value)])
    ]


def _macros(usage: Usage, of_source: Flags) -> Flags:
    directory, suffix = usage.directory.properties, usage.configuration.upper()
    macros = [
        *usage.gathered("COMPILE_DEFINITIONS"),
        *usage.listed(directory, "COMPILE_DEFINITIONS"),
        *of_source,
    ]
    kind = usage.own("TYPE")
    if kind in ("SHARED_LIBRARY", "MODULE_LIBRARY") or (
        kind == "EXECUTABLE" and is_on(usage.own("ENABLE_EXPORTS"))
    ):
        symbol = usage.memory.read(usage.target, "DEFINE_SYMBOL")
        macros.append(
            (
                identifier(f"{usage.own('NAME')}_EXPORTS") if symbol is None else symbol,
                usage.target.values["TYPE"],
            )
        )
    if usage.own(f"COMPILE_DEFINITIONS_{suffix}"):  # whether it counts depends on a policy
        macros.append((ANYTHING, usage.target.values[f"COMPILE_DEFINITIONS_{suffix}"]))
    # CMake drops those that it cannot pass on every system.
    kept = [
        (text.removeprefix("-D"), value)
        for text, value in macros
        if text and not re.match(r"[^=]*\(|.*#", text)
    ]
    return [(f"-D{text}", value) for text, value in sorted(_unique(kept), key=lambda pair: pair[0])]


def _folders(usage: Usage, of_source: Flags) -> Flags:
    directory, memory = usage.directory, usage.memory
    folders = [*of_source]
    if is_on(usage.variable("CMAKE_INCLUDE_CURRENT_DIR")):
        value = directory.variables.values.get("CMAKE_INCLUDE_CURRENT_DIR")
        folders += [(directory.binary, value), (directory.source, value)]
    folders += usage.gathered("INCLUDE_DIRECTORIES")
    system = usage.listed(usage.target, "system folders")
    for each in usage.linked():
        system += usage.listed(each, "INTERFACE_SYSTEM_INCLUDE_DIRECTORIES")
        is_system = memory.read(each, "SYSTEM") or memory.read(each, "IMPORTED")
        if not is_off(is_system) and not is_on(usage.own("NO_SYSTEM_FROM_IMPORTED")):
            system += usage.listed(each, "INTERFACE_INCLUDE_DIRECTORIES")
        if _exports_own_folders(usage, each):
            folders += [(memory.read(each, key) or "", None) for key in ("BINARY_DIR", "SOURCE_DIR")]
    standard = items(usage.variable("CMAKE_CUDA_STANDARD_INCLUDE_DIRECTORIES"))
    folders, system = (
        [*folders, *((each, None) for each in standard)],
        [*system, *((each, None) for each in standard)],
    )
    last = {absolute(text, directory.source) for text, _ in system}
    found = _unique([(absolute(text, directory.source), value) for text, value in folders])
    found = [
        (text, value)
        for text, value in found
        if text not in _IMPLICIT_FOLDERS and not text.endswith("-NOTFOUND")
    ]
    return [
        *((f"-I{text}", value) for text, value in found if text not in last),
        *((word, value) for text, value in found if text in last for word in ("-isystem", text)),
    ]


def _exports_own_folders(usage: Usage, target: Store) -> bool:
    index = usage.memory.read(target, "directory index")
    variables = usage.state.directories[int(index or 0)].variables
    is_asked = is_on(usage.memory.read(variables, "CMAKE_INCLUDE_CURRENT_DIR_IN_INTERFACE"))
    return is_asked and not usage.memory.read(target, "IMPORTED")


def _standard(usage: Usage) -> Flags:
    default = usage.memory.read(usage.state.globals, "default standard") or "17"
    features = usage.gathered("COMPILE_FEATURES")
    if any(
        is_open(text) for text in (usage.own("CUDA_STANDARD"), usage.own("CXX_STANDARD"), *dict(features))
    ):
        return [(f"-std={ANYTHING}", None)]

    def level(language: str) -> tuple[str, Value | None]:
        key = f"{language.upper()}_STANDARD"
        chosen = usage.own(key).replace("98", "03"), usage.target.values.get(key)
        for feature, value in features:
            needed = feature.removeprefix(f"{language}_std_").replace("98", "03")
            if needed in _STANDARDS and needed > (chosen[0] or default):
                chosen = needed, value
        return chosen

    standard, value = level("cuda")
    if not standard:
        standard, value = level("cxx")
    if not standard and "CXX" in (usage.memory.read(usage.state.globals, "ENABLED_LANGUAGES") or ""):
        standard = default
    extensions = usage.own("CUDA_EXTENSIONS") or usage.own("CXX_EXTENSIONS")
    has_extensions = not extensions or is_on(extensions)
    if not standard and (has_extensions or usage.own("policy CMP0128") != "True"):
        return []
    standard = standard or default
    is_required = is_on(usage.own("CUDA_STANDARD_REQUIRED") or usage.own("CXX_STANDARD_REQUIRED"))
    if standard == default and usage.own("policy CMP0128") == "True" and has_extensions and not is_required:
        return []
    return [(f"-std=c++{standard if is_required else min(standard, '20')}", value)]


def _architectures(usage: Usage) -> Flags:
    text, value = usage.own("CUDA_ARCHITECTURES"), usage.target.values.get("CUDA_ARCHITECTURES")
    if is_off(text):
        return []
    if text in ("native", "all", "all-major"):
        return [(f"-arch={text}", value)]
    optimises = usage.own(f"INTERPROCEDURAL_OPTIMIZATION_{usage.configuration.upper()}") or usage.own(
        "INTERPROCEDURAL_OPTIMIZATION"
    )
    links_late = (
        not is_off(optimises)
        and usage.own("policy CMP0069") == "True"
        and _is_set(usage, "CUDA_SEPARABLE_COMPILATION")
    )
    flags: Flags = []
    for entry in items(text):
        number, _, kind = entry.partition("-")
        codes = [] if kind == "real" else [f"compute_{number}"]
        codes += [] if kind == "virtual" else [f"{'lto' if links_late else 'sm'}_{number}"]
        flags.append((f"--generate-code=arch=compute_{number},code=[{','.join(codes)}]", value))
    return flags


def _position(usage: Usage) -> Flags:
    flags: Flags = []
    asked = [usage.memory.read(each, "INTERFACE_POSITION_INDEPENDENT_CODE") for each in usage.linked()]
    if _is_set(usage, "POSITION_INDEPENDENT_CODE") or any(map(is_on, asked)):
        flag = "-fPIE" if usage.own("TYPE") == "EXECUTABLE" else "-fPIC"
        flags.append((f"-Xcompiler={flag}", usage.target.values.get("POSITION_INDEPENDENT_CODE")))
    if preset := usage.own("CUDA_VISIBILITY_PRESET"):
        flags.append((f"-Xcompiler=-fvisibility={preset}", usage.target.values["CUDA_VISIBILITY_PRESET"]))
    return flags


def _wrapped(usage: Usage, source: str) -> Flags:
    """FindCUDA takes only macros and folders from the target."""
    rule, target = usage.target, usage.state.target(usage.own("wrapped target"))
    inner = Usage(usage.state, target) if target else usage
    macros = inner.gathered("COMPILE_DEFINITIONS")
    if target:
        macros += usage.listed(usage.directory.properties, "COMPILE_DEFINITIONS")
        usage.strangers += inner.strangers
    flags = usage.listed(rule, "first flags") + [(f"-D{text}", value) for text, value in _unique(macros)]
    for text, value in usage.listed(rule, "host flags"):
        flags += [("-Xcompiler", value), (text, value)]
    flags += [(word, rule.values["nvcc flags"]) for word in re.findall(r"[^\s;]+", usage.own("nvcc flags"))]
    if re.search(r'["\\$]', usage.own("nvcc flags")):  # they are read as a script once more
        flags = [(re.sub(r'^"(.*)"$', r"\1", text), value) for text, value in flags]
        flags += (
            [(ANYTHING, rule.values["nvcc flags"])]
            if any(re.search(r'^"|[\\$]', text) for text, _ in flags)
            else []
        )
    folders = _unique([*usage.listed(rule, "nvcc folders"), *inner.gathered("INCLUDE_DIRECTORIES")])
    flags += [("-DNVCC", None), *((f"-I{text}", value) for text, value in folders)]
    flags += usage.listed(target, UNREAD) if target else []
    return flags if os.path.splitext(source)[1] == ".cu" else [*flags, ("-x=cu", None)]
