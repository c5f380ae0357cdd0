// Reading a table from a file: read/table/cpu/f64/rows:N/columns:N/digits:N
#include <benchmark/benchmark.h>
#include <fmt/os.h>
#include <unistd.h>

#include <filesystem>

#include <tapegp/tapegp.hpp>

#include "registry.hpp"

namespace tapegp::bench {
namespace {

void read_file(benchmark::State& state, const Case& c) {
  const std::string path = std::filesystem::temp_directory_path() / fmt::format("tapegp-{}.csv", getpid());
  const Index columns = c.size("columns", 10);
  const Index digits = c.size("digits", 6);
  {
    Random random(1);
    auto file = fmt::output_file(path);
    for (Index i = 0; i < c.size("rows", 1'000'000) * columns; ++i)
      file.print("{:.{}g}{}", 100 * random.uniform(), digits, (i + 1) % columns == 0 ? '\n' : ',');
  }
  while (state.KeepRunning()) benchmark::DoNotOptimize(read_table(path));
  state.SetBytesProcessed(state.iterations() * static_cast<Index>(std::filesystem::file_size(path)));
  std::filesystem::remove(path);
}

}  // namespace

void add_table_jobs(Jobs& jobs) { jobs["read"] = read_file; }

}  // namespace tapegp::bench
