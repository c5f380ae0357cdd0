// What a forecast does with each of a table's other columns.
#pragma once

#include <tapegp/tasks/forecast/panel.hpp>

namespace tapegp {

/// By their places among the table's inputs.
struct InputRoles {
  /// Unless some are `named` as known, those are the ones that the rows beyond the last targets have.
  InputRoles(const Table& table, const Panel& panel, std::span<const std::string> named);

  std::vector<Index> known;      ///< in advance
  std::vector<Index> past_only;  ///< which count as they stood at each origin
  /// The known ones that a future row must have. In the others, which are mostly blank, a blank means none.
  std::vector<Index> needed;
  std::vector<Index> useless;  ///< named as known, though they are dates or never change
};

}  // namespace tapegp
