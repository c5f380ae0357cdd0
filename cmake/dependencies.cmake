# Needed only to compile the library. They are looked for first, since a machine that has them was set up for it.
find_path(TAPEGP_BOOST_INCLUDE boost/math/special_functions/erf.hpp)
find_path(TAPEGP_NANOFLANN_INCLUDE nanoflann.hpp)
if(NOT TAPEGP_BOOST_INCLUDE OR NOT TAPEGP_NANOFLANN_INCLUDE)
  foreach(system debian conda)
    file(STRINGS ${PROJECT_SOURCE_DIR}/cmake/packages.sh packages REGEX "^${system}_build=")
    string(REGEX REPLACE ".*\\((.*)\\)" "\\1" ${system} "${packages}")
  endforeach()
  message(FATAL_ERROR "tapegp's dependencies are missing. Install them with one of these:\n"
    "  sudo apt-get install ${debian}\n  conda install -c conda-forge ${conda}")
endif()
include(${CMAKE_CURRENT_LIST_DIR}/libraries.cmake)
find_path(TAPEGP_CBLAS_INCLUDE cblas.h HINTS "/usr/include/${tapegp_openblas_flavour}" PATH_SUFFIXES openblas REQUIRED)
find_package(nlohmann_json REQUIRED)
set(tapegp_dependencies tapegp::openblas tapegp::gomp tapegp::nlopt TBB::tbb ZLIB::ZLIB fmt::fmt Threads::Threads)
if(TARGET tapegp::iconv)
  list(APPEND tapegp_dependencies tapegp::iconv)
endif()

# A Python process holds other copies of BLAS, under the same names, and whichever loads first would serve all. So
# what goes into the package links OpenBLAS's archive, and exports none of it.
if(TAPEGP_PYTHON)
  cmake_path(REPLACE_EXTENSION TAPEGP_openblas_LIBRARY .a OUTPUT_VARIABLE archive)
  if(NOT EXISTS "${archive}")
    message(FATAL_ERROR "The Python package needs ${archive}; install libopenblas-openmp-dev, or conda-forge's openblas")
  endif()
  set_property(TARGET tapegp::openblas PROPERTY INTERFACE_LINK_LIBRARIES
    "$<IF:$<BOOL:$<TARGET_PROPERTY:TAPEGP_OWN_BLAS>>,${archive},${TAPEGP_openblas_LIBRARY}>")
endif()
