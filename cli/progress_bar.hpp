#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

#include <tapegp/models/training.hpp>

namespace tapegp::cli {

/// One line on stderr for a series of training runs. It draws only on a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::size_t runs) : runs_(static_cast<double>(runs)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void start(std::string label) {
    label_ = std::move(label);
    ++started_;
  }

  void show(const Progress& progress) {
    constexpr int width = 20;
    const auto now = std::chrono::steady_clock::now();
    if (!terminal_ || now - drawn_ < std::chrono::milliseconds(50)) return;
    drawn_ = now;
    const double done = (started_ - 1 + static_cast<double>(progress.epoch) / progress.epochs) / runs_;
    fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {}, epoch {}, loss {:.3f}\033[K",
               std::string(static_cast<std::size_t>(done * width), '#'), width, 100 * done, label_,
               progress.epoch, progress.loss);
  }

  void clear() const {
    if (terminal_) (void)std::fputs("\r\033[K", stderr);
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) == 1;
  double runs_;
  double started_ = 0;
  std::string label_;
  std::chrono::steady_clock::time_point drawn_;
};

}  // namespace tapegp::cli
