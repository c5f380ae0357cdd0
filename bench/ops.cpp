// Single backend calls, and forward plus backward of the test suite's op cases.
#include <tapegp/engine/error.hpp>

#include "../tests/op_cases.hpp"
#include "registry.hpp"

namespace tapegp::bench {
namespace {

/// Times `work`, waiting for the device each time by reading one number back.
template <class Work>
void time(benchmark::State& state, Backend& backend, const Tensor& result, const Work& work) {
  do {  // once untimed
    work();
    double sink = 0;
    backend.download(&sink, result.data(), size_of(result.dtype()));
  } while (state.KeepRunning());
}

void call(benchmark::State& state, const Case& c) {
  const Parameters none(open_backend(c.device), c.dtype);
  Backend& backend = none.backend();
  Tape tape(none);
  const Index n = c.size("rows", 1024);
  const Shape square{n, n, c.size("batch", 1)};
  const Tensor points = tape.random({n, c.size("columns", 8), square.batch}, {});
  const Covariance k{Profile::rbf, tape.constant(1).value(), points, points};
  const Tensor a = tape.allocate(square);
  const Tensor out = tape.allocate(square);
  backend.covariance(a, k);
  backend.map({a.diagonal(), true}, Formula::copy, {1.0});

  const std::map<std::string, std::function<void()>> calls{
      {"gemm", [&] { backend.gemm(out, a, a.t()); }},
      {"covariance", [&] { backend.covariance(out, k); }},
      {"cholesky", [&] {  // with the copy that it overwrites
         backend.map(out, Formula::copy, {a});
         backend.potrf(out, tape.failure());
       }}};
  if (!calls.contains(c.subject)) throw OptionError("the calls are gemm, covariance and cholesky");
  time(state, backend, out, calls.at(c.subject));
}

void op(benchmark::State& state, const Case& c) {
  const auto& cases = testing::op_cases();
  const auto found = std::ranges::find(cases, c.subject, &testing::OpCase::name);
  if (found == cases.end()) throw OptionError("tests/op_cases.cpp has no case named " + c.subject);
  testing::OpRun run(*found, {c.size("rows", 256), c.size("columns", 128), c.size("batch", 1)},
                     open_backend(c.device), c.dtype);
  Tape tape(run.parameters);
  time(state, tape.backend(), run.parameters.gradients(), [&] {
    tape.rewind();
    tape.backward(run.loss(tape));
  });
}

}  // namespace

void add_op_jobs(Jobs& jobs) {
  jobs["call"] = call;
  jobs["op"] = op;
}

}  // namespace tapegp::bench
