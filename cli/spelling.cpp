#include "spelling.hpp"

#include <algorithm>
#include <array>

namespace tapegp::cli {
namespace {

/// Other words between backticks are a user's own.
constexpr std::array<std::string_view, 29> named_options{
    "alpha", "cycles",        "date_format", "decimal", "encoding", "header",      "horizon", "ignore",
    "input", "keep_outliers", "known",       "lower",   "missing",  "not_missing", "online",  "row_names",
    "score", "separator",     "shift",       "skip",    "step",     "subject",     "target",  "target_range",
    "text",  "transform",     "unusual",     "upper",   "window"};

}  // namespace

std::string spelled(const std::string& message) {
  constexpr std::string_view equals = " = ";
  std::string text;
  std::size_t done = 0;
  for (std::size_t open = message.find('`'); open != std::string::npos;
       open = message.find('`', std::max(open + 1, done))) {
    const std::size_t close = message.find('`', open + 1);
    if (close == std::string::npos) break;
    const std::string_view quoted = std::string_view(message).substr(open + 1, close - open - 1);
    std::string name(quoted.substr(0, quoted.find(equals)));
    if (std::ranges::count(named_options, name) == 0) continue;
    const std::string_view value = quoted.substr(std::min(quoted.size(), name.size() + equals.size()));
    std::ranges::replace(name, '_', '-');
    text.append(message, done, open - done).append("--").append(name);
    // After a space, a negative number would be taken for another option.
    if (!value.empty()) text.append(value.starts_with('-') ? "=" : " ").append(value);
    done = close + 1;
  }
  return text + message.substr(done);
}

}  // namespace tapegp::cli
