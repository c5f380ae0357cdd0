// Internal: the container of a model file, which is JSON with its arrays of numbers kept apart, in binary.
#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

constexpr std::uint32_t format_version = 3;

struct Container {
  nlohmann::json header;
  std::vector<double> numbers;
  std::uint32_t version = format_version;
};

void write_container(const std::string& path, const Container& container);
Container read_container(const std::string& path);

/// Moves values to or from one object of a container, so that a struct's fields are listed once, in a
/// function fields(Archive&, Struct&). An enum needs a function stored_names(Enum).
class Archive {
 public:
  enum class Direction : std::uint8_t { save, load };

  Archive(Container& container, Direction direction)
      : container_(container),
        object_(&container.header),
        loading_(direction == Direction::load),
        unread_(container.numbers.size()) {}

  template <class Value>
  Archive& operator()(const char* key, Value& value) {
    exchange(loading_ ? object_->at(key) : (*object_)[key], value);
    return *this;
  }

  /// For a key that came with that format version. In an older file the value keeps its default.
  template <class Value>
  Archive& operator()(const char* key, Value& value, std::uint32_t since) {
    return container_.version < since ? *this : (*this)(key, value);
  }

 private:
  using Json = nlohmann::json;

  template <class Value>
  void exchange(Json& node, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      const auto names = stored_names(value);
      if (!loading_) node = names.at(static_cast<std::size_t>(value));
      const auto name = std::ranges::find(names, node.get_ref<const std::string&>());
      require(name != names.end(), "it has the unknown word '{:.40}'", node.get_ref<const std::string&>());
      value = static_cast<Value>(name - names.begin());
    } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
      if (!loading_) node = value;
      require(!std::is_integral_v<Value> || !node.is_number_float(), "it has a fraction for a count");
      node.get_to(value);
    } else {
      Json* const outer = std::exchange(object_, &node);
      fields(*this, value);
      object_ = outer;
    }
  }

  /// As [offset, count] among the numbers.
  void exchange(Json& node, std::vector<double>& values) {
    std::vector<double>& numbers = container_.numbers;
    if (!loading_) {
      node = {numbers.size(), values.size()};
      numbers.insert(numbers.end(), values.begin(), values.end());
      return;
    }
    std::size_t offset = 0;
    std::size_t count = 0;
    exchange(node.at(0), offset);
    exchange(node.at(1), count);
    require(count <= unread_ && offset <= numbers.size() - count, "an array lies outside it");
    unread_ -= count;
    values = copied<double>(std::span(numbers).subspan(offset, count));
  }

  template <class Value>
  void exchange(Json& node, std::vector<Value>& values) {
    if (!loading_) node = Json::array_t(values.size());
    if (loading_) values.clear();
    std::size_t index = 0;
    for (Json& element : node.get_ref<Json::array_t&>())
      exchange(element, loading_ ? values.emplace_back() : values[index++]);
  }

  template <class Value>
  void exchange(Json& node, std::map<std::string, Value>& values) {
    if (!loading_) node = Json::object();
    for (auto& [key, value] : values) exchange(node[key], value);
    if (!loading_) return;
    for (auto& [key, element] : node.get_ref<Json::object_t&>()) exchange(element, values[key]);
  }

  template <class Value>
  void exchange(Json& node, std::optional<Value>& value) {
    if (loading_ && !node.is_null()) value.emplace();
    if (value) exchange(node, *value);
  }

  Container& container_;
  Json* object_;
  bool loading_;
  std::size_t unread_;  ///< no number is read twice, so a small file cannot fill the memory
};

}  // namespace tapegp
