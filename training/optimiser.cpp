#include <tapegp/engine/require.hpp>
#include <tapegp/training/optimiser.hpp>

namespace tapegp {

Optimiser::Optimiser(Parameters& parameters, Rule rule, double learning_rate)
    : parameters_(parameters),
      rule_(rule),
      arena_(parameters.backend()),
      learning_rate_(arena_.allocate({}, parameters.dtype())),
      state_(arena_.zeros({2 * parameters.values().size() + 1}, parameters.dtype())),
      saved_values_(arena_.allocate(parameters.values().shape(), parameters.dtype())),
      saved_state_(arena_.allocate(state_.shape(), parameters.dtype())) {
  set_learning_rate(learning_rate);
  save();
}

void Optimiser::set_learning_rate(double rate) {
  require<OptionError>(rate > 0 && std::isfinite(rate), "the learning rate is {}; it must be above 0", rate);
  arena_.backend().map(learning_rate_, Formula::copy, {rate});
}

void Optimiser::update() {
  Backend& backend = arena_.backend();
  const Tensor values = parameters_.values();
  const Index n = values.size();
  require(n == saved_values_.size(), "parameters were added after their optimiser was made");
  if (rule_ == Rule::sgd) {
    backend.map(values, Formula::descend,
                {values, learning_rate_, parameters_.paces(), parameters_.gradients()});
  } else {
    const Tensor steps_done = state_.row_range(2 * n, 1);
    backend.adam({values, parameters_.gradients(), parameters_.paces(), state_.row_range(0, n),
                  state_.row_range(n, n), learning_rate_, steps_done});
    backend.map({steps_done, true}, Formula::copy, {1.0});
  }
  parameters_.move_within_bounds();
}

void Optimiser::save() {
  arena_.backend().map(saved_values_, Formula::copy, {parameters_.values()});
  arena_.backend().map(saved_state_, Formula::copy, {state_});
}

std::vector<double> Optimiser::snapshot() const {
  std::vector<double> all = read(arena_.backend(), parameters_.values());
  const std::vector<double> own = read(arena_.backend(), state_);
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

void Optimiser::restore(std::span<const double> snapshot) {
  require(std::ssize(snapshot) == saved_values_.size() + state_.size(),
          "the snapshot is not of these parameters");
  write(arena_.backend(), parameters_.values(), snapshot.first(saved_values_.size()));
  write(arena_.backend(), state_, snapshot.last(state_.size()));
}

void Optimiser::restore() {
  arena_.backend().map(parameters_.values(), Formula::copy, {saved_values_});
  arena_.backend().map(state_, Formula::copy, {saved_state_});
}

}  // namespace tapegp
