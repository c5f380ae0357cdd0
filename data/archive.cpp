#include <nlohmann/json.hpp>

#include <tapegp/data/archive.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

Archive::Archive(nlohmann::json& node, Arrays& arrays, Direction direction, int depth)
    : node_(&node), arrays_(&arrays), loading_(direction == Direction::load), depth_(depth) {
  constexpr int deepest = 64;  // composites nest, and a damaged file must not exhaust the stack
  require(depth <= deepest, "its parts are nested too deeply");
}

Archive Archive::member(const std::string& key) {
  return {loading_ ? node_->at(key) : (*node_)[key], *arrays_, loading_ ? Direction::load : Direction::save,
          depth_ + 1};
}

std::vector<Archive> Archive::elements(std::size_t count) {
  if (!loading_) *node_ = nlohmann::json::array_t(count);
  std::vector<Archive> parts;
  for (nlohmann::json& element : node_->get_ref<nlohmann::json::array_t&>())
    parts.emplace_back(element, *arrays_, loading_ ? Direction::load : Direction::save, depth_ + 1);
  return parts;
}

bool Archive::is_null() const { return node_->is_null(); }

bool Archive::has(const char* key) const { return node_->contains(key); }

std::vector<std::string> Archive::keys() const {
  if (!loading_) *node_ = nlohmann::json::object();
  std::vector<std::string> all;
  for (const auto& [key, element] : node_->get_ref<nlohmann::json::object_t&>()) all.push_back(key);
  return all;
}

void Archive::exchange(bool& value) { loading_ ? void(node_->get_to(value)) : void(*node_ = value); }
void Archive::exchange(double& value) { loading_ ? void(node_->get_to(value)) : void(*node_ = value); }
void Archive::exchange(std::string& value) { loading_ ? void(node_->get_to(value)) : void(*node_ = value); }

void Archive::exchange(Index& value) {
  require(!node_->is_number_float(), "it has a fraction for a count");
  loading_ ? void(node_->get_to(value)) : void(*node_ = value);
}

void Archive::exchange(std::vector<double>& values) {
  std::vector<double>& numbers = arrays_->numbers;
  if (!loading_) {
    *node_ = {numbers.size(), values.size()};
    extend(numbers, values);
    return;
  }
  std::vector<Index> place;
  exchange(place);
  require(place.size() == 2, "an array has no place in it");
  const auto offset = static_cast<std::size_t>(place[0]);
  const auto count = static_cast<std::size_t>(place[1]);
  require(count <= numbers.size() - arrays_->read && offset <= numbers.size() - count,
          "an array lies outside it");
  arrays_->read += count;
  values = copied<double>(std::span(numbers).subspan(offset, count));
}

void fields(Archive& archive, TargetRange& range) {
  const auto limit = [&](const char* key, double& value, double none) {
    std::optional<double> stored = value == none ? std::nullopt : std::optional(value);
    archive(key, stored);
    if (stored && *stored != value) value = *stored;  // saving writes to no value
  };
  limit("lowest", range.lowest, -TargetRange::none);
  limit("highest", range.highest, TargetRange::none);
  archive("is_whole", range.is_whole);
  validate(range);
}

}  // namespace tapegp
