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
  std::vector<double> own = dataset_of(rows, {}).inputs;
  return alone() ? std::move(own) : gather(own);
}

Dataset Ranks::gather(Dataset rows) const {
  if (alone()) return rows;
  rows.inputs = gather(rows.inputs);
  rows.y = gather(rows.y);
  const std::vector<double> groups = gather(std::vector<double>(rows.groups.begin(), rows.groups.end()));
  rows.groups.assign(groups.begin(), groups.end());
  return rows;
}

}  // namespace tapegp
