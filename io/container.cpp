#include <zlib.h>

#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <tapegp/engine/vectors.hpp>
#include <tapegp/io/container.hpp>
#include <tapegp/io/output_file.hpp>

namespace tapegp {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

constexpr std::array<char, 8> signature{'\x89', 'T', 'A', 'P', 'E', 'G', 'P', '\n'};

struct Prefix {
  std::array<char, 8> signature;
  std::uint32_t version;
  std::uint32_t checksum;  ///< of the header and the numbers
  std::uint64_t header_bytes;
  std::uint64_t numbers;
};

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::uint32_t checksum(std::string_view header, std::span<const double> numbers) {
  uLong sum = 0;
  for (const std::string_view part : {header, bytes_of(numbers)}) {
    if (!part.empty()) sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return sum;
}

/// Grows as bytes arrive, so a false length allocates nothing.
template <class Buffer>
bool read_into(Buffer& buffer, std::istream& file, std::uint64_t count) {
  constexpr std::uint64_t step = 1 << 17;
  while (file && buffer.size() < count) {
    const std::size_t have = buffer.size();
    buffer.resize(have + std::min(step, count - have));
    file.read(reinterpret_cast<char*>(&buffer[have]),
              static_cast<std::streamsize>((buffer.size() - have) * sizeof(buffer[0])));
  }
  return !file.fail();
}

template <class Write>
void write_parts(const Container& container, const Write& write) {
  const std::vector<double>& numbers = container.arrays.numbers;
  const std::string header = container.header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  const Prefix prefix{signature, format_version, checksum(header, numbers), header.size(), numbers.size()};
  write({bytes_of(std::span(&prefix, 1)), header, bytes_of<double>(numbers)});
}

}  // namespace

void write_container(const std::string& path, const Container& container) {
  write_parts(container,
              [&](std::initializer_list<std::string_view> parts) { write_atomically(path, parts); });
}

void write_container(std::ostream& stream, const Container& container) {
  write_parts(container, [&](std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) stream << part;
  });
  require<Error>(stream.flush().good(), "the model could not be written to the stream");
}

Container read_container(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw InputError(fmt::format("{} cannot be opened: {}", path, std::generic_category().message(errno)));
  std::error_code not_a_file;
  const std::uintmax_t bytes = std::filesystem::file_size(path, not_a_file);
  Container container = read_container(file, path, not_a_file ? 0 : bytes);
  require(file.peek() == EOF,
          "{} is corrupt, as it goes on past its end; copy it again, or fit the model again", path);
  return container;
}

Container read_container(std::istream& stream, const std::string& name, std::uintmax_t known_bytes) {
  Prefix prefix{};
  stream.read(reinterpret_cast<char*>(&prefix), sizeof(prefix));
  require(prefix.signature == signature, "{} is not a tapegp model file", name);
  require(!stream || prefix.version <= format_version,
          "{} has format version {}, but this tapegp reads up to version {}; upgrade tapegp", name,
          prefix.version, format_version);
  std::string header;
  std::vector<double> numbers = reserved(static_cast<Index>(known_bytes / sizeof(double)));
  require(read_into(header, stream, prefix.header_bytes) && read_into(numbers, stream, prefix.numbers),
          "{} is truncated; copy it again, or fit the model again", name);
  require(prefix.version > 0 && checksum(header, numbers) == prefix.checksum,
          "{} is corrupt, as its checksum shows; copy it again, or fit the model again", name);
  // Whatever walks the header does so by recursion.
  constexpr int deepest = 64;
  const auto is_shallow = [&](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    require(depth <= deepest, "{} cannot be loaded: its parts are nested too deeply", name);
    return true;
  };
  return {nlohmann::json::parse(header, is_shallow), {std::move(numbers)}, prefix.version};
}

}  // namespace tapegp
