# A user's project. With TAPEGP_URL it fetches tapegp; without, it finds an installed one.
cmake_minimum_required(VERSION 4.4)
project(outside CXX)

if(TAPEGP_URL)
  include(FetchContent)
  FetchContent_Declare(tapegp GIT_REPOSITORY ${TAPEGP_URL} GIT_TAG ${TAPEGP_TAG})
  FetchContent_MakeAvailable(tapegp)
else()
  find_package(tapegp 0.1 REQUIRED)
endif()

add_executable(first_fit ../../examples/first_fit.cpp)
target_link_libraries(first_fit PRIVATE tapegp::tapegp)

# This links only if the library is position-independent.
add_library(plugin SHARED ../../examples/own_kernel.cpp)
target_link_libraries(plugin PRIVATE tapegp::tapegp)

get_target_property(forced tapegp::tapegp INTERFACE_COMPILE_OPTIONS)
if(forced OR TARGET tapegp_tests OR TARGET tapegp_command)
  message(FATAL_ERROR "tapegp forces flags on its users, or builds more than its library: ${forced}")
endif()
