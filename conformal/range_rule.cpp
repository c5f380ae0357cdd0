#include <tapegp/conformal/range_rule.hpp>

namespace tapegp {

RangeSides sides_of(std::span<const double> y, const TargetRange& range) {
  RangeSides sides;
  const bool is_open =
      range.lowest == -TargetRange::none && range.highest == TargetRange::none && !range.is_whole;
  if (is_open ||
      std::ranges::all_of(y, [&](double value) { return range.side_of(value) == TargetRange::Side::within; }))
    return sides;
  for (const double value : y) sides.push_back(range.side_of(value));
  return sides;
}

void score_sides(std::span<const TargetRange::Side> sides, Tail tail, std::span<double> scores) {
  using enum TargetRange::Side;
  const TargetRange::Side harmless = tail == Tail::below ? above : tail == Tail::above ? below : within;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (sides[i] != within && sides[i] != harmless) scores[i] = score_out_of_range;
  }
}

}  // namespace tapegp
