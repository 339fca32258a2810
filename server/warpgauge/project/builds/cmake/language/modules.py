"""The modules that come with CMake. Including one defines commands, and changes no flag."""

from __future__ import annotations

import re

from warpgauge.project.builds.cmake.language.state import State

_STANDARD = re.compile(
    r"Check(?:(?:C|CXX|Fortran)?(?:CompilerFlag|Source(?:Compiles|Runs)|SymbolExists)|Language|LinkerFlag"
    r"|IncludeFile(?:s|CXX)?|(?:Function|Library|Variable)Exists|TypeSize|(?:IPO|PIE)Supported|StructHasMember)"
    r"|CMake(?:DependentOption|PackageConfigHelpers|ParseArguments|PrintHelpers|PushCheckState|FindDependencyMacro)"
    r"|CPack\w*|CTest|GNUInstallDirs|FetchContent|ExternalProject|FeatureSummary|GenerateExportHeader|GoogleTest"
    r"|FindPackage(?:HandleStandardArgs|Message)|InstallRequiredSystemLibraries|ProcessorCount|TestBigEndian"
    r"|SelectLibraryConfigurations|FindCUDA/select_compute_arch"
)
# Scripts test for these to learn whether a package is there.
FROM_MODULES = {"pybind11_add_module", "nanobind_add_module"}


def is_standard(name: str) -> bool:
    return bool(_STANDARD.fullmatch(name))


def include(state: State, name: str) -> None:
    if name == "CTest":
        state.set_default("BUILD_TESTING", "ON")
    elif name == "GNUInstallDirs":
        folders = {"BIN": "bin", "LIB": "lib", "INCLUDE": "include", "DATA": "share", "DATAROOT": "share"}
        for kind, folder in folders.items():
            state.set_default(f"CMAKE_INSTALL_{kind}DIR", folder)
            state.set(f"CMAKE_INSTALL_FULL_{kind}DIR", f"{state.get('CMAKE_INSTALL_PREFIX')}/{folder}")
