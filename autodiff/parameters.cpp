#include <algorithm>
#include <atomic>

#include <tapegp/autodiff/parameters.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

namespace {
std::atomic<std::uint64_t> last_identity;
}

Parameters::Parameters(Backend& backend, DType dtype)
    : identity_(++last_identity),
      arena_(backend),
      values_(arena_.allocate({0}, dtype)),
      gradients_(values_),
      paces_(values_) {
  require<OptionError>(dtype != DType::i64, "parameters need the dtype f32 or f64");
}

Parameter Parameters::add(std::string name, Shape shape, std::span<const double> values, double pace) {
  require(std::ssize(values) == shape.size(), "parameter '{}' is {}, but {} values were given", name, shape,
          values.size());
  require(std::ranges::find(entries_, name, &Entry::name) == entries_.end(), "two parameters are named '{}'",
          name);
  constexpr Index alignment = 16;  // whole vector registers; the padding never moves, as its gradient is 0
  const Parameter added{identity_, values_.size(), shape};
  const Shape flat{added.offset + round_up(shape.size(), alignment)};

  Arena grown(backend());
  const auto extend = [&](Tensor& buffer) {
    const Tensor longer = grown.zeros(flat, dtype());
    backend().map(longer.row_range(0, added.offset), Formula::copy, {buffer});
    buffer = longer;
  };
  for (Tensor* buffer : {&values_, &gradients_, &paces_}) extend(*buffer);
  arena_ = std::move(grown);
  set(added, values);
  backend().map(part_of(paces_, added), Formula::copy, {pace});
  entries_.push_back({std::move(name), added});
  return added;
}

Parameter Parameters::add(std::string name, double value, double pace) {
  return add(std::move(name), Shape{}, {&value, 1}, pace);
}

Parameter Parameters::find(std::string_view name) const {
  std::string names;
  for (const Entry& entry : entries_) {
    if (entry.name == name) return entry.parameter;
    names += " " + entry.name;
  }
  throw OptionError(fmt::format("no parameter is named '{}'; the names are:{}", name, names));
}

std::vector<double> Parameters::get(Parameter parameter) const {
  return read(backend(), part_of(values_, parameter));
}

std::vector<double> Parameters::get_gradient(Parameter parameter) const {
  return read(backend(), part_of(gradients_, parameter));
}

// NOLINTNEXTLINE(readability-make-member-function-const): the buffer is this object's state
void Parameters::set(Parameter parameter, std::span<const double> values) {
  write(backend(), part_of(values_, parameter), values);
}

Tensor Parameters::part_of(const Tensor& buffer, Parameter parameter) const {
  require(parameter.owner == identity_, "a Parameter is unset, or belongs to other Parameters");
  return {buffer.row_range(parameter.offset, 0).data(), buffer.dtype(), parameter.shape};
}

}  // namespace tapegp
