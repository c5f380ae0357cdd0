#include <fmt/format.h>

#include <utility>

#include <tapegp/data/copies.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/fit/training_table.hpp>

namespace tapegp {
namespace {

void count_pasted_once(Table& table, std::string_view name) {
  std::optional<Dataset> once = without_pasting(table.rows);
  if (!once) return;
  table.notes.push_back(fmt::format(
      "The rows of {} repeat in sets of {} identical copies, as after pasting or a join. Each set "
      "counts once: {} rows of {}.",
      name, once->times_pasted, once->rows(), table.rows.rows()));
  table.rows = std::move(*once);
}

}  // namespace

TrainingTable::TrainingTable(Table given) : table(std::move(given)) { count_pasted_once(table, "the table"); }

Dataset TrainingTable::rows_of(Table more, std::string_view name) {
  count_pasted_once(more, name);
  require<OptionError>(!are_taken_from(more.rows, table.rows),
                       "the rows of {} must not be the training rows; leave them out, and some are held back",
                       name);
  extend(table.notes, more.notes);
  table.columns.group = more.columns.group;
  return std::move(more.rows);
}

Split TrainingTable::for_fit(std::uint64_t seed, double share) const {
  return calibration ? Split{table.rows, *calibration} : hold_out(table.rows, share, seed);
}

Split TrainingTable::for_study(std::uint64_t seed) const {
  if (calibration && test) return {table.rows, *calibration, *test};
  Split split = split_rows(table.rows, seed);
  if (!calibration) return split;
  split.train.append(std::exchange(split.calibration, *calibration));
  split.is_random = false;
  return split;
}

}  // namespace tapegp
