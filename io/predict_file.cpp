#include <csv.h>
#include <fmt/compile.h>

#include <cmath>
#include <set>

#include <tapegp/io/cells.hpp>
#include <tapegp/io/predict_file.hpp>

namespace tapegp {
namespace {

/// Text that a spreadsheet would run as a formula gets an apostrophe.
std::string csv_cell(std::string_view text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && !is_number(text);
  std::string plain = (formula ? "'" : "") + std::string(text);
  if (plain.find_first_of(",;\"\t\r\n") == std::string::npos) return plain;
  std::string quoted(csv_write(nullptr, 0, plain.data(), plain.size()), '\0');
  csv_write(quoted.data(), quoted.size(), plain.data(), plain.size());
  return quoted;
}

std::string header(std::span<const std::string> keep) {
  std::set<std::string> taken{"mean", "sd", "lower", "upper", "flag"};
  std::string text = "mean,sd,lower,upper,flag";
  for (std::string name : keep) {
    while (!taken.insert(name).second) name.insert(0, "input_");
    text += ',' + csv_cell(name);
  }
  return text + '\n';
}

}  // namespace

PredictFileSummary predict_file(const TableModel& model, const std::string& path,
                                const PredictFileOptions& options,
                                const std::function<void(std::string_view)>& write) {
  require_alpha(options.predict.alpha);
  PredictFileSummary summary;
  std::string text = header(options.keep);  // held back until the first rows have read well
  summary.notes = stream_table(path, model.columns, options.file, options.keep, [&](const QueryBlock& block) {
    const TablePrediction p = model.predict(block.rows, options.predict);
    auto kept = block.kept.begin();
    for (Index i = 0; i < block.rows.rows(); ++i) {
      fmt::format_to(std::back_inserter(text), FMT_COMPILE("{},{},{},{},{}"), p.mean[i], p.sd[i], p.lower[i],
                     p.upper[i], csv_cell(p.flags[i]));
      for (std::size_t j = 0; j < options.keep.size(); ++j) text += ',' + csv_cell(*kept++);
      text += '\n';
      summary.flagged += p.flags[i].empty() ? 0 : 1;
      const double y = block.rows.y[i];
      if (std::isnan(y)) continue;
      ++summary.with_target;
      summary.coverage += p.lower[i] <= y && y <= p.upper[i] ? 1 : 0;
      summary.width += p.upper[i] - p.lower[i];
    }
    summary.rows += block.rows.rows();
    summary.warning = p.warning;
    write(text);
    text.clear();
  });
  write(text);
  for (double* total : {&summary.coverage, &summary.width})
    *total /= static_cast<double>(std::max<Index>(1, summary.with_target));
  return summary;
}

}  // namespace tapegp
