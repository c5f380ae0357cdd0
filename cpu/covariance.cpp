// Works in tiles that stay in the first-level cache. Distances are sums of squared differences: the shortcut
// |a|² + |b|² − 2ab cancels where points are close, which is where kernels matter.
#include <tapegp/cpu/blas.hpp>
#include <tapegp/cpu/covariance.hpp>
#include <tapegp/cpu/map.hpp>
#include <tapegp/cpu/memory.hpp>
#include <tapegp/cpu/simd.hpp>

namespace tapegp::cpu {
namespace {

constexpr Index tile_rows = 64;
constexpr Index tile_cols = 32;
constexpr Index held_cols = 4;  // columns of a tile whose sums are in registers at once

template <class T>
using Tile = std::array<std::array<T, tile_rows>, tile_cols>;

Index flops(const Covariance& k) { return k.a.rows() * k.b.rows() * (2 * k.a.cols() + 32); }

/// The points of b, one after another, and padded with zeros to whole tiles.
Tensor pack_points(Scratch& scratch, const Tensor& b) {
  const Tensor packed = scratch.allocate({b.cols(), round_up(b.rows(), held_cols)}, b.dtype());
  map({}, packed.col_range(0, b.rows()), Formula::copy, {b.t()});
  map({}, packed.col_range(b.rows(), packed.cols() - b.rows()), Formula::copy, {0.0});
  return packed;
}

/// A tile's worth of the rows of a, and the columns of the matrix that they need.
struct Panel {
  Panel(Scratch& scratch, const Covariance& k, Index index)
      : rows{index * tile_rows, std::min(tile_rows, k.a.rows() - index * tile_rows)},
        cols(k.part == Part::lower ? std::min(rows.end(), k.b.rows()) : k.b.rows()),
        points(scratch.allocate({tile_rows, k.a.cols()}, k.a.dtype())),
        lower(k.part == Part::lower) {
    map({}, points.row_range(0, rows.count), Formula::copy, {k.a.row_range(rows.first, rows.count)});
    map({}, points.row_range(rows.count, tile_rows - rows.count), Formula::copy, {0.0});
  }

  /// How many of the panel's entries in that column lie above the diagonal and do not count.
  [[nodiscard]] Index skipped(Index col) const {
    return lower ? std::clamp(col - rows.first, Index{0}, rows.count) : 0;
  }

  Range rows;
  Index cols;
  Tensor points;
  bool lower;
};

/// Calls work(lane, panel). Each lane gets an equal area, in neighbouring rows: those that the ops before and
/// after give the same thread, so they are in its cache.
template <class Work>
void for_each_panel(Team team, const Covariance& k, const Work& work) {
  const auto panels = static_cast<double>(ceil_div(k.a.rows(), tile_rows));
  const auto cut = [&](Index lane) {
    const double share = static_cast<double>(lane) / static_cast<double>(team.threads);
    return std::lround(panels * (k.part == Part::lower ? std::sqrt(share) : share));
  };
  team.for_each(team.threads, [&](Index lane) {
    for (Index index = cut(lane); index < cut(lane + 1); ++index) {
      Scratch scratch;
      work(lane, Panel(scratch, k, index));
    }
  });
}

template <class Reg, class T>
[[gnu::always_inline]] inline void squared_distances(Tile<T>& tile, const T* a, const T* b, Index cols,
                                                     Index dims) {
  constexpr Index held_rows = sizeof(typename Reg::Vector) == 64 ? 4 : 2;
  for (Index j = 0; j < cols; j += held_cols) {
    for (Index i = 0; i < tile_rows; i += held_rows * Reg::lanes) {
      typename Reg::Vector sums[held_cols][held_rows] = {};
      for (Index d = 0; d < dims; ++d) {
#pragma GCC unroll 4
        for (Index c = 0; c < held_cols; ++c) {
#pragma GCC unroll 4
          for (Index r = 0; r < held_rows; ++r) {
            const auto difference = Reg::at(a + d * tile_rows + i + r * Reg::lanes) - b[(j + c) * dims + d];
            sums[c][r] += difference * difference;
          }
        }
      }
#pragma GCC unroll 4
      for (Index c = 0; c < held_cols; ++c) {
#pragma GCC unroll 4
        for (Index r = 0; r < held_rows; ++r) Reg::at(&tile[j + c][i + r * Reg::lanes]) = sums[c][r];
      }
    }
  }
}

/// Calls use(tile, cols), vectorised, with the squared distances of each tile of the panel.
template <class T, class Use>
void for_each_tile(const Panel& panel, const Tensor& packed_b, const Use& use) {
  vectorised([&](auto bytes) TAPEGP_INLINE {
    alignas(64) Tile<T> tile;
    for (Index first = 0; first < panel.cols; first += tile_cols) {
      const Range cols{first, std::min(tile_cols, panel.cols - first)};
      squared_distances<Register<T, bytes()>>(tile, panel.points.elements<T>().data,
                                              &packed_b.elements<T>()(0, first), cols.count, packed_b.rows());
      use(tile, cols);
    }
  });
}

template <class T, Profile profile>
void fill_panel(const Output& out, const Panel& panel, const Tensor& packed_b, T amplitude) {
  const Elements<T> matrix = out.tensor.elements<T>();
  for_each_tile<T>(panel, packed_b, [&](Tile<T>& tile, Range cols) TAPEGP_INLINE {
    for (Index j = 0; j < cols.count; ++j) {
      auto& values = tile[j];
#pragma omp simd
      for (Index i = 0; i < tile_rows; ++i) values[i] = amplitude * evaluate(profile, values[i]).value;
      std::fill_n(values.data(), panel.skipped(cols.first + j), T{0});
      T* const column = &matrix(panel.rows.first, cols.first + j);
      const bool accumulate = out.accumulate;
#pragma omp simd
      for (Index i = 0; i < panel.rows.count; ++i) column[i] = accumulate ? column[i] + values[i] : values[i];
    }
  });
}

/// One thread's share of the sums over rows. With W = gradient ∘ slope, the gradient with respect to the
/// point bⱼ is 2 · amplitude · (bⱼ Σᵢ Wᵢⱼ − Σᵢ Wᵢⱼ aᵢ), and likewise for aᵢ. A rough profile leaves the
/// weights at 0, and sums W (aᵢ − bⱼ) as the points.
struct ColumnSums {
  Tensor weights;    ///< Σᵢ Wᵢⱼ
  Tensor points;     ///< Σᵢ Wᵢⱼ aᵢ, one after another
  Tensor amplitude;  ///< Σᵢⱼ gradient ∘ profile
};

/// Turns the sums Σ W other, in `out`, into the gradient with respect to `own`.
void finish(const Tensor& out, const Tensor& own, const Tensor& weights, double amplitude) {
  map({}, out, Formula::scaled_difference, {2 * amplitude, own, weights, out});
}

/// Adds Σ W (other − own) to the sums of both sides' points, from the differences themselves.
template <class T>
[[gnu::always_inline]] inline void add_differences(const Tile<T>& w, Range cols, Elements<T> a, Elements<T> b,
                                                   Index dims, Elements<T> row_points,
                                                   Elements<T> column_points) {
  for (Index d = 0; d < dims; ++d) {
    const T* const from = &a(0, d);
    T* const row_sums = &row_points(0, d);
    for (Index j = 0; j < cols.count; ++j) {
      const T to = b(d, cols.first + j);
      T column_sum = 0;
#pragma omp simd reduction(+ : column_sum)
      for (Index i = 0; i < tile_rows; ++i) {
        const T term = w[j][i] * (from[i] - to);
        row_sums[i] -= term;
        column_sum += term;
      }
      column_points(d, cols.first + j) += column_sum;
    }
  }
}

template <class T, Profile profile>
void contract_panel(const Tensor& out, const ColumnSums& sums, const Panel& panel, const Tensor& packed_b,
                    const Tensor& gradient, T amplitude) {
  Scratch scratch;
  const Tensor packed_a = pack_points(scratch, panel.points);
  const Tensor row_points = scratch.zeros(panel.points.shape(), out.dtype());
  alignas(64) std::array<T, tile_rows> row_weights{};
  alignas(64) std::array<T, tile_rows> row_amplitudes{};
  for_each_tile<T>(panel, packed_b, [&](Tile<T>& tile, Range cols) TAPEGP_INLINE {
    for (Index j = 0; j < cols.count; ++j) {
      const T* g = &gradient.elements<T>()(panel.rows.first, cols.first + j);
      const Index skipped = panel.skipped(cols.first + j);
      alignas(64) std::array<T, tile_rows> masked;
      if (skipped > 0 || panel.rows.count < tile_rows) {
        masked.fill(0);
        std::copy(g + skipped, g + panel.rows.count, masked.data() + skipped);
        g = masked.data();
      }
      T* const weights = tile[j].data();
#pragma GCC ivdep
      for (Index i = 0; i < tile_rows; ++i) {
        const ProfilePoint<T> point = evaluate(profile, weights[i]);
        row_amplitudes[i] += g[i] * point.value;
        weights[i] = g[i] * point.slope;
      }
    }
    if constexpr (is_rough(profile)) {
      add_differences(tile, cols, panel.points.elements<T>(), packed_b.elements<T>(), packed_b.rows(),
                      row_points.elements<T>(), sums.points.elements<T>());
    } else {
      for (Index j = 0; j < cols.count; ++j) {
        T column_weight = 0;
#pragma omp simd reduction(+ : column_weight)
        for (Index i = 0; i < tile_rows; ++i) {
          row_weights[i] += tile[j][i];
          column_weight += tile[j][i];
        }
        sums.weights.elements<T>()(cols.first + j) += column_weight;
      }
      const Tensor w(tile.data(), out.dtype(), {tile_rows, cols.count});
      blas::gemm({row_points, true}, w, packed_b.col_range(cols.first, cols.count).t(), 1);
      blas::gemm({sums.points.col_range(cols.first, cols.count), true}, packed_a, w, 1);
    }
  });
  finish(row_points, panel.points, {row_weights.data(), out.dtype(), {tile_rows}}, amplitude);
  map({}, out.row_range(panel.rows.first, panel.rows.count), Formula::copy,
      {row_points.row_range(0, panel.rows.count)});
  map({}, {sums.amplitude, true}, Formula::copy, {Tensor(row_amplitudes.data(), out.dtype(), {tile_rows})});
}

}  // namespace

void covariance(Team team, const Output& out, const Covariance& k) {
  // A single query: vectorise over the other side's points.
  if (k.part == Part::all && k.a.rows() < k.b.rows() && out.tensor.t().column_major()) {
    return covariance(team, {out.tensor.t(), out.accumulate}, {k.profile, k.amplitude, k.b, k.a});
  }
  Scratch shared;
  const Tensor packed_b = pack_points(shared, k.b);
  for_each_panel(team.for_flops(flops(k)), k, [&](Index /*lane*/, const Panel& panel) {
    with_real(k.a.dtype(), [&]<class T>(T) {
      with_constant(k.profile, [&](auto profile) {
        fill_panel<T, profile()>(out, panel, packed_b, k.amplitude.elements<T>()(0));
      });
    });
    if (out.accumulate) return;
    map({}, out.tensor.block(panel.rows.first, panel.cols, panel.rows.count, k.b.rows() - panel.cols),
        Formula::copy, {0.0});
  });
}

void covariance_adjoint(Team team, const CovarianceGradient& out, const Covariance& k,
                        const Tensor& gradient) {
  const DType dtype = k.a.dtype();
  const Index lanes = std::min(ceil_div(k.a.rows(), tile_rows), team.for_flops(3 * flops(k)).threads);
  const double amplitude =
      with_real(dtype, [&]<class T>(T) -> double { return k.amplitude.elements<T>()(0); });
  Scratch shared;
  const Tensor packed_b = pack_points(shared, k.b);
  const ColumnSums sums{shared.zeros({k.b.rows(), 1, lanes}, dtype),
                        shared.zeros({k.b.cols(), k.b.rows(), lanes}, dtype),
                        shared.zeros({1, 1, lanes}, dtype)};
  for_each_panel({lanes}, k, [&](Index lane, const Panel& panel) {
    const ColumnSums own{sums.weights.matrix(lane), sums.points.matrix(lane), sums.amplitude.matrix(lane)};
    with_real(dtype, [&]<class T>(T) {
      with_constant(k.profile, [&](auto profile) {
        contract_panel<T, profile()>(out.a, own, panel, packed_b, gradient, static_cast<T>(amplitude));
      });
    });
  });
  const Tensor weights = shared.allocate({k.b.rows()}, dtype);
  map({}, weights, Formula::copy, {sums.weights});
  map({}, out.amplitude, Formula::copy, {sums.amplitude});
  map({}, out.b, Formula::copy, {sums.points.t()});
  finish(out.b, k.b, weights, amplitude);
}

}  // namespace tapegp::cpu
