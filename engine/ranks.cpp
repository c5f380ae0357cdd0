#include <numeric>

#include <tapegp/engine/ranks.hpp>

namespace tapegp {

std::pair<Index, Index> Ranks::share_of(Index count) const {
  const Index first = count * rank() / size();
  return {first, count * (rank() + 1) / size() - first};
}

void Ranks::sum(std::span<double> values) const {
  if (!alone()) communicator_->sum(values);
}

void Ranks::sum(Backend& backend, const Tensor& values, std::vector<std::byte>& staging) const {
  if (alone()) return;
  staging.resize(values.bytes());
  backend.download(staging.data(), values.data(), values.bytes());
  with_real(values.dtype(), [&]<class T>(T) {
    communicator_->sum(std::span(reinterpret_cast<T*>(staging.data()), values.size()));
  });
  backend.upload(values.data(), staging.data(), values.bytes());
}

Index Ranks::total(Index count) const {
  auto value = static_cast<double>(count);
  sum({&value, 1});
  return static_cast<Index>(value);
}

std::vector<double> Ranks::gather(std::span<const double> values) const {
  return alone() ? std::vector(values.begin(), values.end()) : communicator_->gather(values);
}

std::vector<double> Ranks::gather(MatrixView rows) const {
  std::vector<double> own = rows_of(rows);
  return alone() ? std::move(own) : gather(own);
}

std::vector<Index> Ranks::gather(std::span<const Index> counts) const {
  if (alone()) return {counts.begin(), counts.end()};
  const std::vector<double> all = gather(std::vector<double>(counts.begin(), counts.end()));
  return {all.begin(), all.end()};
}

Index Ranks::total_before(Index count) const {
  const std::vector<Index> counts = gather(std::vector{count});
  return std::reduce(counts.begin(), counts.begin() + rank());
}

}  // namespace tapegp
