"""The table of commands that only read and write values."""

from __future__ import annotations

from warpgauge.project.builds.cmake.commands import (
    files,
    find_cuda,
    languages,
    lists,
    packages,
    probes,
    properties,
    strings,
    targets,
    variables,
)
from warpgauge.project.builds.cmake.language.state import Handler
from warpgauge.project.builds.cmake.language.syntax import Command

_ON_VALUES: dict[str, Handler] = {
    "list": lists.list_command,
    "string": strings.string_command,
    "separate_arguments": strings.separate_arguments,
    **files.COMMANDS,
    **probes.COMMANDS,
}
HANDLERS = _ON_VALUES | {
    name: handler
    for module in (variables, languages, targets, properties, packages, find_cuda)
    for name, handler in module.COMMANDS.items()
}
# If one of these cannot be read, only the variables that it names are in doubt.
SET_ONLY_VARIABLES = {*_ON_VALUES, "math", "cuda_select_nvcc_arch_flags", "check_language"} | {
    name for name in HANDLERS if name.startswith("get_")
}
# These change no variable and no flag of a CUDA compile. Headers are precompiled only for other languages.
INERT = set(
    """install export add_test set_tests_properties enable_testing add_dependencies mark_as_advanced
    source_group link_directories add_link_options target_link_options target_link_directories define_property
    target_precompile_headers configure_package_config_file write_basic_package_version_file variable_watch
    generate_export_header gtest_discover_tests gtest_add_tests catch_discover_tests doctest_discover_tests
    feature_summary add_feature_info set_package_properties cmake_print_variables cmake_print_properties
    find_package_message fetchcontent_declare fetchcontent_getproperties externalproject_add
    externalproject_add_step cmake_push_check_state cmake_pop_check_state cmake_reset_check_state
    check_pie_supported cpack_add_component cpack_add_component_group doxygen_add_docs make_directory
    include_regular_expression cuda_add_cublas_to_target cuda_add_cufft_to_target cuda_build_clean_target
    ament_package ament_export_dependencies ament_export_include_directories ament_export_libraries
    ament_export_targets catkin_package""".split()
)
_MOVE_TEXT = set(
    """APPEND PREPEND CONCAT JOIN INSERT REMOVE_ITEM REMOVE_DUPLICATES REVERSE SORT FILTER TRANSFORM REPLACE
    STRIP WRITE""".split()
)


def computes(command: Command) -> bool:
    """Whether a part that is not known spoils the whole result, rather than passing into it."""
    if command.name in ("list", "string", "file"):
        return not command.arguments or command.arguments[0].raw not in _MOVE_TEXT
    return command.name in ("math", "get_filename_component", "cmake_path", "cuda_select_nvcc_arch_flags")
