#include "targets.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <fstream>

#include <tapegp/tapegp.hpp>

namespace tapegp::testing {
namespace {

std::string as_file(std::string_view bytes) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("fuzz", 0));
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

template <class Work>
bool accepts(const Work& work) try {
  work();
  return true;
} catch (const Error&) {
  return false;
}

std::string repaired(std::string file) {
  constexpr std::size_t prefix = 32;
  if (file.size() < prefix) return file;
  std::uint64_t header = 0;  // it ends where its brackets balance
  for (int depth = 0; prefix + header < file.size() && (depth > 0 || header == 0); ++header) {
    depth += file[prefix + header] == '{' ? 1 : file[prefix + header] == '}' ? -1 : 0;
  }
  const std::uint64_t numbers = (file.size() - prefix - header) / 8;
  file.resize(prefix + header + 8 * numbers);
  const auto checksum = static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(file.data() + prefix), file.size() - prefix));
  std::memcpy(&file[12], &checksum, sizeof(checksum));
  std::memcpy(&file[16], &header, sizeof(header));
  std::memcpy(&file[24], &numbers, sizeof(numbers));
  return file;
}

}  // namespace

bool try_table(std::string_view bytes) {
  const std::string path = as_file(bytes);
  return accepts([&] {
    const Table table = read_table(path);
    const Dataset encoded = Encoder::learn(table.columns, table.rows).encode(table.rows);
    if (!accepts([&] { require_labelled_rows(encoded.x(), encoded.y, "read"); }))
      throw std::logic_error("an encoded table is not finite");
    if (read_table(path, table.columns, {}).rows.y != table.rows.y)
      throw std::logic_error("a file reads differently the second time");
  });
}

bool try_kernel(std::string_view bytes) {
  return accepts([&] {
    Parameters parameters;
    const KernelInputs inputs{{{.name = "a"}, {.name = "b"}, {.name = "b"}}};
    const auto kernel = parse_kernel(bytes)(parameters, inputs);
    Tape tape(parameters);
    (void)kernel->gram(tape.constant(1, {2, 3}));
  });
}

bool try_model(std::string_view bytes) {
  const std::string path = as_file(repaired(std::string(bytes)));
  return accepts([&] {
    const TableModel model = load_table_model(path, {.threads = 1});
    const std::size_t columns = model.columns.inputs.size();
    (void)model.predict({std::vector<double>(columns), {0}, static_cast<Index>(columns)});
    (void)accepts([&] { (void)model.model.model().leave_one_out(1); });
  });
}

}  // namespace tapegp::testing
