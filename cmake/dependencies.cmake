include(${CMAKE_CURRENT_LIST_DIR}/libraries.cmake)
set(tapegp_dependencies tapegp::openblas tapegp::gomp tapegp::lapacke tapegp::csv tapegp::nlopt tapegp::vqsort
  TBB::tbb ZLIB::ZLIB fmt::fmt Threads::Threads)

# Needed only to compile the library.
find_path(TAPEGP_CBLAS_INCLUDE cblas.h HINTS "/usr/include/${tapegp_openblas_flavour}" PATH_SUFFIXES openblas REQUIRED)
find_path(TAPEGP_RANDOM123_INCLUDE Random123/philox.h REQUIRED)
find_path(TAPEGP_BOOST_INCLUDE boost/math/special_functions/erf.hpp REQUIRED)
find_path(TAPEGP_NANOFLANN_INCLUDE nanoflann.hpp REQUIRED)
find_path(TAPEGP_FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)
find_path(TAPEGP_HIGHWAY_INCLUDE hwy/contrib/sort/vqsort.h REQUIRED)
find_package(nlohmann_json REQUIRED)
