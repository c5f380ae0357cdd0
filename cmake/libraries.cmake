# What the static library links to. The installed package finds them in the same way.
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

function(tapegp_import name)
  find_library(TAPEGP_${name}_LIBRARY ${ARGN} REQUIRED)
  if(NOT TARGET tapegp::${name})
    add_library(tapegp::${name} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(tapegp::${name} INTERFACE "${TAPEGP_${name}_LIBRARY}")
  endif()
endfunction()

# Debian keeps each flavour of OpenBLAS in a folder of its own, and a system-wide link picks pthread if that is
# installed. Only the OpenMP flavour lets each calling thread stay serial, so it is linked by its own path, with the
# OpenMP runtime that it uses.
set(tapegp_openblas_flavour "${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp")
tapegp_import(openblas NAMES openblas HINTS "/usr/lib/${tapegp_openblas_flavour}")
tapegp_import(gomp NAMES libgomp.so.1)
tapegp_import(nlopt NAMES nlopt)

# The C library has iconv, but where GNU libiconv's header lies beside the other packages', it renames those calls.
find_library(TAPEGP_iconv_LIBRARY NAMES iconv)
if(TAPEGP_iconv_LIBRARY)
  tapegp_import(iconv NAMES iconv)
endif()
