#pragma once

#include <array>

#include <tapegp/data/partition.hpp>

namespace tapegp {

/// The thresholds by which the default model shapes its candidates and chooses among them. Errors are mean
/// absolute ones, on held-out training rows, over the GP's.
struct DefaultPolicy {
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
  int evaluations = 75;              ///< of L-BFGS; more seldom narrow an interval
  double least_prior_weight = 0.02;  ///< keeps the lengths of useless inputs from running away
  double prior_rows = 5;             ///< this over the rows adds to it, as few rows overfit
  Index most_left_out = 25'000;      ///< whose leave-one-out errors judge the GP and teach its scale

  // The networks.

  struct Network {
    Index width;
    Index steps;
  };
  std::array<Network, 3> networks{
      {{48, 1200}, {80, 3000}, {128, 8000}}};  ///< each is tried only if the last gained
  Index network_batch = 256;
  Index rows_for_each_held = 8;
  Index fewest_held = 200;  ///< fewer could not tell two candidates apart
  Index most_held = 2000;
  double first_network_within = 1.25;  ///< of the GP's error; if it is further off, no larger one will win
  double larger_network_gain = 0.03;

  // Combining them.

  int weight_steps = 10;
  double blend_gain_over_exact = 0.05;  ///< an exact GP alone gains as much by full conformal
  double blend_gain_over_local = 0.02;
  double least_gain_from_gp = 0.02;  ///< a GP that adds less to a network is not worth its time

  // The tree.

  Index fewest_rows_for_a_tree = 50'000;
  Index most_rows_for_a_gp = most_rows_for_neighbours;
  double least_gain_from_leaves = 0.01;  ///< they hold every row and slow prediction down
  double usual_errors = 0.98;            ///< the share that sets what a gross error is
  double gross_error = 10;               ///< times the largest of those; such errors would hide a gain

  // The constant.

  double undoubted_evidence = 20;  ///< in nats over pure noise, beside 1 for each input
  Index folds = 5;
  double least_gain_over_constant = 0.03;
  double constant_sd = 0.001;  ///< of the targets' sd: the kernel's, so that the mean does the work
  int constant_evaluations = 10;
};

inline constexpr DefaultPolicy default_policy;

}  // namespace tapegp
