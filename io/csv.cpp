#include <csv.h>

#include <algorithm>
#include <istream>
#include <memory>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/csv.hpp>

namespace tapegp {
namespace {

/// What libcsv's callbacks have gathered. They are called from C, so they only collect.
struct Gathered {
  CsvRecord open{.line = 1};
  std::vector<CsvRecord> closed;

  static void end_field(void* text, std::size_t size, void* self) {
    static_cast<Gathered*>(self)->open.fields.emplace_back(size == 0 ? "" : static_cast<const char*>(text),
                                                           size);
  }
  static void end_record(int /*terminator*/, void* self) {
    auto& gathered = *static_cast<Gathered*>(self);
    if (!std::ranges::all_of(gathered.open.fields, &std::string::empty))
      gathered.closed.push_back(gathered.open);
    gathered.open.fields.clear();
  }
};

}  // namespace

void for_each_csv_record(std::istream& input, const std::string& name,
                         const std::function<void(const CsvRecord&)>& use) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> cleanup(&parser, csv_free);
  Gathered gathered;
  const auto hand_over = [&] {
    for (const CsvRecord& record : gathered.closed) use(record);
    gathered.closed.clear();
  };
  for (std::string line; std::getline(input, line); ++gathered.open.line) {
    if (gathered.open.line == 1 && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    require(line.find('\0') == std::string::npos,
            "{} is not UTF-8 text: it may be a spreadsheet, compressed or UTF-16; save it as CSV in UTF-8",
            name);
    line += '\n';
    const std::size_t parsed =
        csv_parse(&parser, line.data(), line.size(), Gathered::end_field, Gathered::end_record, &gathered);
    hand_over();
    require(parsed == line.size(), "{}, line {}: a quote is out of place; is the file separated by commas?",
            name, gathered.open.line);
  }
  require(!input.bad(), "{} cannot be read; is it a folder?", name);
  require(csv_fini(&parser, Gathered::end_field, Gathered::end_record, &gathered) == 0,
          "{}: a quote is opened and never closed", name);
  hand_over();
}

}  // namespace tapegp
