// What lets each part of a model save itself, as a tree of JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <tapegp/data/dataset.hpp>
#include <tapegp/data/partition.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/data/target_range.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

/// The arrays of real numbers, which are kept apart from the JSON, in binary.
struct Arrays {
  std::vector<double> numbers;
  std::size_t read = 0;  ///< no number is read twice, so a small file cannot fill the memory
};

/// Moves values to or from one node, so that a struct's fields are listed once, in a function
/// fields(Archive&, Struct&). An enum needs a function stored_names(Enum). Any change to the keys, or to what
/// they mean, needs a new format version and a migration.
class Archive {
 public:
  enum class Direction : std::uint8_t { save, load };
  Archive(nlohmann::json& node, Arrays& arrays, Direction direction, int depth = 0);

  template <class Value>
  Archive& operator()(const char* key, Value& value) {
    member(key).exchange(value);
    return *this;
  }
  /// In saving.
  template <class Value>
  Archive& put(const char* key, const Value& value) {
    return (*this)(key, const_cast<Value&>(value));  // NOLINT(*-const-cast): saving writes to no value
  }
  /// In loading.
  template <class Value>
  Value get(const char* key) {
    Value value{};
    (*this)(key, value);
    return value;
  }

  Archive member(const std::string& key);
  /// Of an array: in saving `count` new ones, and in loading those that it has.
  std::vector<Archive> elements(std::size_t count = 0);
  [[nodiscard]] bool is_null() const;
  /// For a key that only some kinds of model have.
  [[nodiscard]] bool has(const char* key) const;

 private:
  void exchange(bool& value);
  void exchange(Index& value);
  void exchange(double& value);
  void exchange(std::string& value);
  /// As [offset, count] among the numbers.
  void exchange(std::vector<double>& values);
  [[nodiscard]] std::vector<std::string> keys() const;

  template <class Value>
  void exchange(Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      const auto names = stored_names(value);
      std::string word(loading_ ? "" : names.at(static_cast<std::size_t>(value)));
      exchange(word);
      const auto name = std::ranges::find(names, word);
      require(name != names.end(), "it has the unknown word '{:.40}'", word);
      if (loading_) value = static_cast<Value>(name - names.begin());
    } else {
      fields(*this, value);
    }
  }

  template <class Value>
  void exchange(std::vector<Value>& values) {
    std::vector<Archive> parts = elements(values.size());
    if (loading_) values.clear();
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i].exchange(loading_ ? values.emplace_back() : values[i]);
  }

  template <class Value>
  void exchange(std::map<std::string, Value>& values) {
    for (const std::string& key : keys()) values[key];
    for (auto& [key, value] : values) member(key).exchange(value);
  }

  template <class Value>
  void exchange(std::optional<Value>& value) {
    if (loading_ && !is_null()) value.emplace();
    if (value) exchange(*value);
  }

  nlohmann::json* node_;
  Arrays* arrays_;
  bool loading_;
  int depth_;
};

inline void fields(Archive& a, Scaler& s) { a("centre", s.centre)("scale", s.scale); }
inline void fields(Archive& a, Extent& e) { a("lowest", e.lowest)("highest", e.highest); }
/// JSON has no infinity, so an absent limit is null.
void fields(Archive& archive, TargetRange& range);
inline void fields(Archive& a, ColumnRange& r) { a("first", r.first)("count", r.count); }
inline void fields(Archive& a, Partition::Record& p) { a("columns", p.columns)("thresholds", p.thresholds); }
inline std::array<std::string_view, 3> stored_names(ColumnKind) { return {"number", "time", "category"}; }
inline std::array<std::string_view, 2> stored_names(DType) { return {"f32", "f64"}; }

}  // namespace tapegp
