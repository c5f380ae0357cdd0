// Order statistics on the host.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// There must be no NaN.
void sort_ascending(std::span<double> values);
/// The value that sorting would put at `place`, from 0. It reorders them.
double nth_smallest(std::span<double> values, Index place);
inline double median(std::span<double> values) { return nth_smallest(values, std::ssize(values) / 2); }

/// Values that are sorted only once that pays: the first few places are found by selection. Any number of
/// threads may use it.
class OrderStatistics {
 public:
  explicit OrderStatistics(std::vector<double> values = {}) : shared_(std::make_shared<Shared>()) {
    shared_->values = std::move(values);
  }

  /// From 0.
  double operator[](Index place) const;
  [[nodiscard]] std::span<const double> sorted() const;
  [[nodiscard]] Index size() const { return std::ssize(shared_->values); }

 private:
  struct Shared {
    std::vector<double> values;
    std::mutex mutex;
    std::atomic<bool> is_sorted = false;
    int selections = 0;
  };
  std::shared_ptr<Shared> shared_;
};

}  // namespace tapegp
