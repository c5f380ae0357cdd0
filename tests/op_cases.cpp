#include "op_cases.hpp"

#include <numbers>

namespace tapegp::testing {
namespace {

using enum Extent;
using enum Values;
using In = OpCase::Inputs;

constexpr Input matrix{n, m};
constexpr Input positives{n, m, positive};
constexpr Input number{one, one, positive, false};
constexpr Input definite_n{n, n, positive_definite};
constexpr Input definite_m{m, m, positive_definite};

constexpr Input unbatched(Input input) {
  input.batched = false;
  return input;
}

Var gather_with_repeats(Var x, Index batch) {
  std::vector<Index> rows(batch * (x.rows() + 2));
  for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = (i * i + 1) % x.rows();
  return gather(x, row_indices(x.tape().arena(), rows, batch));
}

Var unfused_density(Var k, Var noise, Var r) {
  const Triangle l = cholesky(add_diagonal(k, noise));
  const double constant = static_cast<double>(r.rows()) * std::log(2 * std::numbers::pi);
  return -0.5 * (sum_of_squares(solve(l, r), Per::matrix) + log_determinant(l) + constant);
}

Var unfused_covariance(Profile profile, Var amplitude, Var scales, Var a, Var b) {
  const Var p = a / scales;
  const Var q = b / scales;
  Var r2 = a.tape().constant(1e-300);
  for (Index j = 0; j < a.cols(); ++j)
    r2 = r2 + square(block(p, 0, j, p.rows(), 1) - transpose(block(q, 0, j, q.rows(), 1)));
  if (profile == Profile::squared_distance) return amplitude * r2;
  if (profile == Profile::rbf) return amplitude * exp(-0.5 * r2);
  if (profile == Profile::matern12) return amplitude * exp(-sqrt(r2));
  if (profile == Profile::matern32) return amplitude * (1 + sqrt(3 * r2)) * exp(-sqrt(3 * r2));
  return amplitude * (1 + sqrt(5 * r2) + 5 * r2 / 3) * exp(-sqrt(5 * r2));
}

std::vector<OpCase> elementwise_cases() {
  return {
      {"add", {matrix, matrix}, [](In x) { return x[0] + x[1]; }},
      {"add_row", {matrix, {one, m, any, false}}, [](In x) { return x[0] + x[1]; }},
      {"add_to_itself", {matrix}, [](In x) { return x[0] + x[0]; }},
      {"subtract_outer", {{n, one}, {one, m}}, [](In x) { return x[0] - x[1]; }},
      {"multiply_column", {{n, one, any, false}, matrix}, [](In x) { return x[0] * x[1]; }},
      {"multiply_number", {matrix, number}, [](In x) { return x[0] * x[1]; }},
      {"divide", {matrix, positives}, [](In x) { return x[0] / x[1]; }},
      {"divide_per_matrix", {matrix, {one, one, positive}}, [](In x) { return x[0] / x[1]; }},
      {"constants", {positives}, [](In x) { return (2 - x[0] * 3) / 4 + 5 / x[0]; }},
      {"negate", {matrix}, [](In x) { return -x[0]; }},
      {"square", {matrix}, [](In x) { return square(x[0]); }},
      {"sqrt", {positives}, [](In x) { return sqrt(x[0]); }},
      {"exp", {matrix}, [](In x) { return exp(x[0]); }},
      {"log", {positives}, [](In x) { return log(x[0]); }},
      {"log1p", {positives}, [](In x) { return log1p(x[0]); }},
      {"stacked", {matrix, unbatched({m, three})}, [](In x) { return stacked(x[0], x[1]); }},
      {"side_by_side", {matrix, matrix}, [](In x) { return side_by_side(x[0], x[1]); }},
      {"sin", {matrix}, [](In x) { return sin(x[0]); }},
      {"cos", {matrix}, [](In x) { return cos(x[0]); }},
      {"tanh", {matrix}, [](In x) { return tanh(x[0]); }},
      {"sigmoid", {matrix}, [](In x) { return sigmoid(x[0]); }},
      {"silu", {matrix}, [](In x) { return silu(x[0]); }},
      {"asinh", {matrix}, [](In x) { return asinh(x[0]); }},
      {"softplus", {matrix}, [](In x) { return softplus(x[0]); }},
      {"abs", {matrix}, [](In x) { return abs(x[0]); }},
      {"relu", {matrix}, [](In x) { return relu(x[0]); }},
      {"lgamma", {positives}, [](In x) { return lgamma(x[0]); }},
      {"erf", {matrix}, [](In x) { return erf(x[0]); }},
      {"log_normal_cdf", {matrix}, [](In x) { return log_normal_cdf(12 * x[0]) / 12; }},
      {"pow", {positives, {one, m}}, [](In x) { return pow(x[0], x[1]) + pow(x[1], 2); }},
      {"maximum", {matrix, {n, one}}, [](In x) { return maximum(x[0], x[1]); }},
      {"minimum", {matrix, {n, one}}, [](In x) { return minimum(x[0], x[1]); }},
      {"clamp", {matrix, number}, [](In x) { return clamp(x[0], -0.5, x[1]); }},
      {"where", {matrix, matrix, {one, m}}, [](In x) { return where(x[0], x[1], x[2]); }},
      {"logsumexp", {matrix}, [](In x) { return logsumexp(x[0], Per::column) + logsumexp(x[0]); }},
      {"softmax", {matrix}, [](In x) { return softmax(x[0]); }},
      {"cumsum", {matrix}, [](In x) { return cumsum(x[0]); }},
      {"reshape",
       {matrix},
       [](In x) { return reshape(transpose(x[0]), {x[0].shape().batch, x[0].rows(), x[0].cols()}); }},
      {"sum_over_batch", {matrix}, [](In x) { return sum(x[0], Per::entry); }},
      {"dropout", {matrix}, [](In x) { return dropout(x[0], 0.3); }},
      {"sum", {matrix}, [](In x) { return sum(x[0]); }},
      {"sum_per_matrix", {matrix}, [](In x) { return sum(x[0], Per::matrix); }},
      {"mean_per_row", {matrix}, [](In x) { return mean(x[0], Per::row); }},
      {"sum_of_squares_per_column", {matrix}, [](In x) { return sum_of_squares(x[0], Per::column); }},
      {"transpose", {matrix, {m, n}}, [](In x) { return transpose(x[0]) * x[1]; }},
      {"diagonal", {{n, n}}, [](In x) { return diagonal(x[0]) * x[0]; }},
      {"block",
       {matrix},
       [](In x) {
         return block(x[0], x[0].rows() / 2, 0, ceil_div(x[0].rows(), 2), ceil_div(x[0].cols(), 2));
       }},
      {"tril", {matrix}, [](In x) { return tril(x[0]); }},
      {"add_diagonal", {unbatched({n, n}), {n, one}}, [](In x) { return add_diagonal(x[0], x[1]); }},
      {"gather", {matrix}, [](In x) { return gather_with_repeats(x[0], 1); }},
      {"gather_into_batch", {unbatched(matrix)}, [](In x) { return gather_with_repeats(x[0], 3); }},
  };
}

std::vector<OpCase> linear_algebra_cases() {
  return {
      {"matmul", {matrix, {m, n}}, [](In x) { return matmul(x[0], x[1]); }},
      {"matmul_shared", {unbatched(matrix), {m, three}}, [](In x) { return matmul(x[0], x[1]); }},
      {"matmul_transposed", {matrix, {m, n}}, [](In x) { return matmul(transpose(x[0]), transpose(x[1])); }},
      {"matmul_diagonal", {{n, n}}, [](In x) { return matmul(x[0], diagonal(x[0])); }},
      {"times_lower", {matrix, {m, m}}, [](In x) { return matmul(x[0], lower(x[1])); }},
      {"times_upper", {matrix, unbatched({m, m})}, [](In x) { return matmul(x[0], lower(x[1]).t()); }},
      {"lower_times", {{n, n}, matrix}, [](In x) { return matmul(lower(x[0]), x[1]); }},
      {"upper_times",
       {{n, n}, unbatched(matrix)},
       [](In x) { return matmul(lower(transpose(x[0])).t(), x[1]); }},
      {"solve_right_lower", {matrix, definite_m}, [](In x) { return solve(x[0], lower(x[1])); }},
      {"solve_right_upper",
       {matrix, unbatched(definite_m)},
       [](In x) { return solve(x[0], lower(x[1]).t()); }},
      {"solve_left_lower", {definite_n, matrix}, [](In x) { return solve(lower(x[0]), x[1]); }},
      {"solve_left_upper",
       {definite_n, unbatched(matrix)},
       [](In x) { return solve(lower(transpose(x[0])).t(), x[1]); }},
      {"cholesky", {definite_n}, [](In x) { return cholesky(x[0]).matrix; }},
      {"cholesky_of_kept_result", {definite_n}, [](In x) { return cholesky(tanh(x[0] / 2)).matrix; }},
      {"log_determinant", {definite_n}, [](In x) { return log_determinant(cholesky(x[0])); }},
      {"gaussian_log_density",
       {definite_n, number, {n, one}},
       [](In x) { return gaussian_log_density(x[0], x[1], x[2]); },
       [](In x) { return unfused_density(x[0], x[1], x[2]); }},
      {"gaussian_log_density_row_noise",
       {unbatched(definite_n), {n, one, positive, false}, {n, one}},
       [](In x) { return gaussian_log_density(x[0], x[1], x[2]); },
       [](In x) { return unfused_density(x[0], x[1], x[2]); }},
      {"linear_relu_dropout",
       {matrix, unbatched({m, n}), {one, n, any, false}},
       [](In x) { return linear_relu_dropout(x[0], x[1], x[2], 0.25); },
       [](In x) { return dropout(relu(matmul(x[0], x[1]) + x[2]), 0.25); }},
  };
}

std::vector<OpCase> covariance_cases(Profile p, const std::string& name) {
  constexpr Input scales{one, three, positive, false};
  return {
      {"covariance_" + name,
       {number, scales, {n, three}, unbatched({m, three})},
       [p](In x) { return covariance(p, x[0], x[1], x[2], x[3]); },
       [p](In x) { return unfused_covariance(p, x[0], x[1], x[2], x[3]); }},
      {"covariance_onto_" + name,
       {{one, one, positive}, number, {n, three}, {m, three}, matrix},
       [p](In x) { return covariance(p, x[0], x[1], x[2], x[3], x[4]); },
       [p](In x) { return unfused_covariance(p, x[0], x[1], x[2], x[3]) + x[4]; }},
      {"lower_covariance_sum_" + name,
       {number, scales, {n, three}},
       [p](In x) {
         return lower_covariance(p, x[0], x[1], x[2], lower_covariance(Profile::rbf, x[0], x[0], x[2]));
       },
       [p](In x) {
         return tril(unfused_covariance(p, x[0], x[1], x[2], x[2]) +
                     unfused_covariance(Profile::rbf, x[0], x[0], x[2], x[2]));
       }},
  };
}

std::vector<double> random_values(Shape shape, Values kind, Random& random) {
  std::vector<double> values(shape.size());
  for (Index i = 0; i < shape.size(); ++i) {
    const double u = 2 * random.uniform() - 1;
    // Away from 0, where abs and relu have kinks.
    values[i] = kind == positive ? 1 + u / 2 : u + std::copysign(0.01, u);
    // A dominant diagonal makes the lower triangle both a positive definite matrix and a tame factor.
    const bool on_diagonal = i % shape.rows == i / shape.rows % shape.cols;
    if (kind == positive_definite) values[i] = on_diagonal ? 2 + u / 2 : u / static_cast<double>(shape.rows);
  }
  return values;
}

}  // namespace

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> all = [] {
    std::vector<OpCase> cases;
    for (const auto& group :
         {elementwise_cases(), linear_algebra_cases(), covariance_cases(Profile::rbf, "rbf"),
          covariance_cases(Profile::matern12, "matern12"), covariance_cases(Profile::matern32, "matern32"),
          covariance_cases(Profile::matern52, "matern52"),
          covariance_cases(Profile::squared_distance, "squared_distance")}) {
      cases.insert(cases.end(), group.begin(), group.end());
    }
    return cases;
  }();
  return all;
}

OpRun::OpRun(const OpCase& definition, Shape size, Backend& backend, DType dtype)
    : op(definition.op), parameters(backend, dtype) {
  Random random(7);
  const auto extent = [&](Extent e) {
    return std::array<Index, 4>{1, size.rows, size.cols, 3}.at(static_cast<std::size_t>(e));
  };
  for (const Input& input : definition.inputs) {
    const Shape shape{extent(input.rows), extent(input.cols), input.batched ? size.batch : 1};
    parameters.add(std::to_string(parameters.entries().size()), shape,
                   random_values(shape, input.values, random));
  }
}

std::vector<Var> OpRun::inputs(Tape& tape) const {
  std::vector<Var> vars;
  for (const auto& entry : parameters.entries()) vars.push_back(tape(entry.parameter));
  return vars;
}

Var OpRun::loss(Tape& tape) const {
  const Var y = result(tape);
  return sum(y * standard_normal(tape, y.shape()));
}

}  // namespace tapegp::testing
