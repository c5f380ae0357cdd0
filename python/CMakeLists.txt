find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NB_DOMAIN tapegp ${binding_sources})
set_target_properties(_core PROPERTIES TAPEGP_OWN_BLAS ON LIBRARY_OUTPUT_DIRECTORY tapegp)
target_compile_definitions(_core PRIVATE TAPEGP_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE tapegp::tapegp fmt::fmt)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

# nanobind's own sources keep to its conventions, not ours.
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM targets _core)
set_target_properties(${targets} PROPERTIES COMPILE_OPTIONS "-fno-strict-aliasing;-w" UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)

if(SKBUILD)
  set_target_properties(tapegp_command PROPERTIES TAPEGP_OWN_BLAS ON)
  set_target_properties(_core tapegp_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _core DESTINATION tapegp)
  install(TARGETS tapegp_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  # With links to the sources, this folder of the build can be put on PYTHONPATH.
  file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tapegp/*.py tapegp/*.pyi)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tapegp)
  foreach(file ${package_files})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
  endforeach()
endif()
