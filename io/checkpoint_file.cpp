#include <filesystem>

#include <tapegp/io/checkpoint_file.hpp>
#include <tapegp/io/container.hpp>
#include <tapegp/io/output_file.hpp>

namespace tapegp {

std::shared_ptr<Checkpoint> checkpoint_file(const std::string& path, double seconds) {
  require<OptionError>(seconds >= 0, "the seconds between checkpoints are {}; they cannot be negative",
                       seconds);
  require_writable(path);
  Checkpoint::Stages earlier;
  try {
    if (std::filesystem::exists(path)) {
      Container container = read_container(path);
      container.for_loading()("checkpoint", earlier);
    }
  } catch (const std::exception&) {
    throw InputError(
        fmt::format("{} is not a sound checkpoint; move or remove it, and training starts afresh", path));
  }
  return std::make_shared<Checkpoint>(std::move(earlier), seconds, [path](Checkpoint::Stages stages) {
    Container container;
    container.for_saving()("checkpoint", stages);
    write_container(path, container);
  });
}

}  // namespace tapegp
