#pragma once

#include <algorithm>
#include <array>

#include <tapegp/data/partition.hpp>

namespace tapegp {

/// The thresholds by which the default model shapes its candidates and chooses among them. Losses are pinball
/// losses, on training rows that a candidate did not see.
struct DefaultPolicy {
  [[nodiscard]] constexpr double pooling_for(double rows, double columns) const {
    return std::min(most_pooling, least_pooling + pooling_rows * columns / rows);
  }

  // The GP.

  Index most_exact_rows = 6000;      ///< above these, a factor takes seconds, and neighbours do as well
  Index most_unblocked_rows = 1000;  ///< above these, training on local blocks is faster and as good
  Index large_block = 512;  ///< up to twice that many rows, so that a block is still a good part of them
  Index block = 256;
  Index block_columns = 1000;  ///< blocks times columns, which holds the time level on wide tables
  Index fewest_blocks = 8;
  Index most_blocks = 32;
  double neighbours_at_first = 224;  ///< they fall as the root of the rows, which holds the time level
  Index fewest_neighbours = 64;
  int evaluations = 60;              ///< of L-BFGS; more seldom narrow an interval
  double least_prior_weight = 0.02;  ///< keeps the lengths of useless inputs from running away
  double prior_rows = 5;             ///< this over the rows adds to it, as few rows overfit
  double least_pooling = 0.1;
  double most_pooling = 3;  ///< a few strong inputs among very many must still be able to stand out
  double pooling_rows =
      30;  ///< this over the rows for each input adds to it, so a wide table has about one length
  Index most_left_out = 25'000;  ///< whose leave-one-out errors judge the GP and teach its network

  /// With fewer rows for each input, its parameters fit noise, which leaving one row out does not show. So
  /// each fold is left out of their training too.
  Index fewest_rows_for_each_input = 40;
  Index most_cross_fitted_rows = 1000;
  Index parameter_folds = 3;
  /// With fewer, a whole distribution is often too much to learn, and one shrunk scale is steadier.
  Index fewest_rows_without_a_local_scale = 300;

  // The tree.

  Index fewest_rows_for_a_tree = 50'000;
  Index most_rows_for_a_gp = most_rows_for_neighbours;
  double least_gain_from_leaves = 0.01;  ///< they hold every row and slow prediction down
  double usual_errors = 0.98;            ///< the share that sets what a gross error is
  double gross_error = 10;               ///< times the largest of those; such errors would hide a gain

  // The quantile networks.

  struct Network {
    Index width;
    Index depth;
    Index steps;
    double learning_rate;
  };
  Network small_network{64, 2, 1000, 0.01};
  Network large_network{128, 3, 4000,
                        0.005};  ///< on the linear model, if the small one passes these three tests
  Index fewest_rows_for_a_large_network = 3000;
  double least_late_gain = 0.005;  ///< else it has learnt all that there is
  double small_network_within =
      1.25;  ///< of the loss on the GP; if it is further off, no larger one will win
  Index fewest_rows_for_a_network =
      60;  ///< with fewer it stays untrained, and gives the errors' own quantiles
  /// With fewer, a network on a GP learns more slowly, and its median and shape most so, or it would overfit
  /// before it has the scale.
  double rows_for_full_pace = 2000;
  Index small_batch = 128;
  Index batch = 256;
  Index fewest_rows_for_a_batch = 4000;
  Index rows_for_each_ramp = 100;
  Index most_ramps = 20;
  Index ramps_in_all = 600;     ///< which holds the time level on wide tables
  Index fewest_ramps = 3;       ///< that this leaves for each input
  double beyond_a_limit = 0.5;  ///< in the base's sds: how far the targets on a limit are spread beyond it

  // Combining them.

  Index fewest_rows_for_a_stack = 20;
  Index most_held = 10'000;
  int weight_steps = 10;
  double least_gain_from_gp = 0.002;     ///< a GP that adds less to a network is not worth its time
  double least_gain_from_stack = 0.005;  ///< over a GP by itself, which can answer more
  double chance_gain_rows = 3;           ///< this over the held rows is what luck can gain on them
  double most_bias = 0.25;               ///< of the mean, in sds; more would be the work of a few rows

  // The SVGP of classes or of several outputs.
  Index most_joint_inducing = 64;
  Index fewest_joint_inducing = 32;
  double joint_inducing_budget = 200;  ///< over the root of the latent functions, which holds the time level
  int joint_steps = 150;
  double joint_learning_rate = 0.03;
  Index joint_folds = 3;                  ///< that judge it
  Index most_rows_for_every_fold = 1500;  ///< with more, one fold judges well enough

  // Classes.
  /// A GP for each class is trained more briefly than one of a number.
  struct ClassGps {
    Index most_classes = 8;  ///< with more, one SVGP takes them all
    Index most_rows = 50'000;
    Index most_exact_rows = 2000;
    int evaluations = 25;
    Index block = 256;
    Index blocks = 8;
    Index neighbours = 48;
  } class_gps;
  Network additive_classifier{0, 0, 600, 0.03};  ///< with no hidden layer
  /// Against the summed log loss. A class tells less than a number does, so networks overfit sooner.
  struct ClassPrices {
    double gates, weights;
  };
  ClassPrices additive_prices{0.3, 2};
  ClassPrices network_prices{2, 0.7};
  double class_dropout = 0.2;
  // Priors on the pool's weights, likewise. Without them a few rows would set the weights, and rows that are
  // all right would make it certain.
  double pull_to_equal_weights = 8;
  double pull_to_a_total_of_1 = 0.5;
  double least_pooled_weight = 0.03;  ///< a member with less is not worth its time
  double rows_of_doubt = 0.25;        ///< this over the rows is the chance that a row is like no other

  // Several outputs.
  Index fewest_values_of_an_output = 2;
  double least_share_to_impute = 0.05;  ///< of the rows; fewer would add too little
  double imputed_error_within =
      0.9;  ///< of the error from the inputs alone; else the other outputs tell nothing
  /// Between the errors of an output's own model and the joint GP's. It is set low, so that a chance
  /// difference in their size moves the weights little.
  double error_correlation = 0.75;
};

inline constexpr DefaultPolicy default_policy;

}  // namespace tapegp
