#include <algorithm>

#include <tapegp/io/cells.hpp>
#include <tapegp/io/csv.hpp>

namespace tapegp {

void Records::clear() {
  rows.clear();
  text_.clear();
  bounds_.resize(1);
}

Splitter::Splitter(char separator, Records& out) : separator_(separator), out_(out) { start(); }

void Splitter::start() {
  csv_init(&parser_, CSV_STRICT | CSV_EMPTY_IS_NULL | CSV_REPALL_NL);
  csv_set_delim(&parser_, separator_);
  csv_set_blk_size(&parser_, std::size_t{1} << 16);
}

void Splitter::forget_row() {
  out_.bounds_.resize(first_cell_ + 1);
  out_.text_.resize(out_.bounds_.back());
  open_row_ = 0;
}

bool Splitter::add(Line line) {
  const auto end_cell = [](void* text, std::size_t size, void* splitter) {
    const auto& self = *static_cast<Splitter*>(splitter);
    if (text == nullptr && self.separator_ == ' ') return;
    self.out_.text_ += trimmed({static_cast<const char*>(text), size});
    self.out_.bounds_.push_back(self.out_.text_.size());
  };
  const auto end_row = [](int /*terminator*/, void* splitter) {
    auto& self = *static_cast<Splitter*>(splitter);
    Records& out = self.out_;
    if (out.bounds_[self.first_cell_] == out.text_.size()) return self.forget_row();
    out.rows.push_back({self.open_row_, self.first_cell_, out.bounds_.size() - 1 - self.first_cell_});
    self.open_row_ = 0;
  };
  if (open_row_ == 0) {
    open_row_ = line.number;
    first_cell_ = out_.bounds_.size() - 1;
  }
  std::string spaced;
  if (separator_ == ' ') {
    std::ranges::replace_copy(line.text, std::back_inserter(spaced), '\t', ' ');
    line.text = spaced;
  }
  if (csv_parse(&parser_, line.text.data(), line.text.size(), end_cell, end_row, this) == line.text.size())
    return true;
  forget_row();
  csv_free(&parser_);
  start();
  return false;
}

Records split_alone(Line line, char separator) {
  Records records;
  (void)Splitter(separator, records).add(line);
  return records;
}

}  // namespace tapegp
