// Kernels of several terms: a spectral mixture, an additive kernel, and coregionalisation.
#include <algorithm>
#include <numbers>

#include <tapegp/models/kernels/built_in.hpp>

namespace tapegp {
namespace {

/// Wilson and Adams, 2013.
class SpectralMixture final : public BuiltIn {
 public:
  explicit SpectralMixture(Declarer& add)
      : SpectralMixture(add, add.terms("components", std::max<Index>(add.options.period.empty() ? 3 : 1,
                                                                     std::ssize(add.options.period)))) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    Var total;
    for (const Wave& wave : waves_) {
      const Var envelope =
          covariance(Profile::rbf, a.tape()(wave.variance), by_column(a, wave.lengthscale), a, b);
      const Var term =
          envelope * matmul(on_circle(a, wave), transpose(on_circle(b, wave)));  // the cosine of a difference
      total = total ? total + term : term;
    }
    return total;
  }
  [[nodiscard]] Var diagonal(Var a) const override {
    Var total = a.tape().constant(0);
    for (const Wave& wave : waves_) total = total + a.tape()(wave.variance);
    return for_each_row(a, total);
  }

 private:
  struct Wave {
    Parameter variance, lengthscale, period;
  };

  // The first is a trend, and each after it is faster. A wave that fades within about a period has a broad
  // spectrum, and so can find one far from its start.
  SpectralMixture(Declarer& add, Index count) : BuiltIn(add) {
    constexpr double longest_period = 8, faster = 4;
    const KernelOptions given = std::exchange(add.options, {.ard = true});
    const auto start_of = [&](const std::vector<double>& values, Index wave) {
      require<OptionError>(values.size() <= 1 || std::ssize(values) == count,
                           "a spectral mixture of {} components needs one starting value, or one for each",
                           count);
      return values.empty() ? values : std::vector{values[values.size() == 1 ? 0 : wave]};
    };
    for (Index wave = 0; wave < count; ++wave) {
      const auto parameter = [&](const char* name, const std::vector<double>& values, double start,
                                 const std::vector<double>& unit) {
        std::vector<double> own = start_of(values, wave);
        return add.positive(fmt::format("{}_{}", name, wave + 1).c_str(), own, start, unit);
      };
      const double period = longest_period * add.overall_spread() / std::pow(faster, wave);
      waves_.push_back(
          {parameter("variance", given.variance, add.inputs().variance / static_cast<double>(count),
                     {add.inputs().variance_unit}),
           parameter("lengthscale", given.lengthscale.empty() ? given.period : given.lengthscale, period / 2,
                     add.units()),
           parameter("period", given.period, period, add.units())});
    }
  }

  [[nodiscard]] Var on_circle(Var points, const Wave& wave) const {
    const Var angle = sum(points * (2 * std::numbers::pi / by_column(points, wave.period)), Per::row);
    return side_by_side(cos(angle), sin(angle));
  }

  std::vector<Wave> waves_;
};

/// Duvenaud, Nickisch and Rasmussen, 2011. The columns of one category count as one input.
class Additive final : public BuiltIn {
 public:
  explicit Additive(Declarer& add) : Additive(add, add.terms("order", 1)) {}

  // The sums over sets are elementary symmetric polynomials, which each input joins in turn.
  [[nodiscard]] Var matrix(Var a, Var b) const override {
    Tape& tape = a.tape();
    const Var lengths = by_column(a, lengthscale_) * tape.constant(1, {1, a.cols()});
    std::vector<Var> sums(order_);
    for (std::size_t input = 0; input + 1 < starts_.size(); ++input) {
      const auto own = [&](Var all) {
        return block(all, 0, starts_[input], all.rows(), starts_[input + 1] - starts_[input]);
      };
      if (order_ == 1) {  // in place, so that memory does not grow with the inputs
        sums[0] = covariance(Profile::rbf, tape.constant(1), own(lengths), own(a), own(b), Var(sums[0]));
        continue;
      }
      const Var k = covariance(Profile::rbf, tape.constant(1), own(lengths), own(a), own(b));
      for (Index r = std::min<Index>(order_ - 1, static_cast<Index>(input)); r >= 0; --r) {
        const Var term = r == 0 ? k : k * sums[r - 1];
        sums[r] = sums[r] ? sums[r] + term : term;
      }
    }
    Var total;
    double sets = 1;
    for (Index r = 0; r < order_; ++r) {
      sets *= static_cast<double>(std::ssize(starts_) - 1 - r) / static_cast<double>(r + 1);
      const Var term = block(tape(variance_), 0, r, 1, 1) / sets * sums[r];
      total = total ? total + term : term;
    }
    return total;
  }
  [[nodiscard]] Var diagonal(Var a) const override { return for_each_row(a, sum(a.tape()(variance_))); }

 private:
  Additive(Declarer& add, Index order) : BuiltIn(add), order_(order), starts_(add.inputs().input_starts()) {
    const Index inputs = std::ssize(starts_) - 1;
    require<OptionError>(order <= inputs, "an additive kernel of order {} needs as many inputs, but has {}",
                         order, inputs);
    add.options.ard = true;
    lengthscale_ = add.positive("lengthscale", add.options.lengthscale,
                                add.overall_spread() / std::sqrt(inputs), add.units());
    variance_ = add.variance(std::vector<double>(order, 1), 1 / static_cast<double>(order));
  }

  Index order_;
  std::vector<Index> starts_;
  Parameter lengthscale_, variance_;
};

/// It reads the category's indicators, commonest level first. Of two levels, only the first has one.
class Coregion final : public BuiltIn {
 public:
  explicit Coregion(Declarer& add) : Coregion(add, add.terms("rank", 1)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override { return matmul(factor(a), transpose(factor(b))); }
  [[nodiscard]] Var diagonal(Var a) const override { return sum_of_squares(factor(a), Per::row); }

 private:
  Coregion(Declarer& add, Index rank) : BuiltIn(add) {
    const KernelInputs& inputs = add.inputs();
    require<OptionError>(inputs.input_starts().size() == 2 &&
                             std::ranges::all_of(inputs.columns, &KernelInputs::Column::is_indicator),
                         "coregion needs one category of a few levels; choose it with columns=, and if it is "
                         "numbers, give it to `text`");
    const Index columns = std::ssize(inputs.columns);
    const Index levels = std::max<Index>(2, columns);
    std::vector<double> centres, units, shared;
    for (const KernelInputs::Column& column : inputs.columns) {
      centres.push_back(column.centre);
      units.push_back(column.unit);
    }
    centres_ = add.fixed("centres", centres);
    units_ = add.fixed("units", units);
    // The levels start with half of their variance in common. Further columns start small and unlike, or they
    // would stay alike.
    for (Index k = 0; k < rank * levels; ++k)
      shared.push_back(std::sqrt(inputs.variance / 2) * (k < levels ? 1 : 0.1 * std::cos(k * k)));
    shared_ = add.free("shared", {levels, rank}, shared,
                       {.pace = hyperparameter_pace, .unit = {std::sqrt(inputs.variance_unit)}});
    add.options.ard = true;
    variance_ = add.variance(std::vector<double>(levels, 1), 0.5);
  }

  /// Each row's, such that their products are the covariances.
  [[nodiscard]] Var factor(Var points) const {
    Tape& tape = points.tape();
    const Var indicators = tape(centres_) + tape(units_) * points;
    const Var levels = points.cols() == 1 ? side_by_side(indicators, 1 - indicators) : indicators;
    return side_by_side(matmul(levels, tape(shared_)), levels * sqrt(tape(variance_)));
  }

  Parameter centres_, units_, shared_, variance_;
};

}  // namespace

KernelRecipe spectral_mixture(const KernelOptions& options) {
  return built_in_recipe<SpectralMixture>("spectral_mixture", options);
}
KernelRecipe additive(const KernelOptions& options) { return built_in_recipe<Additive>("additive", options); }
KernelRecipe coregion(const KernelOptions& options) { return built_in_recipe<Coregion>("coregion", options); }

}  // namespace tapegp
