#include <tapegp/cpu/loops.hpp>
#include <tapegp/cpu/simd.hpp>
#include <tapegp/engine/philox.hpp>

namespace tapegp::cpu {
namespace {

/// Calls pair(i, j, b, row) for each entry of `picked`, whose row i stands for the table's `row`.
template <class Pair>
void for_each_picked(Team team, Shape picked, const Tensor& rows, const Pair& pair) {
  const Elements<Index> row = rows.elements<Index>();
  team.for_flops(32 * picked.size()).for_each_range(picked.cols, 1, [&](Range cols) {
    for (Index b = 0; b < picked.batch; ++b) {
      for (Index j = cols.first; j < cols.end(); ++j) {
        for (Index i = 0; i < picked.rows; ++i) pair(i, j, b, row(i, 0, b));
      }
    }
  });
}

template <class T, Distribution::Kind kind>
void draw(const Tensor& out, const Sampler<T>& shared_sampler, Index step, Range rows) {
  constexpr Index run_length = 256;
  constexpr Index width = Sampler<T>::width;
  vectorised([&](auto) TAPEGP_INLINE {
    const Sampler<T> sampler = shared_sampler;
    alignas(64) T runs[width][run_length];
    for (Index b = 0; b < out.batch(); ++b) {
      for (Index j = 0; j < out.cols(); j += width) {
        for (Index first = rows.first; first < rows.end(); first += run_length) {
          const auto count = static_cast<std::uint32_t>(std::min(run_length, rows.end() - first));
          const auto first_row = static_cast<std::uint32_t>(b * out.rows() + first);
          for (std::uint32_t i = 0; i < count; ++i) {
            const auto values = sampler(kind, step, first_row + i, j / width);
            for (Index c = 0; c < width; ++c) runs[c][i] = values[c];
          }
          for (Index c = 0; c < std::min(width, out.cols() - j); ++c) {
            std::copy_n(runs[c], count, &out.elements<T>()(first, j + c, b));
          }
        }
      }
    }
  });
}

}  // namespace

void gather(Team team, const Tensor& out, const Tensor& source, const Tensor& rows) {
  with_real(out.dtype(), [&]<class T>(T) {
    const Elements<T> to = out.elements<T>();
    const Elements<T> from = source.elements<T>();
    for_each_picked(team, out.shape(), rows,
                    [&](Index i, Index j, Index b, Index row) { to(i, j, b) = from(row, j, b); });
  });
}

void scatter_add(Team team, const Tensor& out, const Tensor& source, const Tensor& rows) {
  with_real(out.dtype(), [&]<class T>(T) {
    const Elements<T> to = out.elements<T>();
    const Elements<T> from = source.elements<T>();
    for_each_picked(team, source.shape(), rows,
                    [&](Index i, Index j, Index b, Index row) { to(row, j, b) += from(i, j, b); });
  });
}

void shuffled_rows(const Tensor& out, Index rows, std::uint64_t seed, Index position) {
  const Shuffle shuffle(rows, seed, position / rows);
  const Elements<Index> picked = out.elements<Index>();
  for (Index i = 0; i < out.rows(); ++i) picked(i) = shuffle(position % rows + i);
}

void random(Team team, const Tensor& out, Distribution distribution, const RandomKey& key) {
  const Index step = key.step.elements<Index>()(0);
  with_real(out.dtype(), [&]<class T>(T) {
    const Sampler<T> sampler{key.seed, key.stream, static_cast<T>(distribution.rate)};
    with_constant(distribution.kind, [&](auto kind) {
      team.for_flops(64 * out.size()).for_each_range(out.rows(), 16, [&](Range rows) {
        draw<T, kind()>(out, sampler, step, rows);
      });
    });
  });
}

void adam(Team team, const AdamState& state) {
  with_real(state.values.dtype(), [&]<class T>(T) {
    const AdamRule<T> shared_rule(state.learning_rate.elements<T>()(0), state.steps_done.elements<T>()(0));
    team.for_flops(64 * state.values.size()).for_each_range(state.values.size(), 64, [&](Range range) {
      vectorised([&](auto) TAPEGP_INLINE {
        const AdamRule<T> rule = shared_rule;
        T* const values = state.values.elements<T>().data;
        T* const mean = state.mean.elements<T>().data;
        T* const variance = state.variance.elements<T>().data;
        const T* const gradients = state.gradients.elements<T>().data;
        const T* const paces = state.paces.elements<T>().data;
        const Index end = range.end();
#pragma omp simd
        for (Index i = range.first; i < end; ++i)
          rule(values[i], mean[i], variance[i], gradients[i], paces[i]);
      });
    });
  });
}

}  // namespace tapegp::cpu
