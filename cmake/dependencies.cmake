# Debian keeps each flavour of OpenBLAS in a folder of its own, and a system-wide link picks pthread if that is
# installed. Only the OpenMP flavour lets each calling thread stay serial, so it is linked by its own path.
set(openblas_flavour "${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp")
find_library(TAPEGP_OPENBLAS openblas HINTS "/usr/lib/${openblas_flavour}" REQUIRED)
find_path(TAPEGP_CBLAS_INCLUDE cblas.h HINTS "/usr/include/${openblas_flavour}" PATH_SUFFIXES openblas REQUIRED)
find_library(TAPEGP_LAPACKE lapacke REQUIRED)
find_library(TAPEGP_CSV csv REQUIRED)
find_path(TAPEGP_RANDOM123_INCLUDE Random123/philox.h REQUIRED)
find_path(TAPEGP_BOOST_INCLUDE boost/math/special_functions/erf.hpp REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
set(tapegp_dependencies ${TAPEGP_OPENBLAS} ${TAPEGP_LAPACKE} ${TAPEGP_CSV} OpenMP::OpenMP_CXX TBB::tbb fmt::fmt)
