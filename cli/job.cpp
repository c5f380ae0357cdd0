#include "job.hpp"

#include <cstdlib>
#include <sstream>

#include <tapegp/engine/error.hpp>

#ifdef TAPEGP_WITH_MPI
#include <tapegp/mpi.hpp>
#endif

namespace tapegp::cli {
namespace {

bool is_one_of_several() {
  const char* const size = std::getenv("OMPI_COMM_WORLD_SIZE");
  return size != nullptr && std::string_view(size) != "1";
}

}  // namespace

#ifdef TAPEGP_WITH_MPI

Ranks join_job() {
  if (!is_one_of_several()) return {};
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
  return mpi_ranks(MPI_COMM_WORLD);
}

void leave_job(int status) {
  int joined = 0;
  MPI_Initialized(&joined);
  if (joined != 0) status == 0 ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, status);
}

#else

Ranks join_job() {
  if (is_one_of_several())
    throw OptionError(
        "this tapegp was built without MPI; install Open MPI and build it again, or run it alone");
  return {};
}

void leave_job(int /*status*/) {}

#endif

}  // namespace tapegp::cli
