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
      rows_.row_numbers.push_back(from.row_numbers.empty() ? row + 1 : from.row_numbers[row]);
      if (!from.noise_variances.empty()) noise_.push_back(from.noise_variances[row]);
    }
  }
  /// Those of every rank.
  Sample(const Observations& own, const Ranks& ranks)
      : rows_{ranks.gather(own.x), ranks.gather(own.y), own.x.cols, {own.names.begin(), own.names.end()}},
        noise_(ranks.gather(own.noise_variances)) {
    rows_.row_numbers = ranks.gather(own.row_numbers);
  }

  [[nodiscard]] Index size() const { return rows_.rows(); }
  [[nodiscard]] Observations all() const { return range(0, size()); }
  [[nodiscard]] Observations first(Index count) const { return range(0, count); }
  [[nodiscard]] Observations last(Index count) const { return range(size() - count, count); }

 private:
  [[nodiscard]] Observations range(Index first, Index count) const {
    const auto part = [&](const auto& all) {
      return all.empty() ? std::span(all) : std::span(all).subspan(first, count);
    };
    return {rows_.x().row_range(first, count), part(rows_.y), part(noise_), rows_.names,
            part(rows_.row_numbers)};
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
