#include <algorithm>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/corrections/fold_networks.hpp>

namespace tapegp {

FoldNetworks::FoldNetworks(Form form, std::span<const double> weights, const CommitteeOptions& where)
    : FoldNetworks(std::move(form), where, DType::f64, std::ssize(weights)) {
  write(parameters_.backend(), parameters_.values(), weights);
}

FoldNetworks::FoldNetworks(Form form, const CommitteeOptions& where, DType dtype, Index room)
    : form_(std::move(form)),
      device_(where.device),
      parameters_(open_backend(where.device, where.threads), dtype, room) {
  constexpr std::size_t most_layers = 100;
  constexpr double ramps_ajar = 0.5, gates_pace = 4;
  const std::vector<Index>& widths = form_.hidden.widths;
  require<OptionError>(
      widths.size() <= most_layers && std::ranges::all_of(widths, [](Index width) { return width > 0; }),
      "a network can have at most {} layers, each at least 1 wide", most_layers);
  require(!form_.ramps.empty() && form_.outputs > 0, "its network is unsound");

  Index inputs = count_features(form_.ramps);
  std::vector<double> open(inputs * folds, ramps_ajar);
  for (Index fold = 0; fold < folds; ++fold) std::fill_n(&open[fold * inputs], form_.ramps.size(), 1);
  gates_ = parameters_.add("gates", {inputs, 1, folds}, open, {.pace = gates_pace});
  Random random(where.seed, Random::Purpose::initialisation);
  for (std::size_t layer = 0; layer <= widths.size(); ++layer) {
    const bool is_last = layer == widths.size();
    const Index width = is_last ? form_.outputs : widths[layer];
    parameters_.require_room({inputs, width});
    const auto add = [&](const char* role, Index rows) {
      std::vector<double> values(rows * width * folds);
      for (double& value : values) value = is_last ? 0 : (2 * random.uniform() - 1) / std::sqrt(inputs);
      return parameters_.add(fmt::format("{}.{}", layer, role), {rows, width, folds}, values);
    };
    layers_.push_back({add("weights", inputs), add("bias", 1)});
    inputs = width;
  }
}

Var FoldNetworks::operator()(Var features) const {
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
  return h;
}

Var FoldNetworks::squared_weights(Tape& tape) const {
  Var total = tape.constant(0);
  for (const Layer& layer : layers_) total = total + sum_of_squares(tape(layer.weights));
  return total / folds;
}

std::vector<double> FoldNetworks::mean_over_folds(MatrixView x, int threads, Index width,
                                                  const Head& head) const {
  const Index features = count_features(form_.ramps);
  const Index units = std::reduce(form_.hidden.widths.begin(), form_.hidden.widths.end(), 2 * form_.outputs);
  constexpr Index bytes_for_each = 3 * sizeof(double);  // a unit is summed, biased and activated
  std::vector<double> out(x.rows * width);
  if (x.rows == 0) return out;
  open_backend(device_, threads)
      .for_each_chunk(
          x.rows, bytes_for_each * (features + folds * units), parameters_.values().bytes(),
          [&](Backend& lane, Index first, Index count) {
            Tape tape(parameters_, lane, Tape::Mode::prediction);
            const Var in = tape.constant(tape.arena().copy_of(
                ramp_features(x.row_range(first, count), form_.ramps), {count, features}, tape.dtype()));
            std::ranges::copy(transpose(mean(head((*this)(in)), Per::entry)).read(), &out[first * width]);
          });
  return out;
}

}  // namespace tapegp
