#include <algorithm>

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

Tape& Var::tape() const {
  require(tape_ != nullptr, "a Var was used before it was given a value");
  return *tape_;
}

Shape Var::shape() const { return tape().node(*this).value.shape(); }

Tensor Var::value() const {
  Tape::Node& node = tape().node(*this);
  require(!node.consumed,
          "a Var was used after an op consumed it; pass it as a named value, not a temporary");
  node.consumable = false;
  return node.value;
}

std::vector<double> Var::read() const {
  require<NumericalError>(
      !tape().failed(),
      "a Cholesky factorisation failed: the matrix is not finite or not positive definite; "
      "add noise or jitter to its diagonal");
  return tapegp::read(tape().backend(), value());
}

double Var::item() const {
  require(shape() == Shape{}, "item() needs a single number, not {}", shape());
  return read()[0];
}

bool Var::needs_gradient() const { return tape_ != nullptr && tape_->node(*this).needs_gradient; }

Output Var::gradient() const {
  Tape::Node& node = tape().node(*this);
  if (node.gradient) return {node.gradient, true};
  node.gradient = tape().allocate(node.value.shape());
  return node.gradient;
}

void Var::add_gradient(Formula formula, const Operands& operands, Part part) const {
  if (needs_gradient()) tape().backend().map(gradient(), formula, operands, part);
}

void Var::give_gradient(const Tensor& term) const {
  if (!needs_gradient()) return;
  Tape::Node& node = tape().node(*this);
  if (node.gradient || term.shape() != shape() || !term.column_major())
    return add_gradient(Formula::copy, {term});
  node.gradient = term;
}

Tensor Consumable::take(Shape shape) const {
  Tape& tape = var_.tape();
  Tape::Node& node = tape.node(var_);
  if (!temporary_ || !node.consumable || node.value.shape() != shape || !node.value.column_major()) {
    return tape.map(shape, Formula::copy, {var_.value()});
  }
  node.consumable = false;
  node.consumed = true;
  return node.value;
}

Tape::Tape(const Parameters& parameters, Backend& backend, Mode mode, std::uint64_t seed)
    : parameters_(parameters),
      mode_(mode),
      lasting_(backend),
      temporaries_(backend),
      failure_(lasting_.zeros({}, dtype())),
      key_{.seed = seed, .step = lasting_.zeros({}, DType::i64)} {
  nodes_.reserve(64);
}

Var Tape::operator()(Parameter parameter) {
  const Var stored = push({.value = parameters_.part_of(parameters_.values(), parameter),
                           .gradient = parameters_.part_of(parameters_.gradients(), parameter),
                           .needs_gradient = mode_ == Mode::training});
  return parameters_.entry(parameter).options.positive ? exp(stored) : stored;
}

Var Tape::variable(const Tensor& value) {
  const Var leaf = constant(value);
  node(leaf).needs_gradient = true;
  node(leaf).gradient = map(value.shape(), Formula::copy, {0.0});
  return leaf;
}

Var Tape::gradient_of(Parameter parameter) {
  return constant(parameters_.part_of(parameters_.gradients(), parameter));
}

Var Tape::gradient_of(Var variable) {
  require(differentiated_ && node(variable).gradient, "gradient_of needs a variable, after backward()");
  return constant(node(variable).gradient);
}

Var Tape::constant(const Tensor& value) {
  require(value && value.dtype() == dtype(), "a constant must be a tensor of the tape's dtype");
  return push({.value = value});
}

Var Tape::constant(double value, Shape shape) { return constant(map(shape, Formula::copy, {value})); }

Var Tape::constant(MatrixView values) {
  require_finite(values, "a constant");
  return constant(temporaries_.copy_of(columns_of(values), {values.rows, values.cols}, dtype()));
}

void Tape::backward(Var loss) {
  require(node(loss).value.shape() == Shape{}, "the loss must be a single number, not {}; sum it",
          loss.shape());
  require(!differentiated_, "backward() runs once a step, as adjoints work in place; rewind the tape first");
  differentiated_ = true;
  if (mode_ == Mode::training) backend().map(parameters_.gradients(), Formula::copy, {0.0});
  loss.add_gradient(Formula::copy, {1.0});
  for (std::size_t i = loss.index_ + 1; i-- > 0;) {
    // Moved out, in case the adjoint records ops of its own and the nodes move.
    const Adjoint adjoint = std::move(nodes_[i].adjoint);
    const Tensor gradient = nodes_[i].gradient;
    if (adjoint && gradient) adjoint(gradient);
  }
}

void Tape::rewind() {
  nodes_.clear();
  temporaries_.rewind();
  ++generation_;
  differentiated_ = false;
  key_.stream = 0;
  backend().increment(key_.step, 1);
}

void Tape::restart(Index step) {
  rewind();
  backend().map(failure_, Formula::copy, {0.0});
  write_indices(backend(), key_.step, {&step, 1});
}

bool Tape::failed() const { return read(backend(), failure_)[0] != 0; }

Tensor Tape::map(Shape shape, Formula formula, const Operands& operands, Part part) {
  const Tensor result = allocate(shape);
  backend().map(result, formula, operands, part);
  return result;
}

Tensor Tape::random(Shape shape, Distribution distribution) {
  const Tensor result = allocate(shape);
  backend().random(result, distribution, key_);
  ++key_.stream;
  return result;
}

Var Tape::record(const Tensor& value, std::initializer_list<Var> inputs, Adjoint adjoint, Result result) {
  bool needs_gradient = false;
  for (const Var& input : inputs) needs_gradient |= input && node(input).needs_gradient;
  return push({.value = value,
               .adjoint = needs_gradient ? std::move(adjoint) : nullptr,
               .needs_gradient = needs_gradient,
               .consumable = result == Result::consumable});
}

Var Tape::push(Node node) {
  nodes_.push_back(std::move(node));
  return {this, static_cast<std::uint32_t>(nodes_.size() - 1), generation_};
}

Tape::Node& Tape::node(const Var& var) {
  require(var.tape_ == this, "an op was given Vars from different tapes");
  require(var.generation_ == generation_, "a Var was used after its tape rewound");
  return nodes_[var.index_];
}

}  // namespace tapegp
