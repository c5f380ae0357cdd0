// The container of a model file, which is JSON with its arrays of numbers kept apart, in binary.
#pragma once

#include <nlohmann/json.hpp>

#include <iosfwd>

#include <tapegp/data/archive.hpp>

namespace tapegp {

constexpr std::uint32_t format_version = 3;

struct Container {
  Archive for_saving() { return {header, arrays, Archive::Direction::save}; }
  Archive for_loading() { return {header, arrays, Archive::Direction::load}; }

  nlohmann::json header;
  Arrays arrays;
  std::uint32_t version = format_version;
};

void write_container(const std::string& path, const Container& container);
void write_container(std::ostream& stream, const Container& container);
Container read_container(const std::string& path);
/// It reads no further than the container's end. `name` is for messages.
Container read_container(std::istream& stream, const std::string& name, std::uintmax_t known_bytes = 0);

}  // namespace tapegp
