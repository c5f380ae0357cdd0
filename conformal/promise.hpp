#pragma once

#include <optional>

#include <tapegp/conformal/score_pools.hpp>

namespace tapegp {

/// What a calibration's coverage is for, and what it rests on.
struct Promise {
  /// What a calibration's weights stand for: a shift in the inputs, or each row's share of its subject.
  enum class Weights : std::uint8_t { shift, shares };
  static Promise of(Index rows, const Strata& strata, Weights weights);

  std::string scope;  ///< one sentence, on which rows it is for
  Index rows = 0;     ///< that calibrate
  /// As many independent rows would calibrate as precisely: in the smallest group, if there are groups.
  Index units = 0;
  bool has_groups = false;
  bool is_of_subjects = false;              ///< whether the units are named subjects
  std::vector<std::string> found_subjects;  ///< for each level, the inputs that tell them apart
  /// Where kinds of new query are covered by themselves: the rows or subjects behind the one that has fewest.
  std::optional<Index> units_of_rarest_kind;
  bool by_regions = false;
  bool recalls_targets = false;  ///< whether a query that repeats training inputs gets their target
  bool has_flat_heads = false;   ///< whether quantile heads were trained, but found nothing
  Index of_unknown_classes = 0;  ///< the calibration rows whose class training never saw
  std::optional<double> effective_sample_size;  ///< under a shift
};

/// What CV+ guarantees on average, with that many rows or subjects.
double guarantee_of_cross_conformal(Index units, double alpha);

}  // namespace tapegp
