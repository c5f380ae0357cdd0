#include "job.hpp"

#include <fmt/format.h>

#include <climits>
#include <cstdlib>
#include <sstream>

#include <tapegp/engine/error.hpp>

#ifdef TAPEGP_WITH_MPI
#include <tapegp/mpi.hpp>
#endif

namespace tapegp::cli {
namespace {

/// The whole number in a variable of the environment, or 0.
long long setting(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? 0 : std::strtoll(value, nullptr, 10);
}

/// The variable which shows that some launcher has started this process as one of several, or null.
const char* sign_of_several() {
  // The innermost launcher comes first, as mpirun may itself run within a step of Slurm's.
  for (const char* size :
       {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (setting(size) > 0) return setting(size) > 1 ? size : nullptr;
  }
  for (const char* rank : {"PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    if (setting(rank) > 0) return rank;
  }
  // A batch script has the count of tasks too, but runs once, and in no numbered step.
  const bool in_step = std::getenv("SLURM_STEP_ID") != nullptr && setting("SLURM_STEP_ID") < INT_MAX;
  return in_step && setting("SLURM_NTASKS") > 1 ? "SLURM_NTASKS" : nullptr;
}

[[noreturn]] void refuse_job(const char* sign, std::string_view remedy) {
  throw OptionError(
      fmt::format("this is one of several processes ({}={}), and each would train alone and write the same "
                  "file; {}, or start "
                  "one process; if each has a file of its own, give --alone",
                  sign, setting(sign), remedy));
}

}  // namespace

bool is_in_mpi_job() { return setting("OMPI_COMM_WORLD_SIZE") > 1; }

#ifdef TAPEGP_WITH_MPI

Ranks join_job() {
  const char* const sign = sign_of_several();
  if (sign == nullptr) return {};
  if (!is_in_mpi_job()) refuse_job(sign, "start them with Open MPI's mpirun");
  // Each process on a machine sees one GPU: the next of those that are listed, or else of all.
  const char* const local = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<std::string> gpus;
  std::istringstream list(visible != nullptr ? visible : "");
  for (std::string gpu; std::getline(list, gpu, ',');) gpus.push_back(gpu);
  if (local != nullptr && (visible == nullptr || !gpus.empty()))
    setenv("CUDA_VISIBLE_DEVICES", gpus.empty() ? local : gpus[std::stoul(local) % gpus.size()].c_str(), 1);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  Ranks ranks = mpi_ranks(MPI_COMM_WORLD);
  if (ranks.alone()) refuse_job(sign, "use the mpirun of the MPI that tapegp was built with");
  return ranks;
}

void leave_job(int status) {
  int joined = 0;
  MPI_Initialized(&joined);
  if (joined != 0) status == 0 ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, status);
}

#else

Ranks join_job() {
  if (const char* const sign = sign_of_several())
    refuse_job(sign, "this tapegp was built without MPI, so install Open MPI and build it again");
  return {};
}

void leave_job(int /*status*/) {}

#endif

}  // namespace tapegp::cli
