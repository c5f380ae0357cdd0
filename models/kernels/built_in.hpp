// What the built-in kernels share.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/kernels/kernels.hpp>

namespace tapegp {

/// Spreads a row of ARD parameters over the columns, some of which share one.
class ForEachColumn {
 public:
  ForEachColumn(Backend& backend, const KernelInputs& inputs) : arena_(backend) {
    std::vector<Index> owners;
    Index owner = -1;
    for (const KernelInputs::Column& column : inputs.columns)
      owners.push_back(column.shares_length ? owner : ++owner);
    if (owner + 1 < std::ssize(owners)) owners_ = row_indices(arena_, owners);
  }

  Var operator()(Var values) const {
    return owners_ && values.cols() > 1 ? transpose(gather(transpose(values), *owners_)) : values;
  }

 private:
  Arena arena_;
  std::optional<RowIndices> owners_;
};

/// Adds one kernel's parameters, under its name.
class Declarer {
 public:
  Declarer(const char* name, Parameters& parameters, const KernelInputs& inputs, KernelOptions given)
      : options(std::move(given)),
        family(name),
        parameters_(parameters),
        inputs_(inputs),
        prefix_(parameters.unused_prefix(name)) {}

  /// A row of positive numbers, one for each unit. It empties `given`, so that what no kernel takes can be
  /// refused.
  Parameter positive(const char* name, std::vector<double>& given, double start,
                     const std::vector<double>& unit = {1}) {
    const Parameter added = parameters_.add(
        prefix_ + name, {1, std::ssize(unit)}, std::vector<double>(unit.size(), start),
        {.positive = true, .pace = hyperparameter_pace, .unit = unit, .is_per_input = options.ard});
    for (const double value : given)
      require<OptionError>(value > 0, "'{}{}' is {}; it must be above 0", prefix_, name, value);
    require<OptionError>(given.size() <= 1 || options.ard, "'{}{}' is one number, but {} were given{}",
                         prefix_, name, given.size(),
                         &given == &options.lengthscale || &given == &options.period
                             ? "; for one for each column, add ard"
                             : "");
    parameters_.change(added, {.value = std::exchange(given, {})});
    return added;
  }

  Parameter length(const char* name, std::vector<double>& given) {
    return positive(name, given, overall_spread(), units());
  }

  Parameter variance(std::vector<double> unit = {1}, double start = 1) {
    for (double& each : unit) each *= inputs_.variance_unit;
    const Parameter added = positive("variance", options.variance, start * inputs_.variance, unit);
    if (inputs_.is_factor && unit.size() == 1) parameters_.change(added, {.frozen = true});
    return added;
  }

  Parameter origin() {
    std::vector<double> values;
    ParameterOptions form{.pace = hyperparameter_pace, .unit = {}, .origin = {}};
    for (const KernelInputs::Column& column : inputs_.columns) {
      values.push_back(column.origin);
      form.unit.push_back(column.unit);
      form.origin.push_back(column.centre);
    }
    const Parameter added = parameters_.add(prefix_ + "origin", {1, std::ssize(values)}, values, form);
    parameters_.change(added, {.frozen = true});
    return added;
  }

  /// Each column's unit. What several columns share is in standard deviations; constant ones do not count.
  [[nodiscard]] std::vector<double> units() const {
    std::vector<double> all, varying;
    for (const KernelInputs::Column& column : inputs_.columns) {
      if (options.ard && column.shares_length) continue;
      all.push_back(column.unit);
      if (column.spread > 0) varying.push_back(column.unit);
    }
    if (options.ard || all.size() == 1) return all;
    require<OptionError>(
        options.period.empty() || varying.size() <= 1 ||
            std::ranges::count(varying, 1) == std::ssize(varying),
        "'{}period' cannot be in the units of {} columns at once; choose one with columns=, or add ard",
        prefix_, varying.size());
    return {varying.size() == 1 ? varying[0] : 1};
  }

  [[nodiscard]] double overall_spread() const {
    double spread = 0;
    for (const KernelInputs::Column& column : inputs_.columns) spread = std::hypot(spread, column.spread);
    return spread > 0 ? spread : 1;
  }

  /// The count that the options give, which it takes as `positive` does.
  Index terms(const char* name, Index usual) {
    constexpr Index most = 64;
    const Index count = std::exchange(options.terms, {}).value_or(usual);
    require<OptionError>(count >= 1 && count <= most, "'{}{}' is {}; it must be from 1 to {}", prefix_, name,
                         count, most);
    setting = fmt::format("{}={}", name, count);
    return count;
  }

  /// One that may be negative.
  Parameter free(const char* name, Shape shape, std::span<const double> values,
                 const ParameterOptions& form) {
    return parameters_.add(prefix_ + name, shape, values, form);
  }

  /// A row of constants.
  Parameter fixed(const char* name, std::span<const double> values) {
    const Parameter added = free(name, {1, std::ssize(values)}, values, {});
    parameters_.change(added, {.frozen = true});
    return added;
  }

  [[nodiscard]] const KernelInputs& inputs() const { return inputs_; }

  void refuse_the_rest() const {
    require<OptionError>(!options.terms, "{} takes no count of terms", family);
    for (const auto& [name, left] : {std::pair("lengthscale", &options.lengthscale),
                                     {"period", &options.period},
                                     {"alpha", &options.alpha}}) {
      require<OptionError>(left->empty(), "there is no parameter '{}{}'", prefix_, name);
    }
  }

  [[nodiscard]] ForEachColumn for_each_column() const { return {parameters_.backend(), inputs_}; }

  KernelOptions options;
  const char* family;
  std::string setting;  ///< of its count of terms, in an expression

 private:
  Parameters& parameters_;
  const KernelInputs& inputs_;
  std::string prefix_;
};

inline Var for_each_row(Var points, Var value) {
  return points.tape().constant(1, {points.rows(), 1, points.shape().batch}) * value;
}

class BuiltIn : public Kernel {
 public:
  explicit BuiltIn(const Declarer& add)
      : family_(add.family),
        setting_(add.setting),
        ard_(add.options.ard),
        for_each_column_(add.for_each_column()) {}

  [[nodiscard]] std::string expression(std::span<const Index> columns) const override {
    std::vector<std::string> settings(ard_ ? 1 : 0, "ard");
    if (!setting_.empty()) settings.push_back(setting_);
    std::vector<Index> numbers;
    for (const Index column : columns) numbers.push_back(column + 1);
    if (!numbers.empty()) settings.push_back(fmt::format("columns=[{}]", fmt::join(numbers, ",")));
    return fmt::format("{}({})", family_, fmt::join(settings, ", "));
  }

 protected:
  /// One number, or one for each column.
  [[nodiscard]] Var by_column(Var points, Parameter parameter) const {
    return for_each_column_(points.tape()(parameter));
  }

 private:
  const char* family_;
  std::string setting_;
  bool ard_;
  ForEachColumn for_each_column_;
};

template <class Made, class... Extra>
KernelRecipe built_in_recipe(const char* name, const KernelOptions& options, Extra... extra) {
  return [=](Parameters& parameters, const KernelInputs& inputs) {
    require(!inputs.columns.empty(), "a kernel needs points with at least one column");
    Declarer add(name, parameters, inputs, options);
    auto kernel = std::make_unique<Made>(add, extra...);
    add.refuse_the_rest();
    return kernel;
  };
}

}  // namespace tapegp
