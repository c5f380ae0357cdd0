#include <algorithm>
#include <cmath>

#include <tapegp/conformal/set_metrics.hpp>

namespace tapegp {

void SetMetrics::add(std::span<const double> y, MatrixView probabilities,
                     std::span<const std::uint8_t> sets) {
  constexpr double least_probability = 1e-15;
  const Index classes = probabilities.cols;
  totals_.resize(classes);
  for (Index i = 0; i < std::ssize(y); ++i) {
    if (std::isnan(y[i])) continue;
    const std::span set = sets.subspan(i * classes, classes);
    const auto size = static_cast<double>(std::ranges::count(set, 1));
    ++rows_;
    members_ += size;
    empty_ += size == 0 ? 1 : 0;
    if (y[i] < 0 || y[i] >= static_cast<double>(classes)) {
      ++unknown_;
      continue;
    }
    const auto own = static_cast<Index>(y[i]);
    const std::vector<double> p = rows_of(probabilities.row_range(i, 1));
    right_ += std::ranges::max_element(p) - p.begin() == own ? 1 : 0;
    surprise_ -= std::log(std::max(p[own], least_probability));
    covered_ += set[own];
    ++totals_[own].rows;
    totals_[own].metrics.coverage += set[own];
    totals_[own].metrics.width += size;
  }
}

std::vector<Slice> SetMetrics::by_class(std::span<const std::string> names) const {
  std::vector<Slice> slices;
  for (Index k = 0; k < std::ssize(totals_); ++k) {
    const auto& [name, rows, sums] = totals_[k];
    const double count = std::max(1.0, static_cast<double>(rows));
    slices.push_back({Groups{{}, names}.name_of(k), rows, {sums.coverage / count, sums.width / count}});
  }
  return slices;
}

void BoxMetrics::add(MatrixView y, std::span<const Intervals> of_outputs) {
  each_.resize(of_outputs.size());
  for (Index k = 0; k < y.cols; ++k) each_.at(k).add(columns_of(y.column(k)), of_outputs[k]);
  for (Index i = 0; i < y.rows; ++i) {
    bool is_complete = true, is_covered = true;
    for (Index k = 0; k < y.cols; ++k) {
      is_complete = is_complete && !std::isnan(y(i, k));
      is_covered = is_covered && of_outputs[k].lower[i] <= y(i, k) && y(i, k) <= of_outputs[k].upper[i];
    }
    rows_ += is_complete ? 1 : 0;
    covered_ += is_covered ? 1 : 0;
  }
}

std::vector<Slice> BoxMetrics::by_output(std::span<const std::string> names) const {
  std::vector<Slice> slices;
  for (Index k = 0; const RunningMetrics& own : each_)
    slices.push_back({Groups{{}, names}.name_of(k++), own.rows(), {own.coverage(), own.width()}});
  return slices;
}

}  // namespace tapegp
