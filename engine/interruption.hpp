#pragma once

#include <chrono>
#include <functional>

namespace tapegp {

/// While it lives, long work on this thread calls `check` about ten times a second. To stop the work, throw
/// from it.
class Interruption {
 public:
  explicit Interruption(std::function<void()> check);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  /// For the library's loops.
  static void poll();

 private:
  std::function<void()> check_;
  std::chrono::steady_clock::time_point due_;
  Interruption* outer_;
};

}  // namespace tapegp
