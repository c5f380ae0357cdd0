#include <fmt/format.h>

#include <tapegp/training/checkpoint.hpp>

namespace tapegp {

void Checkpoint::depend_on(std::string_view text) {
  hash_ = 1'000'003 * hash_ + std::hash<std::string_view>()(text);
}

void Checkpoint::depend_on(MatrixView numbers) {
  constexpr Index rows_at_once = 4096;
  for (Index first = 0; first < numbers.rows; first += rows_at_once) {
    const std::vector<double> part =
        columns_of(numbers.row_range(first, std::min(rows_at_once, numbers.rows - first)));
    depend_on({reinterpret_cast<const char*>(part.data()), part.size() * sizeof(double)});
  }
}

std::vector<double> Checkpoint::begin(const Ranks& ranks) {
  depend_on(row_major(ranks.gather(std::vector{static_cast<double>(hash_ >> 11U)}), 1));
  stage_ = fmt::format("{:016x}", hash_);
  writes_ = writes_ && ranks.rank() == 0;
  std::vector<double> state = ranks.gather(ranks.rank() == 0 ? earlier_[stage_] : std::vector<double>());
  resumed_ = resumed_ || !state.empty();
  return present_[stage_] = std::move(state);
}

void Checkpoint::offer(const std::function<std::vector<double>()>& state, bool ended) {
  const auto now = std::chrono::steady_clock::now();
  const bool due = std::chrono::duration<double>(now - written_).count() >= seconds_;
  if (!writes_ || (!due && !ended)) return;
  present_[stage_] = state();
  if (!due) return;
  write_(present_);
  written_ = std::chrono::steady_clock::now();
}

}  // namespace tapegp
