#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/online_state.hpp>

namespace tapegp {

// The lock is on a file beside the path, since saving replaces the file itself.
FileLock::FileLock(const std::string& path)
    : path_(std::filesystem::weakly_canonical(path).string() + ".lock") {
  for (;; close(descriptor_)) {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0 || flock(descriptor_, LOCK_EX) != 0) {
      const std::string cause = std::generic_category().message(errno);
      if (descriptor_ >= 0) close(descriptor_);
      throw Error(fmt::format("{} cannot be locked: {}", path_, cause));
    }
    // Its last holder removes the file, so the one that was waited for may be gone.
    struct stat held{};
    struct stat named{};
    if (fstat(descriptor_, &held) == 0 && stat(path_.c_str(), &named) == 0 && held.st_ino == named.st_ino)
      return;
  }
}

FileLock::~FileLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace tapegp
