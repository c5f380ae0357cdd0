#include <algorithm>
#include <charconv>
#include <filesystem>

#include <tapegp/conformal/density_ratio.hpp>
#include <tapegp/data/copies.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/io/calibrate_file.hpp>
#include <tapegp/io/model_file.hpp>
#include <tapegp/io/online_state.hpp>
#include <tapegp/io/output_file.hpp>

namespace tapegp {
namespace {

using Lines = std::vector<std::string>;

void check(const CalibrateFileOptions& o, const std::string& calibration, const std::string& queries) {
  validate(o.predict);
  require<OptionError>(calibration != "-" || queries != "-", "only one of the tables can be standard input");
  require<OptionError>(o.bins == 0 || o.group.empty(), "give --group or --bins, not both");
  require<OptionError>(o.weight.empty() || o.shift.empty(), "give --weight or --shift, not both");
  require<OptionError>(o.online || (o.state.empty() && !o.steering.step && !o.steering.window),
                       "--state, --step and --window need --online");
  require<OptionError>(
      !o.online ||
          (o.bins == 0 && o.group.empty() && o.weight.empty() && o.shift.empty() &&
           o.predict.sides == Sides::both && o.predict.quantiles.empty() && o.predict.thresholds.empty()),
      "--online gives two-sided intervals, with no groups, weights, quantiles or thresholds");
  require<OptionError>(o.score == Score::quantile || (o.lower == "lower" && o.upper == "upper"),
                       "--lower and --upper need --score quantile");
  if (!o.state.empty()) require_writable(o.state, {calibration, queries});
}

Table read_calibration(const std::string& path, const CalibrateFileOptions& o) {
  TableOptions table{
      .target = o.target, .not_missing = o.not_missing, .file = o.file, .group = o.group, .only = o.shift};
  if (o.score == Score::quantile) {
    table.only.insert(table.only.end(), {o.lower, o.upper});
  } else {
    table.only.push_back(o.mean);
    if (o.score != Score::absolute)
      (o.score || !o.sd.empty() ? table.only : table.only_if_present).push_back(o.sd.empty() ? "sd" : o.sd);
  }
  if (!o.weight.empty()) table.only.push_back(o.weight);
  return read_table(path, table);
}

double significant_digits(double value) {
  std::array<char, 32> text{};
  char* const first = text.data();
  const char* const end = std::to_chars(first, first + text.size(), value, std::chars_format::scientific).ptr;
  const std::string_view written(first, end);
  return static_cast<double>(
      std::ranges::count_if(written.substr(0, written.find('e')), [](char c) { return c >= '0'; }));
}

/// The columns of one of the two tables, by their roles.
struct Roles {
  /// `unit` is what the rows' numbers count.
  Roles(const Table& table, const CalibrateFileOptions& o, const std::string& path, std::string_view unit)
      : groups(table.rows.groups), names(table.rows.group_names) {
    const auto numbers = [&](const std::string& name) {
      const std::optional<Index> j = table.columns.find_input(name);
      if (!j) return std::vector<double>();
      const Column& column = table.columns.inputs[*j];
      require(column.kind == ColumnKind::number, "{}: the column '{}' must hold numbers", path, column.name);
      std::vector<double> values = columns_of(table.rows.x().column(*j));
      const auto gap = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
      require(gap == values.end(), "{}: {} {} has no '{}'; fill it in, or remove the row", path, unit,
              gap == values.end() ? 0 : table.rows.row_numbers[gap - values.begin()], column.name);
      return values;
    };
    if (o.score == Score::quantile) {
      std::tie(lower, upper) = std::pair(numbers(o.lower), numbers(o.upper));
    } else {
      mean = numbers(o.mean);
      if (o.score != Score::absolute) sd = numbers(o.sd.empty() ? "sd" : o.sd);
    }
    if (!o.weight.empty()) weights = numbers(o.weight);
  }

  [[nodiscard]] Predicted predicted() const { return {mean, sd, lower, upper, {groups, names}, weights}; }
  [[nodiscard]] std::vector<double> centres() const {
    std::vector<double> middles = mean;
    for (std::size_t i = 0; i < lower.size(); ++i) middles.push_back(lower[i] / 2 + upper[i] / 2);
    return middles;
  }

  [[nodiscard]] std::vector<Key> keys(std::span<const double> y) const {
    std::vector<Key> all = std::vector<Key>(y.size());
    std::ranges::transform(all, y, all.begin(), key_with);
    for (const std::vector<double>* column : {&mean, &sd, &lower, &upper})
      std::ranges::transform(all, *column, all.begin(), key_with);
    return all;
  }

  /// Whether the numbers that vary have so many digits that two rows would not be equal by chance.
  [[nodiscard]] bool are_precise(const std::vector<double>& y) const {
    constexpr double enough_digits = 6;
    constexpr std::size_t sample = 100;
    double digits = 0;
    for (const std::vector<double>* column : {&y, &mean, &sd, &lower, &upper}) {
      const std::span some = std::span(*column).first(std::min(sample, column->size()));
      if (std::ranges::adjacent_find(some, std::not_equal_to()) == some.end()) continue;
      for (const double value : some) digits += significant_digits(value) / static_cast<double>(some.size());
    }
    return digits >= enough_digits;
  }

  std::vector<double> mean, sd, lower, upper, weights;
  std::vector<Index> groups;
  std::vector<std::string> names;
};

void learn_weights(const Table& old_table, const Table& new_table, const CalibrateFileOptions& o,
                   Roles& old_rows, Roles& new_rows) {
  std::vector<Index> chosen;
  for (const std::string& name : o.shift) {
    const std::optional<Index> j = old_table.columns.find_input(name);
    require<OptionError>(j.has_value(), "--shift needs inputs, and '{}' is the target", name);
    chosen.push_back(j.value_or(0));
  }
  const Table old_inputs = old_table.with_inputs(chosen);
  const Encoder encoder = Encoder::learn(old_inputs.columns, old_inputs.rows);
  const Dataset before = encoder.encode(old_inputs.rows);
  const Dataset after = encoder.encode(new_table.with_inputs(chosen).rows);
  const DensityRatio ratio(before.x(), after.x(), o.learning);
  old_rows.weights = ratio.weights(before.x(), o.learning.threads);
  new_rows.weights = ratio.weights(after.x(), o.learning.threads);
}

/// From the state file if there is one, and else from the first table.
OnlineRecord start_online(const Table& table, const Roles& rows, Score score, const CalibrateFileOptions& o,
                          Lines& lines) {
  const OnlineOptions asked{o.online.value_or(Online::pid), o.predict.alpha, score, o.steering.step,
                            o.steering.window};
  const std::vector<Key> keys = rows.keys(table.rows.y);
  if (o.state.empty() || !std::filesystem::exists(o.state))
    return {OnlineConformal(table.rows.y, rows.predicted(), asked).state(), keys, std::ssize(keys)};
  OnlineRecord saved = load_online_record(o.state);
  const OnlineConformal::State& state = saved.state;
  const OnlineOptions& kept = state.options;
  require<OptionError>(kept.method == asked.method && kept.alpha == asked.alpha && kept.score == score &&
                           (!asked.step || asked.step == kept.step) &&
                           (!asked.window || asked.window == kept.window),
                       "{} was made with --online {} --alpha {} --score {} --step {} --window {}; give the "
                       "same, or another file",
                       o.state, online_names.at(static_cast<std::size_t>(kept.method)), kept.alpha,
                       name_of(kept.score), kept.step.value_or(0), kept.window.value_or(0));
  if (saved.counted.empty())
    std::tie(saved.counted, saved.first_rows) = std::pair(keys, std::ssize(keys));  // the library's
  const std::span first = std::span(saved.counted).first(saved.first_rows);
  const std::vector<bool> known = given_before(saved.counted, keys, rows.are_precise(table.rows.y));
  require(std::ranges::equal(keys, first) || std::ranges::count(known, false) == 0,
          "{} was started from another table of calibration rows; give that one, or another state file",
          o.state);
  lines.push_back(fmt::format("Resumed from {}, after {} targets; the calibration rows are not used again.",
                              o.state, state.steps));
  return saved;
}

/// Takes the targets out of the rows that the state has already had, and notes the others in it. Returns the
/// flags.
std::vector<std::string> count_each_once(OnlineRecord& record, const Roles& rows, bool precise,
                                         std::vector<double>& y, Lines& lines) {
  const std::vector<Index> labelled = places_where(std::ssize(y), [&](Index i) { return !std::isnan(y[i]); });
  const std::vector<Key> keys = picked(rows.keys(y), labelled);
  const std::vector<bool> known = given_before(record.counted, keys, precise);
  const Index again = std::ranges::count(known, true);
  std::vector<std::string> flags(again > 0 ? y.size() : 0);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (known[i]) {
      y[labelled[i]] = std::nan("");
      flags[labelled[i]] = "counted before";
    } else {
      record.counted.push_back(keys[i]);
    }
  }
  if (again > 0)
    lines.push_back(
        fmt::format("Rows that the state has already counted, and that do not steer it again: {}.", again));
  return flags;
}

}  // namespace

Lines calibrate_file(const std::string& calibration, const std::string& queries,
                     const CalibrateFileOptions& options, const Write& write) {
  check(options, calibration, queries);
  const Table old_table = read_calibration(calibration, options);
  Roles old_rows(old_table, options, calibration, "line");
  Table new_table = read_queries(queries, old_table.columns, options.file, options.keep);
  const Index all_rows = new_table.rows.rows();
  new_table.rows = data_rows(new_table.rows, new_table.non_data);
  Roles new_rows(new_table, options, queries, "row");
  const Score score = options.score.value_or(old_rows.sd.empty() ? Score::absolute : Score::normalized);
  Lines lines{fmt::format("Calibrating with the {} score.", name_of(score))};
  extend(lines, old_table.notes);
  extend(lines, new_table.notes);
  if (options.bins != 0) {
    const Bins bins = Bins::of(old_rows.centres(), options.bins, old_rows.groups);
    std::tie(new_rows.groups, new_rows.names) = std::pair(bins.codes(new_rows.centres()), bins.names());
  }
  if (!options.shift.empty()) learn_weights(old_table, new_table, options, old_rows, new_rows);

  const double alpha = options.predict.alpha;
  std::optional<FileLock> lock;
  if (!options.state.empty()) lock.emplace(options.state);
  OnlineRecord record =
      options.online ? start_online(old_table, old_rows, score, options, lines) : OnlineRecord();
  const std::vector<std::string> flags =
      lock
          ? count_each_once(record, new_rows, old_rows.are_precise(old_table.rows.y), new_table.rows.y, lines)
          : Lines();
  auto online = options.online ? std::optional<OnlineConformal>(record.state) : std::nullopt;
  const Intervals found = online ? online->run(new_table.rows.y, new_rows.predicted())
                                 : SplitConformal(old_table.rows.y, old_rows.predicted(), score)
                                       .intervals(new_rows.predicted(), options.predict);
  ResultTable results(new_table.non_data);
  results.add("lower", found.lower);
  results.add("upper", found.upper);
  results.add_distribution(found, options.predict);
  results.add_kept(options.keep, new_table.kept);
  if (!flags.empty() || !new_table.non_data.empty()) results.add_flags(flags);
  write(results.header());
  results.write_rows(all_rows, write);
  if (online && lock)
    save(options.state, OnlineRecord{online->state(), std::move(record.counted), record.first_rows});

  const auto say = [&](const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); };
  if (!found.warning.empty()) say({fmt::format("Warning: {}.", found.warning)});
  if (!online && (found.warning.empty() || !old_rows.weights.empty()))
    say({describe_precision(
        Promise::of(old_table.rows.rows(), old_rows.predicted().strata(), Promise::Weights::shift), alpha)});
  if (online && flags.empty() &&
      std::ranges::all_of(new_table.rows.y, [](double y) { return std::isnan(y); }))
    say({fmt::format("No new row has a value of '{}', so nothing has steered the calibration.",
                     old_table.columns.target.name)});
  const bool plain = !online && old_rows.weights.empty();
  say(describe_coverage(new_table.rows.y, found, new_rows.predicted().groups, alpha,
                        plain ? old_table.rows.rows() : 0));
  return lines;
}

}  // namespace tapegp
