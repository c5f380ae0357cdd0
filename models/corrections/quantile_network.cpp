#include <numeric>

#include <tapegp/data/quantile_curve.hpp>
#include <tapegp/models/corrections/quantile_network.hpp>
#include <tapegp/models/corrections/stored.hpp>

namespace tapegp {
namespace {

constexpr Index gap_count = QuantileCurve::knots - 1;
/// The median, the log of a scale for all the gaps between quantiles, and the log of each gap's own.
constexpr Index output_count = 2 + gap_count;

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

QuantileNetwork::QuantileNetwork(Form form, std::span<const double> weights, const CommitteeOptions& where)
    : QuantileNetwork(std::move(form), where, DType::f64, std::ssize(weights)) {
  write(parameters_.backend(), parameters_.values(), weights);
}

QuantileNetwork::QuantileNetwork(Form form, const CommitteeOptions& where, DType dtype, Index room)
    : form_(std::move(form)),
      device_(where.device),
      parameters_(open_backend(where.device, where.threads), dtype, room),
      arena_(parameters_.backend()) {
  constexpr std::size_t most_layers = 100;
  constexpr double ramps_ajar = 0.5, gates_pace = 4;
  const std::vector<Index>& widths = form_.hidden.widths;
  require<OptionError>(
      widths.size() <= most_layers && std::ranges::all_of(widths, [](Index width) { return width > 0; }),
      "a network can have at most {} layers, each at least 1 wide", most_layers);
  require(!form_.ramps.empty() && std::ssize(form_.start) == QuantileCurve::knots,
          "its quantile network is unsound");

  Index inputs = count_features(form_.ramps);
  std::vector<double> open(inputs * folds, ramps_ajar);
  for (Index fold = 0; fold < folds; ++fold) std::fill_n(&open[fold * inputs], form_.ramps.size(), 1);
  gates_ = parameters_.add("gates", {inputs, 1, folds}, open, {.pace = gates_pace});
  Random random(where.seed, Random::Purpose::initialisation);
  for (std::size_t layer = 0; layer <= widths.size(); ++layer) {
    const bool is_last = layer == widths.size();
    const Index width = is_last ? output_count : widths[layer];
    parameters_.require_room({inputs, width});
    const auto add = [&](const char* role, Index rows) {
      std::vector<double> values(rows * width * folds);
      for (double& value : values) value = is_last ? 0 : (2 * random.uniform() - 1) / std::sqrt(inputs);
      return parameters_.add(fmt::format("{}.{}", layer, role), {rows, width, folds}, values);
    };
    layers_.push_back({add("weights", inputs), add("bias", 1)});
    inputs = width;
  }
  outputs_to_log_gaps_ =
      arena_.copy_of(outputs_to_log_gaps(form_.detail_pace), {output_count, gap_count}, dtype);
  gaps_to_quantiles_ =
      arena_.copy_of(gaps_to_quantiles(form_.start), {gap_count, QuantileCurve::knots}, dtype);
}

Var QuantileNetwork::operator()(Var features) const {
  constexpr double most_log_gap = 5;
  Tape& tape = features.tape();
  Var h = features;
  for (const Layer& layer : layers_) {
    // Gating the first weights costs less than gating every row's features.
    const Var weights = &layer == layers_.data() ? tape(gates_) * tape(layer.weights) : tape(layer.weights);
    h = &layer == &layers_.back()
            ? matmul(h, weights) + tape(layer.bias)
            : hidden_layer(h, weights, tape(layer.bias), form_.hidden.activation.value_or(Activation::silu),
                           form_.hidden.dropout.value_or(0));
  }
  const Var median = form_.start[QuantileCurve::middle] + form_.detail_pace * block(h, 0, 0, h.rows(), 1);
  const Var log_gaps = minimum(matmul(h, tape.constant(outputs_to_log_gaps_)), most_log_gap);
  return median + matmul(exp(log_gaps), tape.constant(gaps_to_quantiles_));
}

std::vector<double> QuantileNetwork::quantiles(MatrixView x, int threads) const {
  const Index features = count_features(form_.ramps);
  const Index units = std::reduce(form_.hidden.widths.begin(), form_.hidden.widths.end(), 2 * output_count);
  constexpr Index bytes_for_each = 3 * sizeof(double);  // a unit is summed, biased and activated
  std::vector<double> out(x.rows * QuantileCurve::knots);
  if (x.rows == 0) return out;
  open_backend(device_, threads)
      .for_each_chunk(
          x.rows, bytes_for_each * (features + folds * units), parameters_.values().bytes(),
          [&](Backend& lane, Index first, Index count) {
            Tape tape(parameters_, lane, Tape::Mode::prediction);
            const Var in = tape.constant(tape.arena().copy_of(
                ramp_features(x.row_range(first, count), form_.ramps), {count, features}, tape.dtype()));
            std::ranges::transform(transpose(mean((*this)(in), Per::entry)).read(),
                                   &out[first * QuantileCurve::knots],
                                   [&](double value) { return form_.unit * value; });
          });
  return out;
}

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static void fields(Archive& a, QuantileNetwork::Form& f) {
  a("hidden", f.hidden)("ramps", f.ramps)("unit", f.unit)("start", f.start)("detail_pace", f.detail_pace);
}
// NOLINTEND(misc-use-anonymous-namespace)

void QuantileNetwork::save(Archive archive) const {
  archive.put("form", form_).put("weights", read(parameters_.backend(), parameters_.values()));
}

std::shared_ptr<const QuantileNetwork> QuantileNetwork::load(Archive archive, const CommitteeOptions& where) {
  return std::make_shared<QuantileNetwork>(archive.get<Form>("form"),
                                           archive.get<std::vector<double>>("weights"), where);
}

}  // namespace tapegp
