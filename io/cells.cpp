#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <ctime>
#include <span>

#include <tapegp/io/cells.hpp>

namespace tapegp {
namespace {

constexpr double seconds_per_day = 86400;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

double seconds_of(const std::tm& time, bool local) {
  return 3600.0 * time.tm_hour + 60 * time.tm_min + time.tm_sec -
         (local ? 0 : static_cast<double>(time.tm_gmtoff));
}

/// Seconds since midnight.
std::optional<double> clock_in(const char* text, bool local) {
  for (const char* format : {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H.%M.%S"}) {
    std::tm time{};
    const char* rest = strptime(text, format, &time);
    if (rest == nullptr) continue;
    double fraction = 0;
    if (*rest == '.')
      rest =
          std::from_chars(rest, rest + std::string_view(rest).size(), fraction, std::chars_format::fixed).ptr;
    if (*rest != '\0') rest = trimmed(rest) == "UTC" ? "" : strptime(rest, " %z", &time);
    if (rest != nullptr && *rest == '\0') return seconds_of(time, local) + fraction;
  }
  return {};
}

}  // namespace

bool might_group_thousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t mark = number.find_first_of(".,");
  return mark >= 1 && mark <= 3 && number[0] != '0' && number.size() == mark + 4 &&
         std::ranges::count_if(number, is_digit) + 1 == std::ssize(number);
}

bool always_means_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 8> words{"", "na", "?", "n/a", "#n/a", "<na>", "nan", "null"};
  return cell.size() <= 4 && std::ranges::count(words, lower_case(cell)) > 0;
}

std::optional<double> time_in(std::string_view cell, const std::string& format, bool local) {
  constexpr std::size_t longest = 64;
  if (cell.empty() || cell.size() > longest) return {};
  const std::string text(cell);
  std::tm time{.tm_mday = 1, .tm_year = 70};
  const char* const rest = strptime(text.c_str(), format.c_str(), &time);
  if (rest == nullptr) return {};
  const std::chrono::year_month_day date =
      std::chrono::year(1900 + time.tm_year) / (time.tm_mon + 1) / time.tm_mday;
  if (!date.ok() || date.year() < std::chrono::year(1000)) return {};  // %Y would take two digits too
  std::optional<double> clock = 0;
  if (*rest != '\0')
    clock = format.empty()                 ? clock_in(rest, local)
            : *rest == 'T' || *rest == ' ' ? clock_in(rest + 1, local)
                                           : std::nullopt;
  if (!clock) return {};
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
         (seconds_of(time, local) + *clock) / seconds_per_day;
}

double days_of(double seconds) {
  // Rounded as `time_in` rounds, so that a frame and its file give the same numbers.
  const double days = std::floor(seconds / seconds_per_day);
  return days + (seconds - days * seconds_per_day) / seconds_per_day;
}

std::string iso_time(double seconds) {
  constexpr double farthest = 1e15;  // the year must fit an int
  if (std::abs(seconds) > farthest) return fmt::format("{}", seconds);
  const std::tm time = fmt::gmtime(static_cast<std::time_t>(std::floor(seconds)));
  return std::fmod(seconds, seconds_per_day) == 0 ? fmt::format("{:%Y-%m-%d}", time)
                                                  : fmt::format("{:%Y-%m-%d %H:%M:%S}", time);
}

const std::vector<std::string>& date_formats() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> formats;
    for (const char separator : {'-', '/', '.'}) {
      for (std::string format :
           {"%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%Y", "%d-%b-%y"}) {
        std::ranges::replace(format, '-', separator);
        formats.push_back(format);
      }
    }
    formats.insert(formats.end(), {"%y-%m-%d", "%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%b-%y", "%d %b %Y",
                                   "%b %d, %Y", "%b %d %Y", "%a, %b %d, %Y", "%a, %d %b %Y", ""});
    return formats;
  }();
  return all;
}

}  // namespace tapegp
