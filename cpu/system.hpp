// What the operating system allows this process.
#pragma once

#include <filesystem>
#include <optional>

#include <tapegp/engine/tensor.hpp>

namespace tapegp::cpu {

/// The memory that is free, within the limits of the process's control groups.
Index available_bytes();

/// How many cores the quotas of the process's control groups can keep busy. `root` is that of the file
/// system.
Index cores_in_quota(const std::filesystem::path& root = "/");

/// With OMP_PROC_BIND or OMP_PLACES, the OpenMP runtime pins the first thread as it loads. oneTBB then sees
/// only that thread's cores, and new threads inherit them. If so, this is how many cores OpenMP has in all.
std::optional<int> cores_hidden_by_binding();
/// Lets the calling thread run on all of OpenMP's cores, if it has only inherited the first thread's.
void leave_inherited_cores();

}  // namespace tapegp::cpu
