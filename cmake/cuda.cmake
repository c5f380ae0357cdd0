# Sets `with_cuda`, and defines how a target gets the CUDA backend.
set(TAPEGP_CUDA AUTO CACHE STRING "Build the CUDA backend: AUTO (if the CUDA 13 toolkit is found), ON or OFF")
set(with_cuda OFF)
if(TAPEGP_CUDA)
  find_package(CUDAToolkit 13 QUIET)
  if(CUDAToolkit_FOUND AND TARGET CUDA::cublas AND TARGET CUDA::cusolver)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Code for Hopper, and PTX from which the driver compiles for any other card.
      set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
    endif()
    if(NOT CMAKE_CUDA_COMPILER)
      set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
    endif()
    enable_language(CUDA)
    set(with_cuda ON)
  elseif(NOT TAPEGP_CUDA MATCHES "^(AUTO|auto)$")
    message(FATAL_ERROR "TAPEGP_CUDA is ON, but the CUDA 13 toolkit, with cuBLAS and cuSOLVER, was not found")
  endif()
endif()
message(STATUS "tapegp: CUDA backend ${with_cuda}")

file(GLOB cuda_host_sources CONFIGURE_DEPENDS cuda/*.cpp)
file(GLOB cuda_kernel_sources CONFIGURE_DEPENDS cuda/*.cu)

# All of the backend but its kernels. It loads cuBLAS and cuSOLVER at run time, by these names or from this folder.
function(add_cuda_host_code target folder cublas_file cusolver_file)
  target_sources(${target} PRIVATE ${cuda_host_sources})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(${target} PRIVATE TAPEGP_WITH_CUDA TAPEGP_CUDA_LIBRARY_FOLDER="${folder}"
    TAPEGP_CUBLAS_FILE="${cublas_file}" TAPEGP_CUSOLVER_FILE="${cusolver_file}")
endfunction()

function(add_cuda_backend target)
  add_cuda_host_code(${target} "${CUDAToolkit_LIBRARY_DIR}" libcublas.so.13 libcusolver.so.12)
  add_library(tapegp_kernels OBJECT ${cuda_kernel_sources})
  target_include_directories(tapegp_kernels PRIVATE ${include_root})
  # The newest that nvcc 13.0 knows. So the headers that kernels include stay C++20.
  set_target_properties(tapegp_kernels PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
  target_compile_options(tapegp_kernels PRIVATE --expt-relaxed-constexpr -lineinfo
    "$<$<BOOL:${TAPEGP_WERROR}>:SHELL:-Werror all-warnings>")
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:tapegp_kernels>)
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
