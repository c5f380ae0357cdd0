#include <algorithm>
#include <atomic>
#include <limits>

#include <tapegp/autodiff/parameters.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double log_of_zero = -1e4;  // its exp is 0, yet it is finite

std::atomic<std::uint64_t> last_identity;

double at(std::span<const double> one_or_each, std::size_t i) {
  return one_or_each[one_or_each.size() == 1 ? 0 : i];
}

double stored(const Parameters::Entry& entry, double on_tape) {
  return !entry.options.positive ? on_tape : on_tape > 0 ? std::log(on_tape) : log_of_zero;
}

/// From the units that people see.
std::vector<double> stored(const Parameters::Entry& entry, std::span<const double> seen) {
  require<OptionError>(seen.size() == 1 || std::ssize(seen) == entry.shape.size(),
                       "'{}' has {} entries, but {} values were given", entry.name, entry.shape.size(),
                       seen.size());
  std::vector<double> values(entry.shape.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = stored(entry, (at(seen, i) - at(entry.options.origin, i)) / at(entry.options.unit, i));
  }
  return values;
}

void require_possible(const Parameters::Entry& entry, std::span<const double> values) {
  for (const double value : values) {
    require<OptionError>(std::isfinite(value) && (value >= 0 || !entry.options.positive), "'{}' cannot be {}",
                         entry.name, value);
  }
}

}  // namespace

Parameters::Parameters(Backend& backend, DType dtype, Index room)
    : identity_(++last_identity), room_(room), arena_(backend) {
  require<OptionError>(dtype != DType::i64, "parameters need the dtype f32 or f64");
  values_ = gradients_ = paces_ = lower_ = upper_ = arena_.allocate({0}, dtype);
}

Parameter Parameters::add(std::string name, Shape shape, std::span<const double> values,
                          ParameterOptions options) {
  const auto fits = [&](const std::vector<double>& list) {
    return list.size() == 1 || std::ssize(list) == shape.size();
  };
  require(std::ssize(values) == shape.size() && fits(options.unit) && fits(options.origin),
          "parameter '{}' is {}, but {} values were given, or its units do not fit", name, shape,
          values.size());
  require(std::ranges::find(entries_, name, &Entry::name) == entries_.end(), "two parameters are named '{}'",
          name);
  const Entry added{std::move(name), {identity_, entries_.size()}, shape, std::move(options), values_.size()};
  require_possible(added, values);
  require_room(shape);
  room_ -= shape.size();

  constexpr Index alignment = 16;  // whole vector registers; the padding never moves, as its pace is 0
  Arena grown(backend());
  for (Tensor* buffer : {&values_, &gradients_, &paces_, &lower_, &upper_}) {
    const Tensor longer = grown.zeros({added.offset + round_up(shape.size(), alignment)}, dtype());
    backend().map(longer.row_range(0, added.offset), Formula::copy, {*buffer});
    *buffer = longer;
  }
  arena_ = std::move(grown);
  entries_.push_back(added);

  std::vector<double> start(values.begin(), values.end());
  for (double& value : start) value = stored(added, value);
  write(backend(), part_of(values_, added.parameter), start);
  backend().map(part_of(paces_, added.parameter), Formula::copy, {added.options.pace});
  backend().map(part_of(lower_, added.parameter), Formula::copy, {-infinity});
  backend().map(part_of(upper_, added.parameter), Formula::copy, {infinity});
  return added.parameter;
}

Parameter Parameters::add(std::string name, double value, ParameterOptions options) {
  return add(std::move(name), Shape{}, {&value, 1}, std::move(options));
}

void Parameters::require_room(Shape shape) const {
  require(
      static_cast<double>(shape.rows) * static_cast<double>(shape.cols) * static_cast<double>(shape.batch) <=
          static_cast<double>(room_),
      "a parameter of {} is too large", shape);
}

std::string Parameters::unused_prefix(std::string_view stem) const {
  std::string prefix = fmt::format("{}.", stem);
  const auto taken = [&](const Entry& entry) { return entry.name.starts_with(prefix); };
  for (int number = 2; std::ranges::any_of(entries_, taken); ++number)
    prefix = fmt::format("{}_{}.", stem, number);
  return prefix;
}

const Parameters::Entry& Parameters::entry(Parameter parameter) const {
  require(parameter.owner == identity_, "a Parameter is unset, or belongs to other Parameters");
  return entries_.at(parameter.index);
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
  const ParameterOptions& options = entry(parameter).options;
  std::vector<double> values = read(backend(), part_of(values_, parameter));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] =
        at(options.origin, i) + at(options.unit, i) * (options.positive ? std::exp(values[i]) : values[i]);
  }
  return values;
}

void Parameters::set(Parameter parameter, std::span<const double> values) {
  require_possible(entry(parameter), values);
  const Tensor value = part_of(values_, parameter);
  write(backend(), value, stored(entry(parameter), values));
  backend().map(part_of(lower_, parameter), Formula::clamp, {part_of(lower_, parameter), -infinity, value});
  backend().map(part_of(upper_, parameter), Formula::clamp, {part_of(upper_, parameter), value, infinity});
}

void Parameters::change(Parameter parameter, const ParameterSetting& setting) {
  Entry& changed = entries_[entry(parameter).parameter.index];
  const double lower = setting.lower.value_or(-infinity);
  const double upper = setting.upper.value_or(infinity);
  require<OptionError>(lower <= upper && (upper > 0 || !changed.options.positive),
                       "'{}' cannot lie between {} and {}", changed.name, lower, upper);
  for (const double value : setting.value) {
    require<OptionError>(!(value < lower || value > upper), "'{}' is set to {}, outside its bounds {} and {}",
                         changed.name, value, lower, upper);
  }
  if (!setting.value.empty()) set(parameter, setting.value);
  const Tensor least = part_of(lower_, parameter);
  const Tensor most = part_of(upper_, parameter);
  if (setting.lower) write(backend(), least, stored(changed, {&lower, 1}));
  if (setting.upper) write(backend(), most, stored(changed, {&upper, 1}));
  // A new bound moves an earlier one out of its way.
  setting.lower ? backend().map(most, Formula::clamp, {most, least, infinity})
                : backend().map(least, Formula::clamp, {least, -infinity, most});
  changed.bounded |= setting.lower || setting.upper;
  changed.frozen = setting.frozen.value_or(changed.frozen);
  backend().map(part_of(paces_, parameter), Formula::copy, {changed.frozen ? 0 : changed.options.pace});
  move_within_bounds();
}

Tensor Parameters::part_of(const Tensor& buffer, Parameter parameter) const {
  const Entry& found = entry(parameter);
  return {buffer.row_range(found.offset, 0).data(), buffer.dtype(), found.shape};
}

std::vector<double> Parameters::get_gradient(Parameter parameter) const {
  return read(backend(), part_of(gradients_, parameter));
}

void Parameters::move_within_bounds() {
  for (const Entry& entry : entries_) {
    if (!entry.bounded) continue;
    const Tensor value = part_of(values_, entry.parameter);
    backend().map(value, Formula::clamp,
                  {value, part_of(lower_, entry.parameter), part_of(upper_, entry.parameter)});
  }
}

}  // namespace tapegp
