find_package(benchmark REQUIRED)
add_executable(tapegp_bench main.cpp models.cpp ops.cpp)
target_link_libraries(tapegp_bench PRIVATE tapegp::tapegp op_cases benchmark::benchmark fmt::fmt)
