// Python's keyword arguments, as the library's options.
#pragma once

#include <fmt/ranges.h>

#include <tapegp/engine/require.hpp>

#include "convert.hpp"

namespace tapegp::python {

/// One that is absent or None leaves the library's default.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  template <class Value>
  void take(const char* name, Value& value) {
    const nb::object found = find(name);
    if (!found.is_none() && !nb::try_cast(found, value))
      throw nb::type_error(
          fmt::format("{}={} is not of a type or size that it takes", name, nb::repr(found).c_str()).c_str());
  }

  template <class Value>
  Value get(const char* name, Value usual = {}) {
    take(name, usual);
    return usual;
  }

  /// The words stand for the enum's values, in order.
  template <class Enum>
  static Enum chosen(const char* name, const std::string& word, std::span<const std::string_view> words) {
    const auto found = std::ranges::find(words, word);
    if (found == words.end())
      throw OptionError(fmt::format("{}='{}' is unknown; choose '{}'", name, word, fmt::join(words, "', '")));
    return static_cast<Enum>(found - words.begin());
  }
  template <class Enum>
  void choose(const char* name, std::optional<Enum>& value, std::span<const std::string_view> words) {
    if (const auto word = get<std::optional<std::string>>(name)) value = chosen<Enum>(name, *word, words);
  }
  template <class Enum>
  void choose(const char* name, Enum& value, std::span<const std::string_view> words) {
    if (const auto word = get<std::optional<std::string>>(name)) value = chosen<Enum>(name, *word, words);
  }

  // Each takes the keywords of one of the library's structs.
  ModelOptions model();
  CalibrationOptions calibration();
  TableOptions table();
  PredictOptions request();
  LoadOptions loading();
  std::optional<TargetRange> target_range();

  /// Throws TypeError for any that nothing has taken.
  void finish() const;

 private:
  nb::object find(const char* name);

  nb::dict given_;
  std::vector<std::string_view> taken_;
};

}  // namespace tapegp::python
