#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <mutex>
#include <string>
#include <thread>

#include <tapegp/io/result_table.hpp>
#include <tapegp/tasks/study.hpp>

namespace tapegp {

/// One line for a series of training runs. Away from a terminal, it writes a line each minute. Of
/// runs that go on at once, it shows the latest.
class ProgressBar {
 public:
  /// `write` must not throw.
  ProgressBar(std::size_t runs, Write write, bool terminal)
      : write_(std::move(write)), terminal_(terminal), runs_(static_cast<double>(runs)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void start(std::string label) {
    const std::scoped_lock lock(mutex_);
    shown_ = std::this_thread::get_id();
    label_ = std::move(label);
    ++started_;
  }

  void show(const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    if (shown_ != std::this_thread::get_id()) return;
    const auto left = std::llround(progress.seconds_left());
    draw((started_ - 1 + static_cast<double>(progress.epoch) / progress.epochs) / runs_, [&] {
      return fmt::format("{}, epoch {}, loss {:.3f}, {}:{:02} left in stage", label_, progress.epoch,
                         progress.loss, left / 60, left % 60);
    });
  }

  std::function<bool(const Progress&)> callback() {
    return [this](const Progress& progress) {
      show(progress);
      return true;
    };
  }

  /// For StudyOptions.
  std::function<void(const std::string&, std::uint64_t)> on_start() {
    return [this](const std::string& model, std::uint64_t seed) {
      start(fmt::format("{}, seed {}", model, seed));
    };
  }

  /// For ForecastOptions.
  std::function<void(std::string_view, double)> by_stage() {
    return [this](std::string_view stage, double share) {
      const std::scoped_lock lock(mutex_);
      draw(std::min(share, 1.0), [&] {
        return terminal_ ? std::string(stage) : fmt::format("{}, {:.0f}% done", stage, 100 * share);
      });
    };
  }

  void clear() const {
    if (terminal_) write_("\r\033[K");
  }

 private:
  void draw(double done, const auto& status) {
    constexpr int width = 8;
    const auto now = std::chrono::steady_clock::now();
    if (now - drawn_ < std::chrono::milliseconds(terminal_ ? 50 : 60'000)) return;
    drawn_ = now;
    if (!terminal_) return write_(status() + '\n');
    write_(fmt::format("\r[{:<{}}] {:3.0f}%  {}\033[K",
                       std::string(static_cast<std::size_t>(done * width), '#'), width, 100 * done,
                       status()));
  }

  Write write_;
  bool terminal_;
  std::mutex mutex_;
  std::thread::id shown_;
  double runs_;
  double started_ = 0;
  std::string label_;
  std::chrono::steady_clock::time_point drawn_ =
      terminal_ ? std::chrono::steady_clock::time_point() : std::chrono::steady_clock::now();
};

}  // namespace tapegp
