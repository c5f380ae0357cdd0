#include <tapegp/data/quantile_curve.hpp>
#include <tapegp/models/corrections/quantile_network.hpp>
#include <tapegp/models/corrections/stored.hpp>

namespace tapegp {
namespace {

constexpr Index gap_count = QuantileCurve::knots - 1;
constexpr Index output_count = QuantileHead::outputs;

std::vector<double> outputs_to_log_gaps(double detail_pace) {
  constexpr double own_share = 0.5;  // so that a shape is learnt more slowly than a scale
  std::vector<double> matrix(output_count * gap_count);
  for (Index gap = 0; gap < gap_count; ++gap) {
    matrix[gap * output_count + 1] = 1;
    matrix[gap * output_count + 2 + gap] = own_share * detail_pace;
  }
  return matrix;
}

/// It adds up the gaps from the median outwards, each in units of its size at the start.
std::vector<double> gaps_to_quantiles(std::span<const double> start) {
  std::vector<double> matrix;
  for (Index knot = 0; knot < QuantileCurve::knots; ++knot) {
    for (Index gap = 0; gap < gap_count; ++gap)
      matrix.push_back((start[gap + 1] - start[gap]) *
                       ((gap < knot ? 1 : 0) - (gap < QuantileCurve::middle ? 1 : 0)));
  }
  return matrix;
}

}  // namespace

QuantileHead::QuantileHead(std::span<const double> start, double detail_pace, const CommitteeOptions& where,
                           DType dtype)
    : detail_pace_(detail_pace), arena_(open_backend(where.device, where.threads)) {
  require(std::ssize(start) == QuantileCurve::knots, "its quantile network is unsound");
  median_ = start[QuantileCurve::middle];
  outputs_to_log_gaps_ = arena_.copy_of(outputs_to_log_gaps(detail_pace), {output_count, gap_count}, dtype);
  gaps_to_quantiles_ = arena_.copy_of(gaps_to_quantiles(start), {gap_count, QuantileCurve::knots}, dtype);
}

Var QuantileHead::operator()(Var values) const {
  constexpr double most_log_gap = 5;
  Tape& tape = values.tape();
  const Var median = median_ + detail_pace_ * block(values, 0, 0, values.rows(), 1);
  const Var log_gaps = minimum(matmul(values, tape.constant(outputs_to_log_gaps_)), most_log_gap);
  return median + matmul(exp(log_gaps), tape.constant(gaps_to_quantiles_));
}

QuantileNetwork::QuantileNetwork(Form form, std::span<const double> weights, const CommitteeOptions& where)
    : form_(std::move(form)),
      networks_({form_.hidden, form_.ramps, output_count}, weights, where),
      head_(form_.start, form_.detail_pace, where, DType::f64) {}

std::vector<double> QuantileNetwork::quantiles(MatrixView x, int threads) const {
  std::vector<double> out = networks_.mean_over_folds(x, threads, QuantileCurve::knots, std::cref(head_));
  for (double& value : out) value *= form_.unit;
  return out;
}

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static void fields(Archive& a, QuantileNetwork::Form& f) {
  a("hidden", f.hidden)("ramps", f.ramps)("unit", f.unit)("start", f.start)("detail_pace", f.detail_pace);
}
// NOLINTEND(misc-use-anonymous-namespace)

void QuantileNetwork::save(Archive archive) const {
  archive.put("form", form_).put("weights", networks_.weights());
}

std::shared_ptr<const QuantileNetwork> QuantileNetwork::load(Archive archive, const CommitteeOptions& where) {
  return std::make_shared<QuantileNetwork>(archive.get<Form>("form"),
                                           archive.get<std::vector<double>>("weights"), where);
}

}  // namespace tapegp
