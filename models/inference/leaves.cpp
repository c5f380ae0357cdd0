// An exact GP in each leaf of a tree. No factor is kept: queries are sorted by leaf, and the leaves that they
// need are factorised in batches. Near a border, the leaves on both sides are blended.
#include <algorithm>

#include <tapegp/data/archive.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/inference/leaves.hpp>
#include <tapegp/models/inference/local_rows.hpp>
#include <tapegp/models/inference/neighbourhood.hpp>
#include <tapegp/models/inference/soft_leaves.hpp>

namespace tapegp {
namespace {

using Visit = SoftLeaves::Visit;

class TreePosterior final : public GaussianProcess {
 public:
  /// With no `cuts` it makes its own.
  TreePosterior(Conditioning trained, Index leaf_size, const std::optional<Partition::Record>& cuts)
      : GaussianProcess(std::move(trained)),
        rows_(*regressor, conditioning_),
        leaf_size_(std::min(leaf_size, rows_.z.rows())),
        leaves_(cut(cuts)) {
    summary.rows = rows_.z.rows();
    summary.leaves = leaves_.partition().leaves();
    summarise();
  }

 private:
  void save_posterior(Archive archive) const override { archive.put("cuts", leaves_.partition().record()); }

  [[nodiscard]] SoftLeaves cut(const std::optional<Partition::Record>& cuts) {
    Tape scratch = open_tape(conditioning_threads);
    const Var z = scratch.constant(rows_.z);
    if (!cuts) metric = kernel_metric(regressor->prior(), z, leaf_size_ / 4);
    const std::vector<double> values = z.read();
    const MatrixView points = column_major(values, z.cols());
    require_finite(values, "features");
    return {cuts ? Partition(*cuts, z.cols()) : Partition::of(points, metric, leaf_size_), points, leaf_size_,
            conditioning_threads};
  }

  // The more queries are taken together, the more of them share each factorisation.
  void for_each_query_chunk(Index rows, int threads, const Work& work) const override {
    for (Index first = 0; first < rows; first += queries_for_a_tree) {
      Tape tape = open_tape(threads);
      work(tape, first, std::min(queries_for_a_tree, rows - first));
    }
  }

  [[nodiscard]] Moments moments(Var z) const override {
    Tape& tape = z.tape();
    const std::vector<double> values = transpose(z).read();
    const MatrixView queries = row_major(values, z.cols());
    const std::vector<Visit> visits = leaves_.visits(queries);
    std::vector<double> means(visits.size()), variances(visits.size());
    std::vector<std::span<const Visit>> tasks;
    for (auto first = visits.begin(); first != visits.end(); first += std::ssize(tasks.back())) {
      const auto most = first + std::min<Index>(8 * leaf_size_, visits.end() - first);
      tasks.emplace_back(
          first, std::find_if(first, most, [&](const Visit& visit) { return visit.leaf != first->leaf; }));
    }
    // Like sizes go together, so that little is padding.
    std::ranges::sort(tasks, {}, [](auto task) { return std::pair(task.size(), task.data()); });
    // A backend's least chunk is of many rows, so each task counts as several.
    constexpr Index parts = 16;
    const Index task_bytes = 8 * leaf_size_ * (leaf_size_ + std::ssize(tasks.back()) + 4 * z.cols());
    tape.backend().for_each_chunk(
        parts * std::ssize(tasks), task_bytes / parts + 1, 0, [&](Backend& lane, Index first, Index count) {
          const auto batch =
              std::span(tasks).first(ceil_div(first + count, parts)).subspan(ceil_div(first, parts));
          if (batch.empty()) return;
          const auto [mean, variance] = solve_batch(lane, batch, queries);
          for (std::size_t i = 0; i < batch.size(); ++i) {
            std::ranges::copy_n(&mean[i * batch.back().size()], std::ssize(batch[i]),
                                &means[batch[i].data() - visits.data()]);
            std::ranges::copy_n(&variance[i * batch.back().size()], std::ssize(batch[i]),
                                &variances[batch[i].data() - visits.data()]);
          }
        });

    // A leaf that knows little of a query counts for little, however near it is.
    const double floor = std::pow(summary.noise_sd / regressor->target_scaler().scale, 2) + 1e-12;
    std::vector<double> sums(3 * queries.rows);
    for (std::size_t i = 0; i < visits.size(); ++i) {
      const double weight = visits[i].weight / (std::max(0.0, variances[i]) + floor);
      double* const sum = &sums[3 * visits[i].query];
      sum[0] += weight;
      sum[1] += weight * means[i];
      sum[2] += weight * variances[i];
    }
    const auto column = [&](Index j) { return tape.constant(row_major(sums, 3).column(j)); };
    const Var total = column(0);
    return {column(1) / total, column(2) / total};
  }

  /// The means and variances of each task's queries, padded to as many as the last has.
  [[nodiscard]] std::pair<std::vector<double>, std::vector<double>> solve_batch(
      Backend& lane, std::span<const std::span<const Visit>> tasks, MatrixView queries) const {
    constexpr double silencing_noise = 1e30;  // for the rows that pad a small leaf
    const Index count = std::ssize(tasks.back());
    Index size = 0;
    for (const auto task : tasks) size = std::max(size, std::ssize(leaves_.rows_of(task[0].leaf)));
    std::vector<Index> lists;
    std::vector<double> noise, points;
    for (const auto task : tasks) {
      const std::span rows = leaves_.rows_of(task[0].leaf);
      lists.insert(lists.end(), rows.begin(), rows.end());
      noise.resize(lists.size());
      lists.resize(round_up(std::ssize(lists), size), rows[0]);
      noise.resize(lists.size(), silencing_noise);
      for (Index j = 0; j < queries.cols; ++j) {
        for (Index i = 0; i < count; ++i)
          points.push_back(queries(task[std::min(i, std::ssize(task) - 1)].query, j));
      }
    }
    Arena arena(lane);
    Tape tape(regressor->parameters(), lane, Tape::Mode::prediction);
    const Index batch = std::ssize(tasks);
    const Moments f = rows_.moments(tape, row_indices(arena, lists, batch),
                                    arena.copy_of(points, {count, queries.cols, batch}, tape.dtype()),
                                    summary.jitter, arena.copy_of(noise, {size, 1, batch}, tape.dtype()));
    return {f.mean.read(), f.variance.read()};
  }

  LocalRows rows_;
  Index leaf_size_;
  SoftLeaves leaves_;
};

}  // namespace

std::shared_ptr<const GaussianProcess> LeavesInference::condition(Conditioning trained) const {
  const auto cuts =
      trained.saved != nullptr ? std::optional(trained.saved->get<Partition::Record>("cuts")) : std::nullopt;
  return std::make_shared<TreePosterior>(std::move(trained), leaf_size_, cuts);
}

}  // namespace tapegp
