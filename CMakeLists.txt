cmake_minimum_required(VERSION 3.22)
project(tapegp VERSION 0.1.0 LANGUAGES CXX)

option(TAPEGP_DEVELOP "Build the tests, examples and benchmarks" OFF)
option(TAPEGP_WERROR "Treat warnings as errors" OFF)
option(TAPEGP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TAPEGP_FUZZ "Build for libFuzzer, which needs Clang" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)

# Designated initialisers that leave fields at their defaults are the style here.
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers $<$<BOOL:${TAPEGP_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.4)
  list(APPEND warnings -Wno-restrict)  # it fires falsely within std::string (GCC bug 105651)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
add_compile_options($<$<CONFIG:>:-O3>)  # inside a project that has chosen no build type
if(TAPEGP_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-D_GLIBCXX_ASSERTIONS>")
  add_link_options(${sanitizers})
endif()
if(TAPEGP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Headers sit beside their sources, and are included as <tapegp/...> through these links.
set(include_root "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${include_root}/tapegp")
foreach(entry tapegp.hpp engine cpu cuda autodiff models conformal io)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${entry}" "${include_root}/tapegp/${entry}" SYMBOLIC)
endforeach()

file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cpp)
file(GLOB core_sources CONFIGURE_DEPENDS engine/*.cpp autodiff/*.cpp models/*.cpp conformal/*.cpp io/*.cpp)
# What loops need to vectorise. Unlike -ffast-math, these keep NaN and infinity.
set(vector_options -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  list(APPEND vector_options -fveclib=libmvec -Wno-unknown-pragmas -Wno-pass-failed)
endif()
set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS "${vector_options}")

add_library(tapegp_core OBJECT ${core_sources} ${cpu_sources})
# With CMAKE_UNITY_BUILD, each folder is one translation unit, so names must be unique within a folder.
set_target_properties(tapegp_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${core_sources})
  string(REGEX REPLACE ".*/([a-z]+)/[^/]*$" "\\1" folder ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
target_compile_features(tapegp_core PRIVATE cxx_std_20)
target_include_directories(tapegp_core PRIVATE ${include_root})
target_include_directories(tapegp_core SYSTEM PRIVATE
  ${TAPEGP_CBLAS_INCLUDE} ${TAPEGP_RANDOM123_INCLUDE} ${TAPEGP_BOOST_INCLUDE} ${TAPEGP_NANOFLANN_INCLUDE}
  ${TAPEGP_FAST_FLOAT_INCLUDE} ${TAPEGP_HIGHWAY_INCLUDE})
target_link_libraries(tapegp_core PRIVATE ${tapegp_dependencies} nlohmann_json::nlohmann_json)

# The whole library but for a CUDA backend, which the tests also build in emulation.
function(add_tapegp_library name)
  add_library(${name} STATIC ${PROJECT_SOURCE_DIR}/backends.cpp $<TARGET_OBJECTS:tapegp_core>)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${include_root}>")
  target_link_libraries(${name} PRIVATE ${tapegp_dependencies})
endfunction()

add_tapegp_library(tapegp)
add_library(tapegp::tapegp ALIAS tapegp)
if(with_cuda)
  add_cuda_backend(tapegp)
endif()

if(PROJECT_IS_TOP_LEVEL)
  find_package(CLI11 REQUIRED)
  file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
  add_executable(tapegp_command ${command_sources})
  set_target_properties(tapegp_command PROPERTIES OUTPUT_NAME tapegp)
  target_compile_definitions(tapegp_command PRIVATE TAPEGP_VERSION="${PROJECT_VERSION}")
  target_link_libraries(tapegp_command PRIVATE tapegp::tapegp CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
  include(cmake/packaging.cmake)
endif()

if(TAPEGP_DEVELOP)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
