// Internal: observations that own their values.
#pragma once

#include <tapegp/engine/vectors.hpp>
#include <tapegp/models/regressor.hpp>

namespace tapegp {

class Sample {
 public:
  Sample(const Observations& from, std::span<const Index> chosen)
      : rows_{.inputs = reserved(std::ssize(chosen) * from.x.cols),
              .columns = from.x.cols,
              .names = {from.names.begin(), from.names.end()}} {
    for (const Index row : chosen) {
      for (Index j = 0; j < from.x.cols; ++j) rows_.inputs.push_back(from.x(row, j));
      rows_.y.push_back(from.y[row]);
      if (!from.noise_variances.empty()) noise_.push_back(from.noise_variances[row]);
    }
  }
  /// Those of every rank.
  Sample(const Observations& own, const Ranks& ranks)
      : rows_{ranks.gather(own.x), ranks.gather(own.y), own.x.cols, {own.names.begin(), own.names.end()}},
        noise_(ranks.gather(own.noise_variances)) {}

  [[nodiscard]] Index size() const { return rows_.rows(); }
  [[nodiscard]] Observations all() const { return {rows_.x(), rows_.y, noise_, rows_.names}; }
  [[nodiscard]] Observations first(Index count) const { return range(0, count); }
  [[nodiscard]] Observations last(Index count) const { return range(size() - count, count); }

 private:
  [[nodiscard]] Observations range(Index first, Index count) const {
    return {rows_.x().row_range(first, count), std::span(rows_.y).subspan(first, count),
            noise_.empty() ? std::span(noise_) : std::span(noise_).subspan(first, count), rows_.names};
  }

  Dataset rows_;
  std::vector<double> noise_;
};

inline std::vector<double> residuals(std::span<const double> y, std::span<const double> mean) {
  std::vector<double> values = copied(y);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] -= mean[i];
  return values;
}

}  // namespace tapegp
