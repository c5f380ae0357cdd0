#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/output_file.hpp>

namespace tapegp {
namespace {

namespace fs = std::filesystem;

void check(bool succeeded, const std::string& path) {
  if (!succeeded)
    throw Error(fmt::format("{} cannot be written: {}", path, std::generic_category().message(errno)));
}

/// A link is followed, not replaced.
fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path found = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : found;
}

}  // namespace

void require_writable(const std::string& path, std::initializer_list<std::string> spare) {
  require<OptionError>(!path.empty() && path != "-", "an output file needs a name");
  std::error_code absent;
  const fs::path target = resolved(path);
  for (const std::string& other : spare) {
    const bool same = other == "-" ? fs::equivalent(path, "/dev/stdin", absent)
                                   : !other.empty() && resolved(other) == target;
    require<OptionError>(
        !same, "{} is also used for something else, and would be overwritten; choose another name", path);
  }
  const bool exists = fs::exists(target, absent);
  const fs::path type = target.extension();
  require<OptionError>(!exists || (type != ".csv" && type != ".tsv" && type != ".xlsx"),
                       "{} is a table, and would be overwritten; choose another name", path);
  require<Error>(!exists || fs::is_regular_file(target, absent),
                 "{} cannot be written: it is not an ordinary file", path);
  check(access(target.parent_path().c_str(), W_OK) == 0 && (!exists || access(target.c_str(), W_OK) == 0),
        path);
}

void write_atomically(const std::string& path, std::initializer_list<std::string_view> parts) {
  require_writable(path);
  const fs::path target = resolved(path);
  const fs::path draft = target.parent_path() / fmt::format(".tapegp-{:x}.part", std::random_device()());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(draft.c_str(), "wbx"), std::fclose);
  check(file != nullptr, path);
  std::error_code ignored;
  try {
    if (fs::exists(target, ignored))
      fs::permissions(draft, fs::status(target, ignored).permissions(), ignored);
    for (const std::string_view part : parts)
      check(part.empty() || std::fwrite(part.data(), part.size(), 1, file.get()) == 1, path);
    check(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 &&
              std::rename(draft.c_str(), target.c_str()) == 0,
          path);
  } catch (const Error&) {
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace tapegp
