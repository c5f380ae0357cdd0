#include <algorithm>
#include <charconv>

#include <tapegp/conformal/class_conformal.hpp>
#include <tapegp/data/copies.hpp>
#include <tapegp/data/encoder.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/corrections/density_ratio.hpp>
#include <tapegp/tasks/calibrate.hpp>

namespace tapegp {
namespace {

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
  /// `unit` is what the rows' numbers count, for messages.
  Roles(const Table& table, const CalibrateOptions& o, std::string_view unit)
      : division{table.rows.groups, table.rows.group_names} {
    const auto numbers = [&](const std::string& name) {
      const std::optional<Index> j = table.columns.find_input(name);
      if (!j) return std::vector<double>();
      const Column& column = table.columns.inputs[*j];
      require(column.kind == ColumnKind::number, "the column '{}' must hold numbers", column.name);
      std::vector<double> values = columns_of(table.rows.x().column(*j));
      const auto gap = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
      require(gap == values.end(), "{} {} has no '{}'; fill it in, or remove the row", unit,
              gap == values.end() ? 0 : table.rows.row_numbers[gap - values.begin()], column.name);
      return values;
    };
    if (!table.columns.target.categories.empty()) {
      for (const std::string& label : table.columns.target.categories)
        extend(probabilities, numbers(std::string(probability_prefix) + label));
      probabilities = rows_of(column_major(probabilities, std::ssize(table.columns.target.categories)));
    } else if (o.score == Score::quantile) {
      std::tie(lower, upper) = std::pair(numbers(o.lower), numbers(o.upper));
    } else {
      mean = numbers(o.mean);
      if (o.score != Score::absolute) sd = numbers(o.sd.empty() ? "sd" : o.sd);
    }
    if (!o.weight.empty()) weights = numbers(o.weight);
  }

  [[nodiscard]] Predicted predicted() const { return {mean, sd, lower, upper, division.groups(), weights}; }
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
  [[nodiscard]] bool are_precise(const std::vector<double>& y, std::size_t among) const {
    constexpr double spare_digits = 4;  // beyond those that counting the rows takes
    constexpr std::size_t sample = 100;
    double digits = 0;
    for (const std::vector<double>* column : {&y, &mean, &sd, &lower, &upper}) {
      const std::span some = std::span(*column).first(std::min(sample, column->size()));
      if (std::ranges::adjacent_find(some, std::not_equal_to()) == some.end()) continue;
      for (const double value : some) digits += significant_digits(value) / static_cast<double>(some.size());
    }
    return digits >= spare_digits + std::log10(among + 1);
  }

  std::vector<double> mean, sd, lower, upper, weights, probabilities;
  Division division;
};

void divide_into_bins(const CalibrateOptions& o, Roles& old_rows, Roles& new_rows) {
  std::vector<Index> old_codes;
  const Bins bins = Bins::of(old_rows.centres(), o.bins, old_codes);
  for (const auto& [roles, codes] :
       std::array{std::pair(&old_rows, old_codes), std::pair(&new_rows, bins.codes(new_rows.centres()))}) {
    const Division by_bin{codes, bins.names()};
    roles->division = o.group.empty() ? by_bin : crossed({roles->division, by_bin});
  }
}

void learn_weights(const Table& old_table, const Table& new_table, const CalibrateOptions& o, Roles& old_rows,
                   Roles& new_rows) {
  std::vector<Index> chosen;
  for (const std::string& name : o.shift) {
    const std::optional<Index> j = old_table.columns.find_input(name);
    require<OptionError>(j.has_value(), "`shift` needs inputs, and '{}' is the target", name);
    chosen.push_back(j.value_or(0));
  }
  const Table old_inputs = old_table.with_inputs(chosen);
  const Encoder encoder =
      Encoder::learn(old_inputs.columns, old_inputs.rows, Encoder::Categories::indicators);
  const Dataset before = encoder.encode(old_inputs.rows);
  const Dataset after = encoder.encode(new_table.with_inputs(chosen).rows);
  const DensityRatio ratio(before.x(), after.x(), o.learning);
  for (const auto& [roles, rows] : {std::pair(&old_rows, &before), {&new_rows, &after}}) {
    roles->weights.resize(rows->rows(), 1);
    std::ranges::transform(roles->weights, ratio.weights(rows->x(), o.learning.threads),
                           roles->weights.begin(), std::multiplies());
  }
}

void require_same_start(const OnlineRecord& record, const OnlineOptions& asked,
                        std::span<const Key> first_keys, bool precise, const std::string& name) {
  const OnlineOptions& kept = record.state.options;
  require<OptionError>(kept.method == asked.method && kept.alpha == asked.alpha &&
                           kept.score == asked.score && (!asked.step || asked.step == kept.step) &&
                           (!asked.window || asked.window == kept.window),
                       "{} was made with `online = {}` `alpha = {}` `score = {}` `step = {}` `window = {}`; "
                       "give the same, or another file",
                       name, online_names.at(static_cast<std::size_t>(kept.method)), kept.alpha,
                       name_of(kept.score), kept.step.value_or(0), kept.window.value_or(0));
  const std::vector<bool> known = given_before(record.counted, first_keys, precise);
  require(std::ranges::equal(first_keys, std::span(record.counted).first(record.first_rows)) ||
              std::ranges::count(known, false) == 0,
          "{} was started from another table of calibration rows; give that one, or another state file",
          name);
}

/// Takes the targets out of the rows that the state has already had, and notes the others in it. Returns the
/// flags.
std::vector<std::string> count_each_once(OnlineRecord& record, const Roles& rows, bool precise,
                                         std::vector<double>& y) {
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
  return flags;
}

}  // namespace

void validate(const CalibrateOptions& o) {
  validate(o.predict);
  if (o.target_range) validate(*o.target_range);
  require<OptionError>(o.online || (!o.steering.step && !o.steering.window),
                       "`step` and `window` need `online`");
  require<OptionError>(
      !o.online ||
          (o.bins == 0 && o.group.empty() && o.weight.empty() && o.shift.empty() &&
           o.predict.sides == Sides::both && o.predict.quantiles.empty() && o.predict.thresholds.empty()),
      "`online` gives two-sided intervals, with no groups, weights, quantiles or thresholds");
  require<OptionError>(o.score == Score::quantile || (o.lower == "lower" && o.upper == "upper"),
                       "`lower` and `upper` need `score = quantile`");
}

CalibratedTable calibrate(const Table& held_out, Table queries, const CalibrateOptions& options,
                          OnlineHistory* history) {
  validate(options);
  queries.rows = data_rows(queries.rows, queries.non_data);
  Roles old_rows(held_out, options, "among the calibration rows, line");
  Roles new_rows(queries, options, "new row");
  CalibratedTable out{
      .score = options.score.value_or(old_rows.sd.empty() ? Score::absolute : Score::normalized),
      .y = queries.rows.y};
  out.labels = held_out.columns.target.categories;
  require<OptionError>(
      out.labels.empty() || (options.bins == 0 && !options.online && !options.score && !options.target_range),
      "the probabilities of classes take no bins, `online`, `score` or `target_range`");
  if (options.bins != 0) divide_into_bins(options, old_rows, new_rows);
  if (!options.shift.empty()) learn_weights(held_out, queries, options, old_rows, new_rows);
  out.groups = new_rows.division;
  Intervals& intervals = out;
  out.promise = options.online ? Promise()
                               : Promise::of(held_out.rows.rows(), old_rows.predicted().strata(),
                                             Promise::Weights::shift);
  if (const Index classes = std::ssize(out.labels); classes > 0) {
    intervals = ClassConformal(held_out.rows.y, row_major(old_rows.probabilities, classes),
                               old_rows.predicted().strata())
                    .sets(row_major(new_rows.probabilities, classes), options.predict,
                          new_rows.predicted().strata(), out.labels);
    out.probabilities = std::move(new_rows.probabilities);
    return out;
  }
  const TargetRange range = options.target_range.value_or(TargetRange());
  if (!options.online) {
    Predicted known = old_rows.predicted();
    known.range = range;
    intervals =
        SplitConformal(held_out.rows.y, known, out.score).intervals(new_rows.predicted(), options.predict);
    return out;
  }

  // An online calibration counts its misses before the ends are moved, so no target may be outside.
  for (const Dataset* rows : std::array<const Dataset*, 2>{&held_out.rows, &queries.rows})
    require_within(range, rows->y, rows->row_numbers);
  const OnlineOptions asked{*options.online, options.predict.alpha, out.score, options.steering.step,
                            options.steering.window};
  const std::vector<Key> first_keys = old_rows.keys(held_out.rows.y);
  const bool resumes = history != nullptr && history->record;
  OnlineRecord record =
      resumes ? *history->record
              : OnlineRecord{OnlineConformal(held_out.rows.y, old_rows.predicted(), asked).state()};
  // One that is new, or that a program saved, has counted nothing yet.
  if (record.counted.empty())
    std::tie(record.counted, record.first_rows) = std::pair(first_keys, std::ssize(first_keys));
  const bool precise = old_rows.are_precise(held_out.rows.y, record.counted.size());
  if (resumes) require_same_start(record, asked, first_keys, precise, history->name);
  if (history != nullptr) out.flags = count_each_once(record, new_rows, precise, out.y);
  OnlineConformal online(record.state);
  intervals = online.run(out.y, new_rows.predicted());
  for (std::vector<double>* ends : {&intervals.lower, &intervals.upper}) {
    for (double& end : *ends) end = range.clamped(end);
  }
  record.state = online.state();
  if (history != nullptr) history->record = std::move(record);
  return out;
}

}  // namespace tapegp
