#include <fmt/core.h>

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

// Web pages and word processors put these in text, and a spreadsheet shows them as a plain space or as
// nothing.
constexpr std::array<std::string_view, 8> spaces{" ",      "\t",     "\u00A0", "\u2002",
                                                 "\u2007", "\u2009", "\u202F", "\u3000"};
constexpr std::array<std::string_view, 6> invisibles{"\u00AD", "\u200B", "\u200E",
                                                     "\u200F", "\u2060", "\uFEFF"};

/// Whether it is an ASCII character that can be seen, which none of those starts or ends with.
bool is_plain(char c) { return static_cast<unsigned char>(c) > ' ' && static_cast<unsigned char>(c) < 0x7F; }

/// The length of the mark that the text starts with, or 0.
std::size_t starts_with_any(std::string_view text, std::span<const std::string_view> marks) {
  const auto found =
      std::ranges::find_if(marks, [&](std::string_view mark) { return text.starts_with(mark); });
  return found == marks.end() ? 0 : found->size();
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

double seconds_of(const std::tm& time) {
  return 3600.0 * time.tm_hour + 60 * time.tm_min + time.tm_sec - static_cast<double>(time.tm_gmtoff);
}

/// Seconds since midnight, in UTC if there is a zone.
std::optional<double> clock_in(const char* text) {
  for (const char* format : {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H.%M.%S"}) {
    std::tm time{};
    const char* rest = strptime(text, format, &time);
    if (rest == nullptr) continue;
    double fraction = 0;
    if (*rest == '.')
      rest =
          std::from_chars(rest, rest + std::string_view(rest).size(), fraction, std::chars_format::fixed).ptr;
    if (*rest != '\0') rest = trimmed(rest) == "UTC" ? "" : strptime(rest, " %z", &time);
    if (rest != nullptr && *rest == '\0') return seconds_of(time) + fraction;
  }
  return {};
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) return text;
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const auto marks : {std::span<const std::string_view>(spaces), {invisibles}}) {
      for (const std::string_view mark : marks) {
        if (text.starts_with(mark)) text.remove_prefix(mark.size());
        if (text.ends_with(mark)) text.remove_suffix(mark.size());
      }
    }
  }
  return text;
}

std::string as_seen(std::string_view text) {
  std::string seen;
  while (!text.empty()) {
    const std::size_t space = is_plain(text[0]) ? 0 : starts_with_any(text, spaces);
    const std::size_t hidden = is_plain(text[0]) ? 0 : starts_with_any(text, invisibles);
    if (space + hidden == 0) seen += text[0];
    if (space > 0 && !seen.ends_with(' ')) seen += ' ';
    text.remove_prefix(std::max<std::size_t>(1, space + hidden));
  }
  return seen;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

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

std::optional<double> time_in(std::string_view cell, const std::string& format) {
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
    clock = format.empty()                 ? clock_in(rest)
            : *rest == 'T' || *rest == ' ' ? clock_in(rest + 1)
                                           : std::nullopt;
  if (!clock) return {};
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
         (seconds_of(time) + *clock) / 86400;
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
