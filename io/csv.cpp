#include <boost/spirit/home/x3.hpp>

#include <algorithm>
#include <utility>

#include <tapegp/io/cells.hpp>
#include <tapegp/io/csv.hpp>

namespace tapegp {

void Records::clear() {
  rows.clear();
  text_.clear();
  bounds_.resize(1);
  first_cell_ = 0;
}

void Records::end_row(Index line) {
  const std::size_t first = std::exchange(first_cell_, bounds_.size() - 1);
  rows.push_back({line, first, first_cell_ - first});
}

void Records::forget_row() {
  bounds_.resize(first_cell_ + 1);
  text_.resize(bounds_.back());
}

// RFC 4180, with any separator, and with spaces around quotes.
Splitter::Outcome Splitter::split(std::string_view text) {
  namespace x3 = boost::spirit::x3;
  using x3::standard::char_;
  std::string unquoted;
  bool is_open = false;
  const auto add_plain = [&](auto& context) {
    const std::string_view cell(x3::_attr(context).begin(), x3::_attr(context).end());
    if (!cell.empty() || separator_ != ' ') out_.add_cell(trimmed(cell));
  };
  const auto add_quoted = [&](auto&) { out_.add_cell(trimmed(std::exchange(unquoted, {}))); };
  const auto keep_text = [&](auto& context) {
    unquoted.append(x3::_attr(context).begin(), x3::_attr(context).end());
  };
  const auto keep_quote = [&](auto&) { unquoted += '"'; };
  const auto note_open = [&](auto&) { is_open = true; };

  const auto blanks = *((x3::lit(' ') | '\t') - x3::lit(separator_));
  const auto within = *(x3::raw[+~char_('"')][keep_text] | x3::lit("\"\"")[keep_quote]);
  const auto quoted = blanks >> '"' >> within >> (x3::lit('"')[add_quoted] | x3::eoi[note_open]) >> blanks;
  const auto plain = x3::raw[*(~char_(separator_) - '"' - '\n')][add_plain];
  const bool is_row =
      x3::parse(text.begin(), text.end(), (quoted | plain) % x3::lit(separator_) >> ('\n' | x3::eoi));
  return !is_row ? Outcome::misplaced_quote : is_open ? Outcome::open_quote : Outcome::whole;
}

bool Splitter::add(Line line) {
  std::string spaced;
  if (separator_ == ' ') {
    std::ranges::replace_copy(line.text, std::back_inserter(spaced), '\t', ' ');
    line.text = spaced;
  }
  if (open_row_ != 0) {
    open_text_ += line.text;
    // The new line is tried by itself, so that a long cell is not split again for each of its lines.
    const Outcome of_line = split('"' + std::string(line.text));
    out_.forget_row();
    if (of_line == Outcome::open_quote) return true;
    line = {std::exchange(open_row_, 0), open_text_};
  }
  const Outcome outcome = split(line.text);
  outcome == Outcome::whole && !out_.is_row_blank() ? out_.end_row(line.number) : out_.forget_row();
  if (outcome == Outcome::open_quote) {
    open_row_ = line.number;
    open_text_ = std::string(line.text);
  }
  return outcome != Outcome::misplaced_quote;
}

Records split_alone(Line line, char separator) {
  Records records;
  (void)Splitter(separator, records).add(line);
  return records;
}

}  // namespace tapegp
