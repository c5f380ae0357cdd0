// A regressor's training rows, from lists of which come batches of small exact GPs.
#pragma once

#include <tapegp/models/gp/formulas.hpp>
#include <tapegp/models/gp/regressor.hpp>

namespace tapegp {

struct LocalRows {
  /// `lasting` owns the features.
  LocalRows(const Regressor& trained, Tape& lasting) : regressor(trained) {
    const Rows rows = regressor.training_rows(lasting);
    z = rows.z.value();
    y = rows.y.value();
    if (rows.known_noise) known_noise = rows.known_noise.value();
  }

  /// Each matrix of `queries`, given one list of rows. `more_noise` is optional. It restarts the tape.
  [[nodiscard]] Moments moments(Tape& tape, const RowIndices& lists, const Tensor& queries, double jitter,
                                const Tensor& more_noise = {}) const {
    for (;; jitter = raised_jitter(jitter, tape.dtype())) {
      tape.restart();
      const auto take = [&](const Tensor& column) { return gather(tape.constant(column), lists); };
      Var noise = known_noise ? take(known_noise) : Var();
      if (more_noise) noise = noise ? noise + tape.constant(more_noise) : tape.constant(more_noise);
      const Rows rows{take(z), take(y), noise};
      const Posterior given =
          exact_posterior(regressor.prior(), rows, noise_of(regressor.likelihood(), rows) + jitter);
      const Moments f = marginals(regressor.prior(), given, tape.constant(queries));
      if (!tape.failed()) return f;
    }
  }

  const Regressor& regressor;
  Tensor z, y, known_noise;
};

}  // namespace tapegp
