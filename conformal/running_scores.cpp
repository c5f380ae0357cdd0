#include <boost/multi_index/identity.hpp>
#include <boost/multi_index/ranked_index.hpp>
#include <boost/multi_index_container.hpp>

#include <vector>

#include <tapegp/conformal/running_scores.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/order.hpp>

namespace tapegp {

namespace indices = boost::multi_index;
struct RunningScores::Tree
    : boost::multi_index_container<
          double, indices::indexed_by<indices::ranked_non_unique<indices::identity<double>>>> {};

RunningScores::RunningScores(std::span<const double> scores) : tree_(std::make_unique<Tree>()) {
  require_finite(scores, "calibration scores");
  std::vector<double> sorted(scores.begin(), scores.end());
  sort_ascending(sorted);
  for (const double score : sorted) tree_->insert(tree_->end(), score);
}

RunningScores::~RunningScores() = default;

void RunningScores::insert(double score) { tree_->insert(score); }
void RunningScores::erase(double score) { tree_->erase(tree_->find(score)); }
Index RunningScores::size() const { return static_cast<Index>(tree_->size()); }
double RunningScores::at_rank(Index rank) const { return *tree_->nth(rank - 1); }

double RunningScores::p_value(double score, double tie_share) const {
  const auto [first, end] = tree_->equal_range_rank(score);
  return (static_cast<double>(tree_->size() - end) + tie_share * static_cast<double>(end - first + 1)) /
         static_cast<double>(tree_->size() + 1);
}

}  // namespace tapegp
