
#include <tapegp/engine/require.hpp>
#include <tapegp/models/gp/formulas.hpp>

namespace tapegp {
namespace {

/// The result for points `a` and `b`: one matrix for each of theirs, or one for all.
Var checked(Var result, const char* method, Var a, Var b, Index cols) {
  const Shape needed{a.rows(), cols, std::max(a.shape().batch, b.shape().batch)};
  const Shape found = result.shape();
  require(found.rows == needed.rows && found.cols == needed.cols &&
              (found.batch == needed.batch || found.batch == 1),
          "the kernel's {}() gave {}, where {} was needed", method, found, needed);
  return result;
}

}  // namespace

Prior::Prior(Parameters& parameters, const KernelRecipe& kernel, Mean mean, const KernelInputs& inputs,
             Scaler target) {
  require<OptionError>(kernel != nullptr, "the kernel is empty; give one, such as rbf()");
  kernel_ = kernel(parameters, inputs);
  require<OptionError>(kernel_ != nullptr, "the kernel's recipe made no kernel");
  if (mean != Mean::zero)
    level_ = parameters.add("mean", {1, inputs.latents}, std::vector(inputs.latents, inputs.mean),
                            {.unit = {target.scale}, .origin = {target.centre}});
  if (mean == Mean::linear) {
    std::vector<double> units;
    for (Index latent = 0; latent < inputs.latents; ++latent) {
      for (const KernelInputs::Column& column : inputs.columns) units.push_back(target.scale / column.unit);
    }
    slopes_ = parameters.add("mean.slopes", {std::ssize(inputs.columns), inputs.latents},
                             std::vector<double>(units.size()), {.unit = units});
  }
}

Var Prior::covariance(Var a, Var b) const { return checked(kernel_->matrix(a, b), "matrix", a, b, b.rows()); }
Var Prior::gram(Var a) const { return checked(kernel_->gram(a), "gram", a, a, a.rows()); }
Var Prior::variance(Var a) const { return checked(kernel_->diagonal(a), "diagonal", a, a, 1); }

Var Prior::mean(Var z) const {
  Tape& tape = z.tape();
  const Var level = level_ ? tape(*level_) : tape.constant(0);
  return slopes_ ? level + matmul(z, tape(*slopes_)) : level;
}

Var inverse_diagonal(const Triangle& factor) {
  Tape& tape = factor.matrix.tape();
  const Tensor inverse = tape.map(factor.matrix.shape(), Formula::copy, {factor.matrix.value()});
  tape.backend().potri(inverse);
  return diagonal(tape.constant(inverse));
}

Var projection(const Prior& prior, const Posterior& posterior, Var z) {
  return solve(prior.covariance(z, posterior.anchors), posterior.factor.t());
}

Moments marginals(const Prior& prior, const Posterior& posterior, Var z, Var projected) {
  const Var a = projected;
  Var variance = prior.variance(z) - sum_of_squares(a, Per::row);
  if (posterior.root.matrix) {
    const Var of_q = sum_of_squares(matmul(a, posterior.root), Per::row);
    variance = variance +
               (posterior.weights.cols() == 1 ? of_q : reshape(of_q, {a.rows(), posterior.weights.cols()}));
  }
  return {matmul(a, posterior.weights) + prior.mean(z), variance};
}

Moments joint(const Prior& prior, const Posterior& posterior, Var z) {
  const Var a = projection(prior, posterior, z);
  Var covariance = prior.covariance(z, z) - outer(a);
  if (posterior.root.matrix) covariance = covariance + outer(matmul(a, posterior.root));
  return {matmul(a, posterior.weights) + prior.mean(z), covariance};
}

Var noise_of(const Likelihood& likelihood, const Rows& rows) {
  const Var learnt = likelihood.gaussian_noise(rows.z);
  return rows.known_noise ? learnt + rows.known_noise : learnt;
}

Posterior exact_posterior(const Prior& prior, const Rows& rows, Var noise) {
  const Triangle factor = cholesky(add_diagonal(prior.gram(rows.z), noise));
  return {.anchors = rows.z, .factor = factor, .weights = solve(factor, rows.y - prior.mean(rows.z))};
}

// The factor gains the rows [a, L₂], where L₂ factorises what the old rows leave unexplained.
Posterior extended(const Prior& prior, const Posterior& posterior, const Rows& rows, Var noise) {
  const Var a = projection(prior, posterior, rows.z);
  const Triangle corner = cholesky(add_diagonal(prior.gram(rows.z) - outer(a), noise));
  const Var weights = solve(corner, rows.y - prior.mean(rows.z) - matmul(a, posterior.weights));
  return {.anchors = stacked(posterior.anchors, rows.z),
          .factor = lower(stacked(posterior.factor.matrix, side_by_side(a, corner.matrix))),
          .weights = stacked(posterior.weights, weights)};
}

}  // namespace tapegp
