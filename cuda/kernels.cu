#include <tapegp/cuda/kernels.hpp>
#include <tapegp/cuda/launch.hpp>
#include <tapegp/engine/philox.hpp>

namespace tapegp::cuda::kernels {
namespace {

template <class T>
struct Map {
  struct Input {
    DeviceElements<const T> tensor;
    T constant;

    TAPEGP_HOST_DEVICE T operator()(Place p) const {
      return tensor.elements.data == nullptr ? constant : tensor(p.row, p.col, p.batch);
    }
  };

  DeviceElements<T> out;
  Shape shape;   // of the output
  Shape summed;  // the domain's extents along the axes that are summed, and 1 along the others
  Index shares;
  Formula formula;
  Part part;
  bool accumulate;
  Input a, b, c, d;

  [[nodiscard]] TAPEGP_HOST_DEVICE T term(Place p) const {
    return part == Part::lower && p.row < p.col ? 0 : evaluate(formula, a(p), b(p), c(p), d(p));
  }

  TAPEGP_HOST_DEVICE void operator()(Index thread) const {
    const Place own = place_of(thread, shape);
    T result = 0;
    if (summed.size() == 1) {
      result = term(own);
    } else {
      // Along the summed axes `own` is 0, but for one, where it is this thread's share.
      const Place kept{summed.rows == 1 ? own.row : 0, summed.cols == 1 ? own.col : 0,
                       summed.batch == 1 ? own.batch : 0};
      const Index share = own.row - kept.row + own.col - kept.col + own.batch - kept.batch;
      for (Index i = share; i < summed.size(); i += shares) {
        const Place p = place_of(i, summed);
        result += term({kept.row + p.row, kept.col + p.col, kept.batch + p.batch});
      }
    }
    T& entry = out(own.row, own.col, own.batch);
    entry = accumulate ? entry + result : result;
  }
};

template <class T>
struct Gather {
  DeviceElements<T> out;
  DeviceElements<const T> source;
  DeviceElements<const Index> rows;
  Shape shape;

  TAPEGP_HOST_DEVICE void operator()(Index thread) const {
    const Place p = place_of(thread, shape);
    out(p.row, p.col, p.batch) = source(rows(p.row, 0, p.batch), p.col, p.batch);
  }
};

/// A thread owns a column of the output, because atomic sums would not repeat.
template <class T>
struct ScatterAdd {
  DeviceElements<T> out;
  DeviceElements<const T> source;
  DeviceElements<const Index> rows;
  Shape picked;
  Index out_batch;

  TAPEGP_HOST_DEVICE void operator()(Index thread) const {
    const Index col = thread % picked.cols;
    for (Index b = thread / picked.cols; b < picked.batch; b += out_batch) {
      for (Index i = 0; i < picked.rows; ++i) out(rows(i, 0, b), col, b) += source(i, col, b);
    }
  }
};

struct ShuffledRows {
  DeviceElements<Index> out;
  DeviceElements<const Index> position;
  Index rows;
  std::uint64_t seed;

  TAPEGP_HOST_DEVICE void operator()(Index i) const {
    out(i) = Shuffle(rows, seed, position(0) / rows)(position(0) % rows + i);
  }
};

struct Increment {
  DeviceElements<Index> counter;
  Index amount;

  TAPEGP_HOST_DEVICE void operator()(Index /*thread*/) const { counter(0) += amount; }
};

template <class T>
struct Draw {
  DeviceElements<T> out;
  DeviceElements<const Index> step;
  Shape groups;
  Index cols;
  Sampler<T> sampler;
  Distribution::Kind kind;

  TAPEGP_HOST_DEVICE void operator()(Index thread) const {
    constexpr Index width = Sampler<T>::width;
    const Place p = place_of(thread, groups);
    const auto values =
        sampler(kind, step(0), static_cast<std::uint32_t>(p.batch * groups.rows + p.row), p.col);
    for (Index c = 0; c < width; ++c) {
      if (p.col * width + c < cols) out(p.row, p.col * width + c, p.batch) = values[c];
    }
  }
};

template <class T>
struct Adam {
  DeviceElements<T> values, mean, variance;
  DeviceElements<const T> gradients, paces, learning_rate, steps_done;

  TAPEGP_HOST_DEVICE void operator()(Index i) const {
    const AdamRule<T> rule(learning_rate(0), steps_done(0));
    rule(values(i), mean(i), variance(i), gradients(i), paces(i));
  }
};

struct Addresses {
  DeviceElements<std::byte*> table;
  std::byte* first;
  Index stride_bytes;

  TAPEGP_HOST_DEVICE void operator()(Index i) const { table(i) = first + i * stride_bytes; }
};

template <class T>
struct FlagFailure {
  DeviceElements<T> failed;
  DeviceElements<const T> pivots;
  DeviceElements<const int> infos;
  Shape shape;

  TAPEGP_HOST_DEVICE void operator()(Index thread) const {
    const Place p = place_of(thread, shape);
    // Threads that write here at once all write the same.
    if (infos(p.batch) != 0 || !sound_pivot(pivots(p.row, 0, p.batch))) failed(0) = 1;
  }
};

}  // namespace

void map(cudaStream_t stream, const Output& out, Formula formula, const Operands& operands, Part part,
         Shape domain, Shares shares) {
  Shape whole = out.tensor.shape();
  whole.*shares.axis /= shares.count;
  const Shape summed{whole.rows == 1 ? domain.rows : 1, whole.cols == 1 ? domain.cols : 1,
                     whole.batch == 1 ? domain.batch : 1};
  with_real(out.tensor.dtype(), [&]<class T>(T) {
    const auto input = [&](std::size_t i) {
      return typename Map<T>::Input{operands[i].tensor, static_cast<T>(operands[i].constant)};
    };
    launch(stream, out.tensor.size(),
           Map<T>{out.tensor, out.tensor.shape(), summed, shares.count, formula, part, out.accumulate,
                  input(0), input(1), input(2), input(3)});
  });
}

void gather(cudaStream_t stream, const Tensor& out, const Tensor& source, const Tensor& rows) {
  with_real(out.dtype(),
            [&]<class T>(T) { launch(stream, out.size(), Gather<T>{out, source, rows, out.shape()}); });
}

void scatter_add(cudaStream_t stream, const Tensor& out, const Tensor& source, const Tensor& rows) {
  with_real(out.dtype(), [&]<class T>(T) {
    launch(stream, out.cols() * out.batch(), ScatterAdd<T>{out, source, rows, source.shape(), out.batch()});
  });
}

void shuffled_rows(cudaStream_t stream, const Tensor& out, Index rows, std::uint64_t seed,
                   const Tensor& position) {
  launch(stream, out.rows(), ShuffledRows{out, position, rows, seed});
}

void increment(cudaStream_t stream, const Tensor& counter, Index amount) {
  launch(stream, 1, Increment{counter, amount});
}

void random(cudaStream_t stream, const Tensor& out, Distribution distribution, const RandomKey& key) {
  with_real(out.dtype(), [&]<class T>(T) {
    const Shape groups{out.rows(), ceil_div(out.cols(), Sampler<T>::width), out.batch()};
    const Sampler<T> sampler{key.seed, key.stream, static_cast<T>(distribution.rate)};
    launch(stream, groups.size(), Draw<T>{out, key.step, groups, out.cols(), sampler, distribution.kind});
  });
}

void adam(cudaStream_t stream, const AdamState& s) {
  with_real(s.values.dtype(), [&]<class T>(T) {
    launch(stream, s.values.size(),
           Adam<T>{s.values, s.mean, s.variance, s.gradients, s.paces, s.learning_rate, s.steps_done});
  });
}

void addresses(cudaStream_t stream, const Tensor& table, const Tensor& matrices) {
  const Index stride = matrices.batch() == 1 ? 0 : matrices.strides().batch * size_of(matrices.dtype());
  launch(stream, table.rows(), Addresses{table, static_cast<std::byte*>(matrices.data()), stride});
}

void flag_failure(cudaStream_t stream, const Tensor& failed, const Tensor& factors, const int* infos) {
  const Tensor pivots = factors.diagonal();
  DeviceElements<const int> statuses;
  statuses.elements = {infos, {1}};
  with_real(factors.dtype(), [&]<class T>(T) {
    launch(stream, pivots.size(), FlagFailure<T>{failed, pivots, statuses, pivots.shape()});
  });
}

}  // namespace tapegp::cuda::kernels
