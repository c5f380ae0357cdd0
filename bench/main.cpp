// tapegp_bench [Google Benchmark's flags] CASE...
#include <iostream>
#include <span>
#include <sstream>
#include <vector>

#include <tapegp/engine/require.hpp>

#include "registry.hpp"

namespace tapegp::bench {
namespace {

constexpr const char* example = "step/ne-gp/cpu/f32/rows:2048";

bool failed = false;

void register_case(const Jobs& jobs, const std::string& name) {
  std::istringstream text(name);
  std::vector<std::string> words;
  for (std::string word; std::getline(text, word, '/');) words.push_back(word);
  require(words.size() >= 4 && jobs.contains(words[0]) && (words[2] == "cpu" || words[2] == "cuda") &&
              (words[3] == "f32" || words[3] == "f64"),
          "'{}' is not a case such as {}", name, example);
  Case c{words[1], words[2] == "cuda" ? Device::cuda : Device::cpu,
         words[3] == "f32" ? DType::f32 : DType::f64};
  for (const std::string& word : std::span(words).subspan(4)) {
    const std::size_t colon = word.find(':');
    c.sizes[word.substr(0, colon)] = std::stoll(word.substr(colon + 1));
  }
  const auto run = [job = jobs.at(words[0]), c](benchmark::State& state) {
    try {
      job(state, c);
    } catch (const Error& error) {
      state.SkipWithError(error.what());
      failed = true;
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->UseRealTime()->Unit(benchmark::kMillisecond);
}

}  // namespace
}  // namespace tapegp::bench

int main(int argc, char** argv) try {
  using namespace tapegp::bench;
  benchmark::Initialize(&argc, argv);
  tapegp::require(argc > 1, "give one or more cases, such as {}", example);
  Jobs jobs;
  add_model_jobs(jobs);
  add_table_jobs(jobs);
  add_op_jobs(jobs);
  add_calibrator_jobs(jobs);
  for (const char* name : std::span(argv + 1, argv + argc)) register_case(jobs, name);
  benchmark::RunSpecifiedBenchmarks();
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
