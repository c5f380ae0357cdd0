# Compiled once, for both the library and its emulated twin.
add_library(op_cases OBJECT op_cases.cpp)
target_compile_features(op_cases PUBLIC cxx_std_23)
target_include_directories(op_cases PUBLIC ${include_root})
target_compile_options(op_cases PRIVATE -O1)

find_package(doctest REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Python3 REQUIRED)
file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_library(test_cases OBJECT support.cpp fuzz/targets.cpp ${test_sources})
target_link_libraries(test_cases PUBLIC op_cases doctest::doctest nlohmann_json::nlohmann_json Eigen3::Eigen ZLIB::ZLIB)
target_compile_options(test_cases PRIVATE -O1)  # halves the time to build them
add_executable(tapegp_tests)
target_link_libraries(tapegp_tests PRIVATE test_cases op_cases tapegp::tapegp)

if(TAPEGP_FUZZ)
  add_executable(tapegp_fuzz fuzz/main.cpp fuzz/targets.cpp)
  target_link_libraries(tapegp_fuzz PRIVATE tapegp::tapegp ZLIB::ZLIB -fsanitize=fuzzer)
endif()

# add_doctest(NAME PROGRAM FILTER [VARIABLE=VALUE...]). A filter that matches nothing fails.
function(add_doctest name program filter)
  add_test(NAME "${name}" COMMAND ${program} --no-skip "${filter}" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties("${name}" PROPERTIES ENVIRONMENT "${ARGN}" FAIL_REGULAR_EXPRESSION "assertions: +0 \\|")
endfunction()

add_doctest(library tapegp_tests "--test-suite-exclude=memory,gpu,threads,default model,ordinary tables")
add_doctest("ordinary tables" tapegp_tests "--test-suite=ordinary tables")
add_doctest(threads tapegp_tests --test-suite=threads)
add_doctest("threads, pinned" tapegp_tests "--test-case=work reaches a second core*" OMP_PROC_BIND=true)
add_doctest("default model" tapegp_tests "--test-suite=default model" TAPEGP_TEST_TRIALS=$<IF:$<BOOL:${TAPEGP_SANITIZE}>,100,2000>)
set_tests_properties("default model" "ordinary tables" PROPERTIES COST 100)  # the longest start first
foreach(instructions avx2 plain)
  add_doctest("${instructions}" tapegp_tests --test-suite=backend,gradients,tape TAPEGP_SIMD=${instructions})
endforeach()
foreach(script study fit conformal forecast promise targets scale published_files)
  add_test(NAME "command: ${script}" COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/command/${script}_test.py)
  set_tests_properties("command: ${script}" PROPERTIES ENVIRONMENT "TAPEGP=$<TARGET_FILE:tapegp_command>;TAPEGP_WITH_MPI=${MPI_FOUND}"
    SKIP_REGULAR_EXPRESSION "^Skipped:")
endforeach()

if(TAPEGP_PYTHON)
  set(python_environment PYTHONPATH=${PROJECT_BINARY_DIR}/python-package TAPEGP=$<TARGET_FILE:tapegp_command>
    TAPEGP_FIT_ARRAYS=$<TARGET_FILE:fit_arrays> MPLBACKEND=agg SCIPY_ARRAY_API=1)
  if(TAPEGP_SANITIZE)
    # The interpreter has no sanitizer of its own, and does not free all that it holds.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND python_environment "LD_PRELOAD=${asan} libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0)
    set(python_choice -m "not slow")
  endif()
  add_executable(fit_arrays fit_arrays.cpp)
  target_link_libraries(fit_arrays PRIVATE tapegp::tapegp)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q ${python_choice} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT "${python_environment}")
endif()

add_test(NAME layers COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT docs.cc DEPENDS docs_to_program.py ${pages}
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs_to_program.py docs.cc ${pages})
add_executable(tapegp_docs docs.cc)
set_target_properties(tapegp_docs PROPERTIES UNITY_BUILD OFF)
target_compile_options(tapegp_docs PRIVATE -O1 -Wno-unused-variable -Wno-unused-but-set-variable -Wno-shadow)
target_link_libraries(tapegp_docs PRIVATE tapegp::tapegp)
add_test(NAME "code in the docs" COMMAND tapegp_docs)

if(NOT TAPEGP_SANITIZE)
  foreach(way installed fetched)
    add_test(NAME "outside project, ${way}" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging_test.sh ${PROJECT_BINARY_DIR} ${way})
    set_tests_properties("outside project, ${way}" PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
  add_doctest("memory of training" tapegp_tests "--test-case=exact training peaks*")
  add_doctest("memory of prediction" tapegp_tests "--test-case=many queries stream")
  add_test(NAME article COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/article.py $<TARGET_FILE:tapegp_command> --check)
  set_tests_properties(article PROPERTIES SKIP_RETURN_CODE 77 PROCESSORS 2)
endif()

if(CUDAToolkit_FOUND)
  add_subdirectory(cuda)
else()
  add_test(NAME "emulated CUDA" COMMAND ${CMAKE_COMMAND} -E echo "Skipped: the CUDA toolkit's headers are needed")
  set_tests_properties("emulated CUDA" PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endif()
