#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tapegp/engine/arena.hpp>

namespace tapegp {

/// A handle to one named part of a Parameters buffer.
struct Parameter {
  std::uint64_t owner = 0;
  Index offset = 0;
  Shape shape;
};

/// Everything that training may change, in one flat buffer with a gradient buffer beside it.
class Parameters {
 public:
  struct Entry {
    std::string name;
    Parameter parameter;
  };

  explicit Parameters(Backend& backend = open_backend(), DType dtype = DType::f64);

  /// Appends a parameter, with its values column by column. It learns at `pace` times the learning rate.
  /// This moves the buffers, so add every parameter before making a tape or an optimiser.
  Parameter add(std::string name, Shape shape, std::span<const double> values, double pace = 1);
  Parameter add(std::string name, double value, double pace = 1);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] Parameter find(std::string_view name) const;
  [[nodiscard]] std::vector<double> get(Parameter parameter) const;
  [[nodiscard]] std::vector<double> get_gradient(Parameter parameter) const;
  void set(Parameter parameter, std::span<const double> values);

  [[nodiscard]] Backend& backend() const { return arena_.backend(); }
  [[nodiscard]] DType dtype() const { return values_.dtype(); }
  [[nodiscard]] Tensor values() const { return values_; }
  [[nodiscard]] Tensor gradients() const { return gradients_; }
  [[nodiscard]] Tensor paces() const { return paces_; }
  /// A parameter's part of one of the three buffers, in its own shape.
  [[nodiscard]] Tensor part_of(const Tensor& buffer, Parameter parameter) const;

 private:
  std::uint64_t identity_;
  Arena arena_;
  Tensor values_;
  Tensor gradients_;
  Tensor paces_;
  std::vector<Entry> entries_;
};

}  // namespace tapegp
