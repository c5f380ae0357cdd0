#include <boost/sort/pdqsort/pdqsort.hpp>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include <tapegp/engine/order.hpp>

namespace tapegp {

void sort_ascending(std::span<double> values) {
  boost::sort::pdqsort_branchless(values.begin(), values.end());
}

// Of many values, a sample brackets the answer, and one pass leaves few to select from (Floyd and Rivest,
// 1975).
double nth_smallest(std::span<double> values, Index place) {
  constexpr Index samples = 8192;
  constexpr Index margin = 180;  // four standard deviations of the answer's place in the sample
  if (const Index stride = std::ssize(values) / samples; stride >= 8) {
    std::vector<double> sample;
    for (Index i = 0; i < samples; ++i) sample.push_back(values[i * stride + i % stride]);
    sort_ascending(sample);
    const Index guess = place * samples / std::ssize(values);
    const double low = guess < margin ? -HUGE_VAL : sample[guess - margin];
    const double high = guess + margin >= samples ? HUGE_VAL : sample[guess + margin];
    Index below = 0;
    Index within = 0;
    for (double& value : values) {
      below += static_cast<Index>(value < low);
      if (static_cast<int>(value >= low) + static_cast<int>(value <= high) == 2)
        std::swap(value, values[within++]);
    }
    if (below <= place && place < below + within)
      std::tie(values, place) = std::pair(values.first(within), place - below);
  }
  std::ranges::nth_element(values, values.begin() + place);
  return values[place];
}

double OrderStatistics::operator[](Index place) const {
  constexpr int selections_worth_a_sort = 4;
  if (!shared_->is_sorted) {
    const std::scoped_lock lock(shared_->mutex);
    if (!shared_->is_sorted && shared_->selections++ < selections_worth_a_sort)
      return nth_smallest(shared_->values, place);
  }
  return sorted()[place];
}

std::span<const double> OrderStatistics::sorted() const {
  if (!shared_->is_sorted) {
    const std::scoped_lock lock(shared_->mutex);
    if (!shared_->is_sorted) sort_ascending(shared_->values);
    shared_->is_sorted = true;
  }
  return shared_->values;
}

}  // namespace tapegp
