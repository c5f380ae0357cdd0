// The processes that a launcher such as `mpirun` has started, or else this one alone.
#pragma once

#include <tapegp/engine/ranks.hpp>

namespace tapegp::cli {

/// Whether `mpirun` has started this process as one of several that can talk to each other.
bool is_in_mpi_job();
/// Throws if this process is one of several that cannot be joined, as each would train alone and write the
/// same file. Call it before any thread starts or a GPU is opened.
Ranks join_job();
/// With any status but 0, it ends every process of the job.
void leave_job(int status);

}  // namespace tapegp::cli
