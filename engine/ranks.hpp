// Processes that train one model together, each with a share of the rows.
#pragma once

#include <memory>

#include <tapegp/engine/backend.hpp>
#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// How they talk. <tapegp/mpi.hpp> has one for MPI. Every process makes the same calls in the same order.
class Communicator {
 public:
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Replaces each value by its sum over the ranks, with the same bits on each.
  virtual void sum(std::span<double> values) const = 0;
  virtual void sum(std::span<float> values) const = 0;
  /// Every rank's values, rank after rank.
  [[nodiscard]] virtual std::vector<double> gather(std::span<const double> values) const = 0;
};

/// By default, this process alone.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(std::shared_ptr<const Communicator> communicator) : communicator_(std::move(communicator)) {}

  [[nodiscard]] int rank() const { return communicator_ ? communicator_->rank() : 0; }
  [[nodiscard]] int size() const { return communicator_ ? communicator_->size() : 1; }
  [[nodiscard]] bool alone() const { return size() == 1; }
  /// The first of `count` things that is this rank's, and how many are.
  [[nodiscard]] std::pair<Index, Index> share_of(Index count) const;

  void sum(std::span<double> values) const;
  /// Of a dense tensor, through `staging` on the host.
  void sum(Backend& backend, const Tensor& values, std::vector<std::byte>& staging) const;
  [[nodiscard]] Index total(Index count) const;
  /// Of the ranks before this one: where its own things start among those that are gathered.
  [[nodiscard]] Index total_before(Index count) const;
  [[nodiscard]] bool any(bool condition) const { return total(condition ? 1 : 0) > 0; }
  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const;
  /// Row after row.
  [[nodiscard]] std::vector<double> gather(MatrixView rows) const;
  [[nodiscard]] std::vector<Index> gather(std::span<const Index> counts) const;

 private:
  std::shared_ptr<const Communicator> communicator_;
};

}  // namespace tapegp
