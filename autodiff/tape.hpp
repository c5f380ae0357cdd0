#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include <tapegp/autodiff/parameters.hpp>
#include <tapegp/engine/matrix.hpp>

namespace tapegp {

class Tape;

/// A value on a tape: a small handle, valid until the tape rewinds.
class Var {
 public:
  Var() = default;
  /// False for a default-constructed Var, which stands for "none".
  explicit operator bool() const { return tape_ != nullptr; }

  [[nodiscard]] Tape& tape() const;
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] Index rows() const { return shape().rows; }
  [[nodiscard]] Index cols() const { return shape().cols; }
  [[nodiscard]] Tensor value() const;

  /// The values on the host, column by column. Throws NumericalError if a factorisation on the tape failed.
  [[nodiscard]] std::vector<double> read() const;
  [[nodiscard]] double item() const;

  // For adjoints.

  [[nodiscard]] bool needs_gradient() const;
  /// Where a backend call should put its term of the gradient. Only if `needs_gradient`.
  [[nodiscard]] Output gradient() const;
  /// Adds a formula to the gradient, summing over the axes along which this value was broadcast.
  void add_gradient(Formula formula, const Operands& operands, Part part = Part::all) const;
  /// Adds a tensor that the caller is done with, which spares a copy if it is the first term.
  void give_gradient(const Tensor& term) const;

 private:
  friend class Tape;
  friend class Consumable;
  Var(Tape* tape, std::uint32_t index, std::uint32_t generation)
      : tape_(tape), index_(index), generation_(generation) {}

  Tape* tape_ = nullptr;
  std::uint32_t index_ = 0;
  std::uint32_t generation_ = 0;
};

/// An argument that an op would like to overwrite. It may if the argument is a temporary that nothing else
/// has read, as in cholesky(kernel.gram(x)); otherwise it gets a copy.
class Consumable {
 public:
  Consumable(const Var& named) : var_(named), temporary_(false) {}
  Consumable(Var&& temporary)
      : var_(temporary), temporary_(true) {}  // NOLINT(*-rvalue-reference-param-not-moved)

  [[nodiscard]] Var var() const { return var_; }
  /// A column-major tensor of the values, broadcast to `shape`, for the op to overwrite.
  [[nodiscard]] Tensor take(Shape shape) const;

 private:
  Var var_;
  bool temporary_;
};

/// Records ops as they run, then runs their adjoints in reverse. One thread uses a tape at a time.
class Tape {
 public:
  /// In prediction, parameters are constants and dropout is off.
  enum class Mode : std::uint8_t { training, prediction };
  /// Whether a later op may consume a value, because its own adjoint does not read it.
  enum class Result : std::uint8_t { kept, consumable };
  /// Takes the gradient of an op's result, column-major and free to overwrite, and adds to its inputs'
  /// gradients.
  using Adjoint = std::function<void(const Tensor& gradient)>;

  /// The parameters must outlive the tape. `backend` may differ from theirs in its thread limit only.
  Tape(const Parameters& parameters, Backend& backend, Mode mode, std::uint64_t seed = 0);
  explicit Tape(const Parameters& parameters, Mode mode = Mode::training, std::uint64_t seed = 0)
      : Tape(parameters, parameters.backend(), mode, seed) {}
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() = default;

  Var operator()(Parameter parameter);
  /// Like a constant, but it gets a gradient, in either mode.
  Var variable(const Tensor& value);
  /// Views the tensor, which must outlive the step.
  Var constant(const Tensor& value);
  Var constant(double value, Shape shape = {});
  /// Copies host data to the device.
  Var constant(MatrixView values);

  /// Sets the gradients of variables, and in training those of parameters, to those of a 1 x 1 `loss`. Once a
  /// step.
  void backward(Var loss);
  /// After `backward`, as constants. A parameter's is with respect to what is stored.
  Var gradient_of(Parameter parameter);
  Var gradient_of(Var variable);
  /// Starts the next step: forgets every Var, reuses their memory, and moves on to new random numbers.
  void rewind();
  /// Rewinds, clears `failure`, and goes to the random numbers of the given step.
  void restart(Index step = 0);

  /// A scalar that turns 1 when a factorisation fails, and stays so until `restart`.
  [[nodiscard]] Tensor failure() const { return failure_; }
  [[nodiscard]] bool failed() const;
  [[nodiscard]] Index reserved_bytes() const { return temporaries_.reserved_bytes(); }

  // For ops.

  [[nodiscard]] Backend& backend() const { return temporaries_.backend(); }
  [[nodiscard]] DType dtype() const { return parameters_.dtype(); }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] Arena& arena() { return temporaries_; }
  Tensor allocate(Shape shape) { return temporaries_.allocate_padded(shape, dtype()); }
  /// A new tensor of formula(operands), broadcast or summed to `shape`.
  Tensor map(Shape shape, Formula formula, const Operands& operands, Part part = Part::all);
  Tensor random(Shape shape, Distribution distribution);
  /// Adds an op's result. The adjoint runs only if one of the inputs needs a gradient.
  Var record(const Tensor& value, std::initializer_list<Var> inputs, Adjoint adjoint,
             Result result = Result::kept);

 private:
  friend class Var;
  friend class Consumable;
  struct Node {
    Tensor value;
    Tensor gradient;  ///< none until the first term arrives
    Adjoint adjoint;
    bool needs_gradient = false;
    bool consumable = false;
    bool consumed = false;
  };

  Var push(Node node);
  Node& node(const Var& var);

  const Parameters& parameters_;
  Mode mode_;
  Arena lasting_;
  Arena temporaries_;
  Tensor failure_;
  RandomKey key_;
  std::vector<Node> nodes_;
  std::uint32_t generation_ = 0;
  bool differentiated_ = false;
};

}  // namespace tapegp
