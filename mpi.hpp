// Ranks over MPI. It is all here, so that only a program that includes it needs MPI.
#pragma once

#include <mpi.h>

#include <climits>

#include <tapegp/engine/error.hpp>
#include <tapegp/engine/ranks.hpp>

namespace tapegp {

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm communicator) : communicator_(communicator) {
    check(MPI_Comm_rank(communicator, &rank_));
    check(MPI_Comm_size(communicator, &size_));
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void sum(std::span<double> values) const override { sum(values.data(), std::ssize(values), MPI_DOUBLE); }
  void sum(std::span<float> values) const override { sum(values.data(), std::ssize(values), MPI_FLOAT); }

  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const override {
    const int own = as_count(std::ssize(values));
    std::vector<int> counts(size_), starts{0};
    check(MPI_Allgather(&own, 1, MPI_INT, counts.data(), 1, MPI_INT, communicator_));
    for (const int count : counts) starts.push_back(as_count(Index{starts.back()} + count));
    std::vector<double> all(starts.back());
    check(MPI_Allgatherv(values.data(), own, MPI_DOUBLE, all.data(), counts.data(), starts.data(), MPI_DOUBLE,
                         communicator_));
    return all;
  }

 private:
  void sum(void* values, Index count, MPI_Datatype type) const {
    check(MPI_Allreduce(MPI_IN_PLACE, values, as_count(count), type, MPI_SUM, communicator_));
  }
  static void check(int status) {
    if (status != MPI_SUCCESS) throw Error("an MPI call failed, with the code " + std::to_string(status));
  }
  static int as_count(Index count) {
    if (count > INT_MAX)
      throw InputError("MPI cannot pass more than 2,147,483,647 numbers at once; use fewer rows");
    return static_cast<int>(count);
  }

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 1;
};

/// For ModelOptions::ranks. If a rank throws, the others wait for it, so call MPI_Abort.
inline Ranks mpi_ranks(MPI_Comm communicator) {
  return Ranks(std::make_shared<MpiCommunicator>(communicator));
}

}  // namespace tapegp
