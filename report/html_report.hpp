#pragma once

#include <tapegp/data/table.hpp>
#include <tapegp/tasks/study.hpp>

namespace tapegp {

struct ReportOptions {
  static ReportOptions of(const Columns& columns, std::string title, std::vector<std::string> notes) {
    return {std::move(title), columns.target,
            columns.inputs.size() == 1 ? columns.inputs[0] : Column{.kind = ColumnKind::category},
            std::move(notes)};
  }

  std::string title = "Prediction intervals";
  Column target{"target"};
  Column input{"input"};  ///< for a model of one input
  std::vector<std::string> notes;
};

/// One self-contained page. Each model's own figures need a study that was run with `details`.
std::string format_html(const Study& study, const ReportOptions& options = {});

}  // namespace tapegp
