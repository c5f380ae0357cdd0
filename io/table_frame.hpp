// The cells of a frame.
#pragma once

#include <tapegp/engine/interruption.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/table_source.hpp>

namespace tapegp {

class TableFrame final : public TableSource {
 public:
  /// Reads the first block. The frame must outlive it.
  explicit TableFrame(const Frame& frame) : frame_(frame) {
    require(!frame.columns.empty() && frame.columns.size() <= most_columns,
            "{} has {} columns; it needs from 1 to {}", frame.name, frame.columns.size(), most_columns);
    Layout layout{.first_line = -1, .cells = frame.columns.size(), .has_header = true};
    for (const FrameColumn& column : frame.columns) {
      require(column.rows() == rows(), "'{}' has {} rows, but '{}' has {}", column.name, column.rows(),
              frame.columns[0].name, rows());
      layout.names.emplace_back(trimmed(column.name));
      require(!layout.names.back().empty(), "a column of {} has an empty name; name it, or leave it out",
              frame.name);
      typed_.push_back(column.holds == FrameColumn::Holds::text ? nullptr : &column);
    }
    set_layout(std::move(layout));
    next_block();
  }

  [[nodiscard]] const std::string& name() const override { return frame_.name; }
  [[nodiscard]] Index rows() const override { return frame_.columns[0].rows(); }

  void next_block() override {
    Interruption::poll();
    for (block_.clear(); next_row_ < rows() && !is_block_full(); block_.end_row(next_row_++)) {
      for (const FrameColumn& column : frame_.columns)
        block_.add_cell(column.holds == FrameColumn::Holds::text ? trimmed(column.cells[next_row_]) : "");
    }
  }

 private:
  [[nodiscard]] std::string place_of(const Records::Row& row, std::size_t column) const override {
    return fmt::format("row {}, column '{:.60}'", row.line, layout_.names[column]);
  }

  const Frame& frame_;
  Index next_row_ = 0;
};

}  // namespace tapegp
