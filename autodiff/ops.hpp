// The differentiable operations. All are batched, and a batch of 1 broadcasts.
#pragma once

#include <span>

#include <tapegp/autodiff/tape.hpp>

namespace tapegp {

// Element-wise. An extent of 1 broadcasts along any axis.

/// One side of an arithmetic operator: a Var, or a plain number.
struct Term {
  Term(const Var& value);
  Term(double value) : constant(value) {}

  Var var;
  double constant = 0;
};

Var operator+(const Term& a, const Term& b);
Var operator-(const Term& a, const Term& b);
Var operator*(const Term& a, const Term& b);
Var operator/(const Term& a, const Term& b);
Var operator-(Var x);
Var square(Var x);
Var sqrt(Var x);
Var exp(Var x);
Var log(Var x);
Var log1p(Var x);
Var sin(Var x);
Var cos(Var x);
Var tanh(Var x);
Var sigmoid(Var x);
Var softplus(Var x);
Var silu(Var x);  ///< x · sigmoid(x)
Var asinh(Var x);
Var abs(Var x);
Var relu(Var x);
Var lgamma(Var x);  ///< log |Γ(x)|
Var erf(Var x);
Var log_normal_cdf(Var x);  ///< log Φ(x), which stays finite far into the tail
Var pow(const Term& base, const Term& exponent);
/// At a tie, each side gets half of the gradient.
Var maximum(const Term& a, const Term& b);
Var minimum(const Term& a, const Term& b);
inline Var clamp(Var x, const Term& lowest, const Term& highest) {
  return minimum(maximum(x, lowest), highest);
}
/// a where the condition is above 0, and b elsewhere. The condition gets no gradient.
Var where(Var condition, const Term& a, const Term& b);

// Reductions.

/// What a reduction leaves: one number, or one per matrix of the batch, per row, or per column. `entry`
/// leaves one matrix, by reducing over the batch.
enum class Per : std::uint8_t { all, matrix, row, column, entry };

Var sum(Var x, Per per = Per::all);
Var mean(Var x, Per per = Per::all);
Var sum_of_squares(Var x, Per per = Per::all);
/// log Σ exp(x), without overflow.
Var logsumexp(Var x, Per per = Per::all);
/// exp(x), scaled so that those sums are 1.
inline Var softmax(Var x, Per per = Per::row) { return exp(x - logsumexp(x, per)); }
/// Running sums down each column.
Var cumsum(Var x);

// Rearranging.

Var transpose(Var x);
/// The same entries, column by column and then matrix by matrix, in another shape.
Var reshape(Var x, Shape shape);
/// The diagonal of a square matrix, as a column.
Var diagonal(Var x);
Var block(Var x, Index row, Index col, Index rows, Index cols);
/// b under a. The narrower is padded with zeros on its right.
Var stacked(Var a, Var b);
/// b to the right of a. The shorter is padded with zeros below.
Var side_by_side(Var a, Var b);
/// x with zeros above the diagonal.
Var tril(Var x);
/// k + diag(d), for a single number or a column d.
Var add_diagonal(const Consumable& k, const Term& d);

/// Row numbers on the device, all below `bound`.
struct RowIndices {
  Tensor indices;
  Index bound = 0;
};
/// Copies row numbers to the device, as `batch` lists of equal length.
RowIndices row_indices(Arena& arena, std::span<const Index> rows, Index batch = 1);
Var gather(Var x, const RowIndices& rows);

// Random. Each call of each step draws afresh.

Var standard_normal(Tape& tape, Shape shape);
/// Zeroes entries with probability `rate` and scales up the rest. Does nothing in prediction mode.
Var dropout(Var x, double rate);

// Linear algebra. Of a symmetric matrix, only the lower triangle is read, and only it gets a gradient.

/// The lower triangle of a square matrix, or the transpose of that.
struct Triangle {
  Var matrix;
  bool transposed = false;

  [[nodiscard]] Triangle t() const { return {matrix, !transposed}; }
};
inline Triangle lower(Var matrix) { return {matrix}; }

Var matmul(Var a, Var b);
Var matmul(Var b, const Triangle& t);
Var matmul(const Triangle& t, Var b);
/// b t⁻¹
Var solve(const Consumable& b, const Triangle& t);
/// t⁻¹ b
Var solve(const Triangle& t, Var b);
/// The L of k = L Lᵀ. A failure sets the tape's flag, and does not throw until a value is read.
Triangle cholesky(const Consumable& k);
/// log det(L Lᵀ), for each matrix.
Var log_determinant(const Triangle& factor);

// Fused: each equals a composition of the ops above, in less time and memory.

/// log N(r | 0, k + diag(noise)), for each matrix.
Var gaussian_log_density(const Consumable& k, const Term& noise, Var r);
/// amplitude · profile(|aᵢ − bⱼ|²), with the rows of a and b divided by `scales`: one number, or a row.
/// Added to `onto`, if that is given.
Var covariance(Profile profile, Var amplitude, Var scales, Var a, Var b, const Consumable& onto = Var());
/// The lower triangle of covariance(a, a), with zeros above.
Var lower_covariance(Profile profile, Var amplitude, Var scales, Var a, const Consumable& onto = Var());
/// dropout(relu(x weights + bias), rate)
Var linear_relu_dropout(Var x, Var weights, Var bias, double rate);

}  // namespace tapegp
