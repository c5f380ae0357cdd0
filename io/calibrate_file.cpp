#include <algorithm>
#include <filesystem>

#include <tapegp/conformal/density_ratio.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/io/calibrate_file.hpp>
#include <tapegp/io/model_file.hpp>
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

/// The columns of one of the two tables, by their roles.
struct Roles {
  Roles(const Table& table, const CalibrateFileOptions& o, const std::string& path)
      : groups(table.rows.groups), names(table.rows.group_names) {
    const auto numbers = [&](const std::string& name) {
      const std::optional<Index> j = table.columns.find_input(name);
      if (!j) return std::vector<double>();
      const Column& column = table.columns.inputs[*j];
      require(column.kind == ColumnKind::number, "{}: the column '{}' must hold numbers", path, column.name);
      std::vector<double> values = columns_of(table.rows.x().column(*j));
      const auto gap = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
      require(gap == values.end(), "{}: row {} has no '{}'; fill it in, or remove the row", path,
              gap - values.begin() + 1, column.name);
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

OnlineConformal start_online(const Table& table, const Roles& rows, Score score,
                             const CalibrateFileOptions& o, Lines& lines) {
  const OnlineOptions asked{o.online.value_or(Online::pid), o.predict.alpha, score, o.steering.step,
                            o.steering.window};
  if (o.state.empty() || !std::filesystem::exists(o.state)) return {table.rows.y, rows.predicted(), asked};
  OnlineConformal saved = load_online_conformal(o.state);
  const OnlineConformal::State state = saved.state();
  const OnlineOptions& kept = state.options;
  require<OptionError>(kept.method == asked.method && kept.alpha == asked.alpha && kept.score == score &&
                           (!asked.step || asked.step == kept.step) &&
                           (!asked.window || asked.window == kept.window),
                       "{} was made with --online {} --alpha {} --score {} --step {} --window {}; give the "
                       "same, or another file",
                       o.state, online_names.at(static_cast<std::size_t>(kept.method)), kept.alpha,
                       name_of(kept.score), kept.step.value_or(0), kept.window.value_or(0));
  lines.push_back(fmt::format("Resumed from {}, after {} targets; the calibration rows are not used again.",
                              o.state, state.steps));
  return saved;
}

}  // namespace

Lines calibrate_file(const std::string& calibration, const std::string& queries,
                     const CalibrateFileOptions& options, const Write& write) {
  check(options, calibration, queries);
  const Table old_table = read_calibration(calibration, options);
  Roles old_rows(old_table, options, calibration);
  const Table new_table = read_queries(queries, old_table.columns, options.file, options.keep);
  Roles new_rows(new_table, options, queries);
  const Score score = options.score.value_or(old_rows.sd.empty() ? Score::absolute : Score::normalized);
  Lines lines{fmt::format("Calibrating with the {} score.", name_of(score))};
  for (const Table* table : {&old_table, &new_table})
    lines.insert(lines.end(), table->notes.begin(), table->notes.end());
  if (options.bins != 0) {
    const Bins bins = Bins::of(old_rows.centres(), options.bins, old_rows.groups);
    std::tie(new_rows.groups, new_rows.names) = std::pair(bins.codes(new_rows.centres()), bins.names());
  }
  if (!options.shift.empty()) learn_weights(old_table, new_table, options, old_rows, new_rows);

  const double alpha = options.predict.alpha;
  std::optional<OnlineConformal> online;
  if (options.online) online = start_online(old_table, old_rows, score, options, lines);
  const Intervals found = online ? online->run(new_table.rows.y, new_rows.predicted())
                                 : SplitConformal(old_table.rows.y, old_rows.predicted(), score)
                                       .intervals(new_rows.predicted(), options.predict);
  ResultTable results;
  results.add("lower", found.lower);
  results.add("upper", found.upper);
  results.add_distribution(found, options.predict);
  results.add_kept(options.keep, new_table.kept);
  write(results.header());
  results.write_rows(new_table.rows.rows(), write);
  if (online && !options.state.empty()) save(options.state, *online);

  const auto say = [&](const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); };
  if (!found.warning.empty()) say({fmt::format("Warning: {}.", found.warning)});
  if (!online && (found.warning.empty() || !old_rows.weights.empty()))
    say(describe_promise(old_table.rows.rows(), {{old_rows.groups}, old_rows.weights}, alpha));
  if (online && std::ranges::all_of(new_table.rows.y, [](double y) { return std::isnan(y); }))
    say({fmt::format("No new row has a value of '{}', so nothing has steered the calibration.",
                     old_table.columns.target.name)});
  const bool plain = !online && old_rows.weights.empty();
  say(describe_coverage(new_table.rows.y, found, new_rows.predicted().groups, alpha,
                        plain ? old_table.rows.rows() : 0));
  return lines;
}

}  // namespace tapegp
