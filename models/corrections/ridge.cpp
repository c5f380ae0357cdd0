#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/corrections/ramps.hpp>
#include <tapegp/models/corrections/ridge.hpp>
#include <tapegp/models/gp/formulas.hpp>

namespace tapegp {
namespace {

/// Softened where the training rows have a long tail. Beyond them it goes on straight, so that a trend does;
/// but only for twice their range, as a value further out is more likely a slip.
double regressor_of(double x, const Ramps& column) {
  constexpr double ranges = 2;
  const Scaler& scaler = column.scaler;
  const double lowest = scaler.standardise(column.extent.lowest),
               highest = scaler.standardise(column.extent.highest);
  const double z = scaler.standardise(x);
  const double edge = std::min(std::max(z, lowest), highest);
  if (z == edge) return softened(z);
  const double straight = std::min(std::abs(z - edge), ranges * (highest - lowest));
  return softened(edge) + slope_of_softened(edge) *
                              std::copysign(straight + std::log1p(std::abs(z - edge) - straight), z - edge);
}

/// Column by column, and last a column of ones.
std::vector<double> design_of(MatrixView x, std::span<const Ramps> columns) {
  std::vector<double> design;
  for (Index j = 0; j < x.cols; ++j) {
    for (Index i = 0; i < x.rows; ++i) design.push_back(regressor_of(x(i, j), columns[j]));
  }
  design.resize(design.size() + x.rows, 1);
  return design;
}

}  // namespace

Ridge Ridge::fit(MatrixView x, std::span<const double> y, const CommitteeOptions& where,
                 Prediction& left_out) {
  constexpr Index most_columns = 1024;  // beyond, the solves take seconds; a GP's linear kernel does the same
  constexpr double least_penalty = 1e-7, most_penalty = 1e4, ratio = 4;  // for each row
  constexpr double freedom_price = 1.4;  // plain GCV often smooths too little (Kim and Gu, 2004)
  Ridge made{.target = Scaler::of(row_major(y, 1))};
  if (made.target.scale == 0) made.target.scale = 1;
  if (x.cols <= most_columns) made.inputs = Ramps::of(x, 0);
  x.cols = std::ssize(made.inputs);
  const Index columns = x.cols + 1;
  const auto n = static_cast<double>(x.rows);

  const Parameters none(open_backend(where.device, where.threads));
  Tape tape(none, Tape::Mode::prediction);
  const Var a = tape.constant(column_major(design_of(x, made.inputs), columns));
  const Var b = tape.constant(row_major(standardise(row_major(y, 1), {&made.target, 1}), 1));
  const Var gram = matmul(transpose(a), a);
  const Var products = matmul(transpose(a), b);
  const auto factor_with = [&](double penalty, Tape& on) {
    std::vector<double> penalties(columns, penalty * n);
    penalties.back() = least_penalty * n;
    return cholesky(add_diagonal(on.constant(gram.value()), on.constant(row_major(penalties, 1))));
  };
  double chosen = most_penalty, least = HUGE_VAL;
  // NOLINTNEXTLINE(bugprone-float-loop-counter): a geometric grid
  for (double penalty = most_penalty; penalty >= least_penalty; penalty /= ratio) {
    Tape trial(none, Tape::Mode::prediction);
    const Triangle l = factor_with(penalty, trial);
    const Var slopes = solve(l.t(), solve(l, trial.constant(products.value())));
    const double squares =
        sum_of_squares(trial.constant(b.value()) - matmul(trial.constant(a.value()), slopes)).item();
    const double freedom =
        static_cast<double>(columns) - penalty * n * sum(block(inverse_diagonal(l), 0, 0, x.cols, 1)).item();
    const double left = n - freedom_price * freedom;
    if (left > 0 && squares / (left * left) < least)
      std::tie(chosen, least) = std::pair(penalty, squares / (left * left));
  }

  const Triangle l = factor_with(chosen, tape);
  const Var slopes = solve(l.t(), solve(l, products));
  const Var leverages = sum_of_squares(solve(a, l.t()), Per::row);
  const Var errors = (b - matmul(a, slopes)) / (1 - leverages);
  made.slopes = slopes.read();
  made.sd = made.target.scale *
            std::max(std::sqrt(mean(square(errors)).item()), std::numeric_limits<double>::epsilon());
  left_out = {(b - errors).read(), std::vector(x.rows, made.sd), (made.sd * sqrt(leverages)).read()};
  for (double& value : left_out.mean) value = made.target.restore(value);
  return made;
}

Prediction Ridge::predict(MatrixView x) const {
  require(slopes.size() == inputs.size() + 1 && std::ssize(inputs) <= x.cols,
          "its linear model does not fit its inputs");
  x.cols = std::ssize(inputs);
  const std::vector<double> design = design_of(x, inputs);
  Prediction out{std::vector<double>(x.rows), std::vector(x.rows, sd)};
  for (Index j = 0; j <= x.cols; ++j) {
    for (Index i = 0; i < x.rows; ++i) out.mean[i] += slopes[j] * design[j * x.rows + i];
  }
  for (double& value : out.mean) value = target.restore(value);
  return out;
}

}  // namespace tapegp
