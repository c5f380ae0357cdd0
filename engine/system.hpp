// All that is asked of the operating system beyond POSIX. A port to another one implements this header.
#pragma once

#include <filesystem>
#include <span>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// The memory that is free, within the limits of the process's control groups.
Index available_host_bytes();

/// How many cores the quotas of the process's control groups can keep busy. `root` is that of the file
/// system.
Index cores_in_quota(const std::filesystem::path& root = "/");

/// If the calling thread may run on just the cores `from`, lets it run on `to`. The process's first thread
/// stays where it is.
void move_later_thread(std::span<const int> from, std::span<const int> to);

/// Of those that lie within the range. It is only advice.
void prefer_huge_pages(void* memory, std::size_t bytes);

}  // namespace tapegp
