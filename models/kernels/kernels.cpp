#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>
#include <utility>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/kernels/kernels.hpp>

namespace tapegp {
namespace {

using Numbers = std::vector<double>;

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
  Parameter positive(const char* name, Numbers& given, double start, const Numbers& unit = {1}) {
    const Parameter added = parameters_.add(
        prefix_ + name, {1, std::ssize(unit)}, Numbers(unit.size(), start),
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

  Parameter length(const char* name, Numbers& given) {
    return positive(name, given, overall_spread(), units());
  }

  Parameter variance(Numbers unit = {1}, double start = 1) {
    for (double& each : unit) each *= inputs_.variance_unit;
    const Parameter added = positive("variance", options.variance, start * inputs_.variance, unit);
    if (inputs_.is_factor && unit.size() == 1) parameters_.change(added, {.frozen = true});
    return added;
  }

  Parameter origin() {
    Numbers values;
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
  [[nodiscard]] Numbers units() const {
    Numbers all, varying;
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

  void refuse_the_rest() const {
    for (const auto& [name, left] : {std::pair("lengthscale", &options.lengthscale),
                                     {"period", &options.period},
                                     {"alpha", &options.alpha}}) {
      require<OptionError>(left->empty(), "there is no parameter '{}{}'", prefix_, name);
    }
  }

  [[nodiscard]] ForEachColumn for_each_column() const { return {parameters_.backend(), inputs_}; }

  KernelOptions options;
  const char* family;

 private:
  Parameters& parameters_;
  const KernelInputs& inputs_;
  std::string prefix_;
};

Var for_each_row(Var points, Var value) {
  return points.tape().constant(1, {points.rows(), 1, points.shape().batch}) * value;
}

class BuiltIn : public Kernel {
 public:
  explicit BuiltIn(const Declarer& add)
      : family_(add.family), ard_(add.options.ard), for_each_column_(add.for_each_column()) {}

  [[nodiscard]] std::string expression(std::span<const Index> columns) const override {
    std::vector<std::string> settings(ard_ ? 1 : 0, "ard");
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
  bool ard_;
  ForEachColumn for_each_column_;
};

class Stationary : public BuiltIn {
 public:
  Stationary(Declarer& add, Profile profile)
      : Stationary(add, profile, add.length("lengthscale", add.options.lengthscale)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override { return add_matrix(Var(), a, b); }
  [[nodiscard]] Var gram(Var a) const override { return add_gram(Var(), a); }
  [[nodiscard]] Var diagonal(Var a) const override { return for_each_row(a, a.tape()(variance_)); }
  [[nodiscard]] Var add_matrix(const Consumable& onto, Var a, Var b) const override {
    return covariance(profile_, a.tape()(variance_), scales(by_column(a, lengthscale_)), embed(a), embed(b),
                      onto);
  }
  [[nodiscard]] Var add_gram(const Consumable& onto, Var a) const override {
    return lower_covariance(profile_, a.tape()(variance_), scales(by_column(a, lengthscale_)), embed(a),
                            onto);
  }

 protected:
  Stationary(Declarer& add, Profile profile, Parameter lengthscale)
      : BuiltIn(add), profile_(profile), lengthscale_(lengthscale), variance_(add.variance()) {}

  [[nodiscard]] virtual Var embed(Var points) const { return points; }
  [[nodiscard]] virtual Var scales(Var lengthscale) const { return lengthscale; }

 private:
  Profile profile_;
  Parameter lengthscale_;
  Parameter variance_;
};

/// The RBF kernel of points wound round circles.
class Periodic final : public Stationary {
 public:
  explicit Periodic(Declarer& add)
      : Stationary(add, Profile::rbf,
                   add.positive("lengthscale", add.options.lengthscale, 1, Numbers(add.units().size(), 1))),
        period_(add.length("period", add.options.period)) {}

 private:
  [[nodiscard]] Var embed(Var points) const override {
    const Var angle = points * (2 * std::numbers::pi / by_column(points, period_));
    return side_by_side(sin(angle), cos(angle));
  }
  [[nodiscard]] Var scales(Var lengthscale) const override {
    return lengthscale.cols() == 1 ? lengthscale : side_by_side(lengthscale, lengthscale);
  }

  Parameter period_;
};

class RationalQuadratic final : public BuiltIn {
 public:
  explicit RationalQuadratic(Declarer& add)
      : BuiltIn(add),
        lengthscale_(add.length("lengthscale", add.options.lengthscale)),
        variance_(add.variance()),
        alpha_(add.positive("alpha", add.options.alpha, 1)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    Tape& tape = a.tape();
    const Var alpha = tape(alpha_);
    const Var scaled_r2 =
        covariance(Profile::squared_distance, 0.5 / alpha, by_column(a, lengthscale_), a, b);
    return tape(variance_) * exp(-alpha * log1p(scaled_r2));
  }
  [[nodiscard]] Var diagonal(Var a) const override { return for_each_row(a, a.tape()(variance_)); }

 private:
  Parameter lengthscale_, variance_, alpha_;
};

class Linear final : public BuiltIn {
 public:
  explicit Linear(Declarer& add)
      : BuiltIn(add),
        variance_(add.variance(per_squared(add.units()), std::pow(add.overall_spread(), -2))),
        origin_(add.origin()) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    Tape& tape = a.tape();
    return matmul((a - tape(origin_)) * by_column(a, variance_), transpose(b - tape(origin_)));
  }
  [[nodiscard]] Var diagonal(Var a) const override {
    return sum(square(a - a.tape()(origin_)) * by_column(a, variance_), Per::row);
  }

 private:
  static Numbers per_squared(Numbers units) {
    for (double& unit : units) unit = 1 / (unit * unit);
    return units;
  }

  Parameter variance_, origin_;
};

class Constant final : public Kernel {
 public:
  explicit Constant(Declarer& add) : variance_(add.variance()) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    return diagonal(a) * a.tape().constant(1, {1, b.rows(), b.shape().batch});
  }
  [[nodiscard]] Var diagonal(Var a) const override { return for_each_row(a, a.tape()(variance_)); }

  [[nodiscard]] std::string expression(std::span<const Index> /*columns*/) const override {
    return "constant";
  }

 private:
  Parameter variance_;
};

template <class Made, class... Extra>
KernelRecipe recipe(const char* name, const KernelOptions& options, Extra... extra) {
  return [=](Parameters& parameters, const KernelInputs& inputs) {
    require(!inputs.columns.empty(), "a kernel needs points with at least one column");
    Declarer add(name, parameters, inputs, options);
    auto kernel = std::make_unique<Made>(add, extra...);
    add.refuse_the_rest();
    return kernel;
  };
}

}  // namespace

KernelRecipe rbf(const KernelOptions& options) { return recipe<Stationary>("rbf", options, Profile::rbf); }
KernelRecipe matern12(const KernelOptions& options) {
  return recipe<Stationary>("matern12", options, Profile::matern12);
}
KernelRecipe matern32(const KernelOptions& options) {
  return recipe<Stationary>("matern32", options, Profile::matern32);
}
KernelRecipe matern52(const KernelOptions& options) {
  return recipe<Stationary>("matern52", options, Profile::matern52);
}
KernelRecipe rational_quadratic(const KernelOptions& options) {
  return recipe<RationalQuadratic>("rational_quadratic", options);
}
KernelRecipe periodic(const KernelOptions& options) { return recipe<Periodic>("periodic", options); }
KernelRecipe linear(const KernelOptions& options) { return recipe<Linear>("linear", options); }
KernelRecipe constant(const KernelOptions& options) { return recipe<Constant>("constant", options); }

}  // namespace tapegp
