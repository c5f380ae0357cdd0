#include <cmath>

#include <tapegp/conformal/split.hpp>
#include <tapegp/engine/random.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

Split deal(const Dataset& rows, Index calibration, Index test, std::uint64_t seed) {
  const std::vector<Index> shuffled = Random(seed, Random::Purpose::split).permutation(rows.rows());
  const std::span order(shuffled);
  return {rows.take(order.subspan(test + calibration)), rows.take(order.subspan(test, calibration)),
          rows.take(order.first(test))};
}

}  // namespace

Split split_rows(const Dataset& rows, std::uint64_t seed) {
  require(rows.rows() >= 3, "too few rows: {} cannot be split in three", rows.rows());
  return deal(rows, ceil_div(rows.rows(), 5), ceil_div(rows.rows(), 5), seed);
}

Split hold_out(const Dataset& rows, double share, std::uint64_t seed) {
  require<OptionError>(share > 0 && share < 1, "the calibration share is {}; it must lie between 0 and 1",
                       share);
  const auto held = static_cast<Index>(std::ceil(share * static_cast<double>(rows.rows())));
  require(rows.rows() - held >= 2, "{} rows are too few: {} would calibrate, and training needs at least 2",
          rows.rows(), held);
  return deal(rows, held, 0, seed);
}

}  // namespace tapegp
