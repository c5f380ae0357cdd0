# The real cuda/ sources, built by the host compiler and run against the stand-in. Results from here are emulated.
add_library(cuda_standin SHARED runtime.cpp libraries.cpp)
target_compile_features(cuda_standin PUBLIC cxx_std_23)
target_include_directories(cuda_standin PUBLIC . PRIVATE ${include_root})
target_include_directories(cuda_standin SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} PRIVATE ${TAPEGP_CBLAS_INCLUDE})
target_link_libraries(cuda_standin PRIVATE tapegp::openblas)

add_tapegp_library(tapegp_emulated)
add_cuda_host_code(tapegp_emulated ${CMAKE_CURRENT_BINARY_DIR} libcuda_standin.so libcuda_standin.so)
target_sources(tapegp_emulated PRIVATE host_kernels.cpp)
target_link_libraries(tapegp_emulated PUBLIC cuda_standin)

add_executable(tapegp_emulated_tests emulation_test.cpp)
target_compile_options(tapegp_emulated_tests PRIVATE -O1)
target_link_libraries(tapegp_emulated_tests PRIVATE test_cases op_cases tapegp_emulated)

set(suites "--test-suite-exclude=memory,gpu,threads,emulation,no GPU,default model,ordinary tables")
if(TAPEGP_SANITIZE)
  # These make every call of the backend. The rest add only host code, which the sanitizers see on the CPU.
  set(suites --test-suite=backend,gradients,tape,training,series)
endif()
add_doctest("emulated CUDA: library" tapegp_emulated_tests "${suites}" TAPEGP_TEST_DEVICE=cuda OMP_NUM_THREADS=1)
foreach(suite gpu emulation)
  add_doctest("emulated CUDA: ${suite}" tapegp_emulated_tests "--test-suite=${suite}" TAPEGP_TEST_DEVICE=cuda OMP_NUM_THREADS=1)
endforeach()
add_doctest("emulated CUDA: no GPU" tapegp_emulated_tests "--test-suite=no GPU")
