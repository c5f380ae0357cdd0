// Every op, defined once for the gradient checks, the parity checks and the benchmarks.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tapegp/autodiff/ops.hpp>

namespace tapegp::testing {

/// The shape of an input, for a run of n rows, m columns and a batch of b.
enum class Extent : std::uint8_t { one, n, m, three };
enum class Values : std::uint8_t { any, positive, positive_definite };

struct Input {
  Extent rows = Extent::n;
  Extent cols = Extent::m;
  Values values = Values::any;
  bool batched = true;
};

struct OpCase {
  using Inputs = const std::vector<Var>&;
  std::string name;
  std::vector<Input> inputs;
  std::function<Var(Inputs)> op;
  std::function<Var(Inputs)> unfused;  ///< for a fused op: the same from simpler ones
};

const std::vector<OpCase>& op_cases();

/// A case with random inputs of a given size, as parameters.
struct OpRun {
  OpRun(const OpCase& definition, Shape size, Backend& backend, DType dtype);

  [[nodiscard]] std::vector<Var> inputs(Tape& tape) const;
  [[nodiscard]] Var result(Tape& tape) const { return op(inputs(tape)); }
  /// The result's entries, summed with random weights.
  [[nodiscard]] Var loss(Tape& tape) const;

  std::function<Var(OpCase::Inputs)> op;
  Parameters parameters;
};

}  // namespace tapegp::testing
