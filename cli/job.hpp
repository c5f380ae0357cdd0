// The processes that `mpirun` has started, or else this one alone.
#pragma once

#include <tapegp/engine/ranks.hpp>

namespace tapegp::cli {

/// Call it before any thread starts or a GPU is opened.
Ranks join_job();
/// With any status but 0, it ends every process of the job.
void leave_job(int status);

}  // namespace tapegp::cli
