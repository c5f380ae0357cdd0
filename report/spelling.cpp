#include <algorithm>
#include <array>

#include <tapegp/report/spelling.hpp>

namespace tapegp {
namespace {

/// Other words between backticks are a user's own.
constexpr std::array<std::string_view, 36> named_options{
    "alpha",   "cycles",        "date_format", "decimal",      "encoding", "header",
    "horizon", "ignore",        "inducing",    "likelihood",   "outputs",  "sets",
    "input",   "keep_outliers", "known",       "lower",        "missing",  "not_missing",
    "online",  "row_names",     "score",       "separator",    "shift",    "skip",
    "step",    "subject",       "target",      "target_range", "text",     "transform",
    "unusual", "upper",         "window",      "series",       "time",     "seasons"};

}  // namespace

std::string respelled(const std::string& message, const SpellOption& spell) {
  constexpr std::string_view equals = " = ";
  std::string text;
  std::size_t done = 0;
  for (std::size_t open = message.find('`'); open != std::string::npos;
       open = message.find('`', std::max(open + 1, done))) {
    const std::size_t close = message.find('`', open + 1);
    if (close == std::string::npos) break;
    const std::string_view quoted = std::string_view(message).substr(open + 1, close - open - 1);
    const std::string_view name = quoted.substr(0, quoted.find(equals));
    if (std::ranges::count(named_options, name) == 0) continue;
    const std::string_view value = quoted.substr(std::min(quoted.size(), name.size() + equals.size()));
    text.append(message, done, open - done).append(spell(name, value));
    done = close + 1;
  }
  return text + message.substr(done);
}

}  // namespace tapegp
