#include <algorithm>
#include <array>
#include <span>

#include <tapegp/data/text.hpp>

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

}  // namespace tapegp
