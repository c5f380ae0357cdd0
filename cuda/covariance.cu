// Each thread holds a 4 x 4 tile of distances in registers, so a loaded coordinate serves four pairs. A
// tile's rows lie a warp apart: the warp's loads of a and its stores are coalesced, and its loads of b are
// broadcast.
#include <tapegp/cuda/kernels.hpp>
#include <tapegp/cuda/launch.hpp>

#ifdef __CUDACC__
#define TAPEGP_UNROLL _Pragma("unroll")
#else
#define TAPEGP_UNROLL
#endif

namespace tapegp::cuda::kernels {
namespace {

constexpr Index side = 4;
constexpr Index warp = 32;

template <class T>
struct Tiles {
  Tiles(const Covariance& k, Shape matrix)
      : amplitude(k.amplitude),
        a(k.a),
        b(k.b),
        dims(k.a.cols()),
        shape(matrix),
        tiles(covariance_tiles(matrix)),
        profile(k.profile),
        part(k.part) {}

  /// Calls use(place, counts, point) for each entry of a tile. Above a triangle's diagonal, `counts` is
  /// false.
  template <class Use>
  TAPEGP_HOST_DEVICE void visit(Place tile, Use& use) const {
    const Index top = tile.row / warp * warp * side + tile.row % warp;
    const Index left = tile.col * side;
    T sums[side][side] = {};
    const bool needed = part == Part::all || top + (side - 1) * warp >= left;
    for (Index d = 0; needed && d < dims; ++d) {
      T from[side];
      T to[side];
      TAPEGP_UNROLL
      for (Index i = 0; i < side; ++i) {
        from[i] = top + i * warp < shape.rows ? a(top + i * warp, d, tile.batch) : 0;
        to[i] = left + i < shape.cols ? b(left + i, d, tile.batch) : 0;
      }
      TAPEGP_UNROLL
      for (Index k = 0; k < side * side; ++k) {
        const T difference = from[k % side] - to[k / side];
        sums[k / side][k % side] += difference * difference;
      }
    }
    TAPEGP_UNROLL
    for (Index k = 0; k < side * side; ++k) {
      const Place p{top + k % side * warp, left + k / side, tile.batch};
      if (p.row >= shape.rows || p.col >= shape.cols) continue;
      const bool counts = part == Part::all || p.row >= p.col;
      use(p, counts, counts ? evaluate(profile, sums[k / side][k % side]) : ProfilePoint<T>{});
    }
  }

  DeviceElements<const T> amplitude, a, b;
  Index dims;
  Shape shape;
  Shape tiles;
  Profile profile;
  Part part;
};

template <class T>
struct Fill {
  Tiles<T> k;
  DeviceElements<T> out;
  bool accumulate;

  TAPEGP_HOST_DEVICE void operator()(Index thread) const {
    const Place tile = place_of(thread, k.tiles);
    const T amplitude = k.amplitude(0, 0, tile.batch);
    const auto store = [&](Place p, bool /*counts*/, ProfilePoint<T> point) {
      T& entry = out(p.row, p.col, p.batch);
      entry = (accumulate ? entry : 0) + amplitude * point.value;
    };
    k.visit(tile, store);
  }
};

template <class T>
struct Weigh {
  Tiles<T> k;
  DeviceElements<T> weights, amplitude_terms;
  DeviceElements<const T> gradient;

  TAPEGP_HOST_DEVICE void operator()(Index thread) const {
    const Place tile = place_of(thread, k.tiles);
    const T amplitude = k.amplitude(0, 0, tile.batch);
    T total = 0;
    const auto weigh = [&](Place p, bool counts, ProfilePoint<T> point) {
      const T g = counts ? gradient(p.row, p.col, p.batch) : 0;
      weights(p.row, p.col, p.batch) = 2 * amplitude * g * point.slope;
      total += g * point.value;
    };
    k.visit(tile, weigh);
    amplitude_terms(tile.row, tile.col, tile.batch) = total;
  }
};

}  // namespace

Shape covariance_tiles(Shape matrix) {
  return {ceil_div(matrix.rows, side * warp) * warp, ceil_div(matrix.cols, side), matrix.batch};
}

void covariance(cudaStream_t stream, const Output& out, const Covariance& k) {
  with_real(k.a.dtype(), [&]<class T>(T) {
    const Tiles<T> tiles(k, out.tensor.shape());
    launch(stream, tiles.tiles.size(), Fill<T>{tiles, out.tensor, out.accumulate});
  });
}

void covariance_weights(cudaStream_t stream, const Tensor& weights, const Tensor& amplitude_terms,
                        const Covariance& k, const Tensor& gradient) {
  with_real(k.a.dtype(), [&]<class T>(T) {
    launch(stream, amplitude_terms.size(),
           Weigh<T>{{k, gradient.shape()}, weights, amplitude_terms, gradient});
  });
}

}  // namespace tapegp::cuda::kernels
