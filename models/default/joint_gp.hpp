#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// An SVGP with a latent function for each class or output.
struct JointGp {
  /// The rows are in a random order, and the options name the likelihood.
  JointGp(const Dataset& rows, const ModelOptions& given);

  Model model;
  Prediction
      out_of_sample;  ///< of the last rows, by fits that did not see them. None if the rows are too few
};

}  // namespace tapegp
