// An exact GP for each query, on its nearest rows. A chunk's queries are one batch.
#include <algorithm>

#include <tapegp/data/neighbour_index.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/inference/local_rows.hpp>
#include <tapegp/models/inference/neighbourhood.hpp>
#include <tapegp/models/inference/neighbours.hpp>

namespace tapegp {
namespace {

class LocalPosterior final : public GaussianProcess {
 public:
  LocalPosterior(Conditioning trained, Index neighbours)
      : GaussianProcess(std::move(trained)), rows_(*regressor, conditioning_) {
    summary.rows = rows_.z.rows();
    summary.neighbours = std::min(neighbours, rows_.z.rows());
    Tape scratch = open_tape(conditioning_threads);
    metric = kernel_metric(regressor->prior(), scratch.constant(rows_.z), summary.neighbours);
    index_ =
        std::make_unique<NeighbourIndex>(weighted_points(scratch.constant(rows_.z), metric), rows_.z.cols());
    numbers_per_query_ += summary.neighbours * (summary.neighbours + 4 * rows_.z.cols());
    summarise();
  }

  [[nodiscard]] bool can_leave_out() const override { return true; }

  [[nodiscard]] Prediction leave_out_last(Index rows, int threads) const override {
    require(rows_.z.rows() > 1, "leave-one-out prediction needs at least 2 rows");
    Prediction out = Prediction::of_size(rows);
    for_each_chunk(rows, threads, 1, [&](Tape& tape, Index first, Index count) {
      const Index row = rows_.z.rows() - rows + first;
      const Var z = tape.constant(rows_.z.row_range(row, count));
      report_with_noise(
          from_neighbours(z, row),
          rows_.known_noise ? noise(z) + tape.constant(rows_.known_noise.row_range(row, count)) : noise(z),
          first, out);
    });
    return out;
  }

 private:
  [[nodiscard]] Moments moments(Var z) const override { return from_neighbours(z, {}); }

  /// If the queries are training rows, from `first_row` on, each is left out of its own neighbours.
  [[nodiscard]] Moments from_neighbours(Var z, std::optional<Index> first_row) const {
    Tape& tape = z.tape();
    const Index count = z.rows();
    if (count == 0) return {tape.constant(0, {0}), tape.constant(0, {0})};
    const Index each = std::min(summary.neighbours, rows_.z.rows() - (first_row ? 1 : 0));
    const std::vector<double> points = weighted_points(z, metric);
    std::vector<Index> all;
    std::vector<Index> found(each + (first_row ? 1 : 0));
    for (Index i = 0; i < count; ++i) {
      index_->find_nearest(&points[i * z.cols()], found);
      if (first_row)
        std::iter_swap(std::find(found.begin(), found.end() - 1, *first_row + i), found.end() - 1);
      all.insert(all.end(), found.begin(), found.begin() + each);
    }
    const RowIndices nearest = row_indices(tape.arena(), all, count);

    const Tensor rows = z.value();
    const Tensor one_in_each_matrix(rows.data(), rows.dtype(), {1, rows.cols(), count},
                                    {1, rows.strides().col, rows.strides().row});
    Tape batch(regressor->parameters(), tape.backend(), Tape::Mode::prediction);
    const Moments f = rows_.moments(batch, nearest, one_in_each_matrix, summary.jitter);
    const auto as_column = [&](Var values) {
      const Tensor t = values.value();
      return tape.constant(tape.map({count}, Formula::copy,
                                    {Tensor(t.data(), t.dtype(), {count}, {t.strides().batch, 0, 0})}));
    };
    return {as_column(f.mean), as_column(f.variance)};
  }

  LocalRows rows_;
  std::unique_ptr<NeighbourIndex> index_;
};

}  // namespace

std::shared_ptr<const GaussianProcess> NeighboursInference::condition(Conditioning trained) const {
  return std::make_shared<LocalPosterior>(std::move(trained), neighbours_);
}

}  // namespace tapegp
