find_package(benchmark REQUIRED)
add_executable(tapegp_bench main.cpp calibrators.cpp models.cpp tables.cpp ops.cpp)
target_link_libraries(tapegp_bench PRIVATE op_cases tapegp::tapegp benchmark::benchmark fmt::fmt)
