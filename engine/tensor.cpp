#include <tapegp/engine/require.hpp>
#include <tapegp/engine/tensor.hpp>

namespace tapegp {

Shape broadcast(Shape a, Shape b) {
  const auto stretch = [&](Index x, Index y) {
    require(x == y || x == 1 || y == 1, "shapes {} and {} do not broadcast: extents must be equal or 1", a,
            b);
    return x == 1 ? y : x;
  };
  return {stretch(a.rows, b.rows), stretch(a.cols, b.cols), stretch(a.batch, b.batch)};
}

}  // namespace tapegp
