// The file in which `calibrate` keeps an online calibration from one run to the next.
#pragma once

#include <tapegp/tasks/calibrate.hpp>

namespace tapegp {

void save(const std::string& path, const OnlineRecord& record);
OnlineRecord load_online_record(const std::string& path);

/// While it lives, any other process that asks for the same path waits.
class FileLock {
 public:
  explicit FileLock(const std::string& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::string path_;
  int descriptor_ = -1;
};

}  // namespace tapegp
