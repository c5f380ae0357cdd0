#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tapegp/engine/arena.hpp>

namespace tapegp {

/// A handle to one named part of a Parameters buffer.
struct Parameter {
  std::uint64_t owner = 0;
  std::size_t index = 0;
};

struct ParameterOptions {
  bool positive = false;  ///< stored and trained as a logarithm; the tape and `get` give the value itself
  double pace = 1;        ///< its multiple of the learning rate
  /// People see origin + unit · value. Each is one number, or one for each entry.
  std::vector<double> unit = {1};
  std::vector<double> origin = {0};
  bool is_per_input =
      false;  ///< whether its entries are alike, one for each input, so that a prior may pool them
};

/// Changes to a parameter, in the units that people see.
struct ParameterSetting {
  std::vector<double> value;  ///< one number, or one for each entry; empty: as it is
  std::optional<double> lower;
  std::optional<double> upper;
  std::optional<bool> frozen;
};

/// Everything that training may change, in one flat buffer with a gradient buffer beside it.
class Parameters {
 public:
  struct Entry {
    std::string name;
    Parameter parameter;
    Shape shape;
    ParameterOptions options;
    Index offset = 0;
    bool bounded = false;
    bool frozen = false;
  };

  /// It will hold no more than `room` values.
  explicit Parameters(Backend& backend = open_backend(), DType dtype = DType::f64,
                      Index room = Index{1} << 32);

  /// Appends a parameter, with its values on the tape, column by column. This moves the buffers, so add every
  /// parameter before making a tape or an optimiser.
  Parameter add(std::string name, Shape shape, std::span<const double> values, ParameterOptions options = {});
  Parameter add(std::string name, double value, ParameterOptions options = {});
  /// Throws unless a parameter of that shape can be added. For before its values are made.
  void require_room(Shape shape) const;
  /// "stem.", or else "stem_2." and so on: the first that no name begins with.
  [[nodiscard]] std::string unused_prefix(std::string_view stem) const;

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Entry& entry(Parameter parameter) const;
  [[nodiscard]] Parameter find(std::string_view name) const;

  // In the units that people see.

  [[nodiscard]] std::vector<double> get(Parameter parameter) const;
  [[nodiscard]] std::vector<double> get(std::string_view name) const { return get(find(name)); }
  void set(Parameter parameter, std::span<const double> values);
  /// A new value moves earlier bounds out of its way. New bounds move the earlier value inside them.
  void change(Parameter parameter, const ParameterSetting& setting);

  // As stored, for optimisers.

  [[nodiscard]] Backend& backend() const { return arena_.backend(); }
  [[nodiscard]] DType dtype() const { return values_.dtype(); }
  [[nodiscard]] Tensor values() const { return values_; }
  [[nodiscard]] Tensor gradients() const { return gradients_; }
  [[nodiscard]] Tensor paces() const { return paces_; }  ///< 0 where frozen
  [[nodiscard]] Tensor lower_bounds() const { return lower_; }
  [[nodiscard]] Tensor upper_bounds() const { return upper_; }
  /// A parameter's part of one of those buffers, in its own shape.
  [[nodiscard]] Tensor part_of(const Tensor& buffer, Parameter parameter) const;
  [[nodiscard]] std::vector<double> get_gradient(Parameter parameter) const;
  void move_within_bounds();

 private:
  std::uint64_t identity_;
  Index room_;
  Arena arena_;
  Tensor values_, gradients_, paces_, lower_, upper_;
  std::vector<Entry> entries_;
};

}  // namespace tapegp
