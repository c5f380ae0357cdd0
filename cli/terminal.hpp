// Results go to stdout, and messages to stderr.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <tapegp/report/fit_report.hpp>
#include <tapegp/report/progress_bar.hpp>

#include "spelling.hpp"

namespace tapegp::cli {

inline void say(const Notes& notes) {
  for (const std::string& note : notes) fmt::print(stderr, "{}\n", spelled(note));
}

inline void print(std::string_view text) { fmt::print("{}", text); }

inline ProgressBar bar_on_stderr(std::size_t runs) {
  return {runs, [](std::string_view text) { (void)std::fwrite(text.data(), 1, text.size(), stderr); },
          isatty(STDERR_FILENO) == 1};
}

}  // namespace tapegp::cli
