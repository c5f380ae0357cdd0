// A benchmark is named job/subject/device/dtype/size:N/..., and its name is all that defines it.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <map>
#include <string>

#include <tapegp/engine/backend.hpp>

namespace tapegp::bench {

struct Case {
  std::string subject;
  Device device = Device::cpu;
  DType dtype = DType::f64;
  std::map<std::string, Index> sizes;

  [[nodiscard]] Index size(const std::string& name, Index otherwise) const {
    return sizes.contains(name) ? sizes.at(name) : otherwise;
  }
};

using Jobs = std::map<std::string, std::function<void(benchmark::State&, const Case&)>>;

void add_model_jobs(Jobs& jobs);
void add_table_jobs(Jobs& jobs);
void add_op_jobs(Jobs& jobs);
void add_calibrator_jobs(Jobs& jobs);

}  // namespace tapegp::bench
