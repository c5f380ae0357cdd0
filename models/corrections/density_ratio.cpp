#include <tapegp/engine/require.hpp>
#include <tapegp/models/corrections/density_ratio.hpp>

namespace tapegp {

namespace {

// So wide that where old and new rows do not overlap, a query outweighs any count of calibration rows.
constexpr double log_ratio_per_output = 4;

}  // namespace

// With both kinds of row weighing the same in all, the logistic loss is least at the log of the ratio.
DensityRatio::DensityRatio(MatrixView old_rows, MatrixView new_rows, const CommitteeOptions& options)
    : DensityRatio({std::vector<Scaler>(old_rows.cols)}, options) {
  constexpr Index fewest = 20;
  constexpr Index most = 25'000;
  require(old_rows.cols == new_rows.cols && old_rows.cols > 0,
          "the old rows have {} inputs, and the new rows {}", old_rows.cols, new_rows.cols);
  require(std::min(old_rows.rows, new_rows.rows) >= fewest,
          "learning a shift needs {} old and {} new rows, but there are {} and {}", fewest, fewest,
          old_rows.rows, new_rows.rows);
  require_finite(old_rows, "old rows");
  require_finite(new_rows, "new rows");
  const auto total = static_cast<double>(std::min(old_rows.rows, most) + std::min(new_rows.rows, most));
  std::vector<double> features, targets;
  Random random(options.seed, Random::Purpose::split);
  for (const auto& [rows, sign] : {std::pair(old_rows, -1.0), {new_rows, 1.0}}) {
    std::vector<Index> chosen = random.permutation(rows.rows);
    chosen.resize(std::min(rows.rows, most));
    for (const Index row : chosen) {
      for (Index j = 0; j < rows.cols; ++j) features.push_back(rows(row, j));
      targets.push_back(sign * total / static_cast<double>(2 * chosen.size()));
    }
  }
  const auto misfit = [](Var output, Var signed_weight) {
    const Var log_ratio = log_ratio_per_output * output;
    return abs(signed_weight) * softplus(log_ratio) - relu(signed_weight) * log_ratio;
  };
  log_ratio_.learn(row_major(features, old_rows.cols), row_major(targets, 1), misfit, options.seed, 300);
}

std::vector<double> DensityRatio::weights(MatrixView x, int threads) const {
  require_finite(x, "inputs");
  std::vector<double> out = log_ratio_.outputs(
      x.rows, x.cols, [&](Index first, Index count) { return columns_of(x.row_range(first, count)); },
      threads);
  for (double& value : out) value = std::exp(log_ratio_per_output * value);
  return out;
}

}  // namespace tapegp
