// What a model has seen of a query. Its errors can be of quite another size on one kind of query than on the
// next.
#pragma once

#include <tapegp/data/copies.hpp>
#include <tapegp/data/split.hpp>
#include <tapegp/data/subjects.hpp>

namespace tapegp {

/// The kinds of query, as codes from 0.
namespace familiarity {
constexpr Index new_inputs = 0;  ///< with a known subject and known levels, where there are any
constexpr Index repeat = 1;      ///< the inputs of a training row
constexpr Index new_subject =
    2;  ///< at the first level of `SeenInputs::subjects`; a second has the next code
constexpr Index new_level =
    new_subject + most_subject_levels;  ///< likewise, of each of `SeenInputs::categories`
}  // namespace familiarity

/// Enough of the training inputs to tell a query's kind. That rests on its inputs alone, so covering each
/// kind by itself keeps the guarantee. Each part is empty where it would tell no queries apart.
struct SeenInputs {
  struct Subjects : SubjectColumns {
    std::vector<double> keys;  ///< ascending
  };

  struct Category {
    Index column = 0;
    std::vector<double> levels;  ///< ascending
  };

  /// Of a split that was not random, it keeps only what `recall` needs.
  static SeenInputs learn(const Split& split, const Copies& copies, const Ranks& ranks = {});
  /// With the same kinds, for a model that is trained on other rows.
  [[nodiscard]] SeenInputs relearnt(const Dataset& training, const Copies& copies) const;

  /// Each query's kind, or nothing if there is only one.
  [[nodiscard]] std::vector<Index> kinds_of(MatrixView x) const;
  /// Where the inputs have proved to fix the target, a query that repeats them gets that target as its mean.
  void recall(MatrixView x, std::span<double> mean) const;
  /// Throws InputError unless it suits queries of that many columns.
  void require_columns(Index columns) const;

  std::vector<double> input_keys;    ///< ascending
  std::vector<Category> categories;  ///< first those in which a new level is rarest
  std::vector<Subjects> subjects;    ///< if any were found
  std::vector<double> recalled_keys, recalled_targets;
};

}  // namespace tapegp
