// A table's cells, a block of rows at a time.
#pragma once

#include <memory>
#include <unordered_map>

#include <tapegp/io/layout.hpp>

namespace tapegp {

class TableSource {
 public:
  virtual ~TableSource() = default;

  /// What messages call it.
  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// It has no rows at the end of the table.
  [[nodiscard]] const Records& block() const { return block_; }
  virtual void next_block() = 0;
  /// 0 if that is not known.
  [[nodiscard]] virtual Index rows() const { return 0; }
  /// A note, if there have been any among the rows.
  [[nodiscard]] virtual std::vector<std::string> skipped_lines() const { return {}; }
  /// Whether queries may have totals among them. A program gives just the rows that it wants answers for.
  [[nodiscard]] virtual bool may_hold_totals() const { return false; }

  /// A column whose values need no reading, or null. Its cells in the block are empty, and a row's value is
  /// at its line.
  [[nodiscard]] const FrameColumn* typed(std::size_t column) const {
    return typed_.empty() ? nullptr : typed_[column];
  }
  /// Any cell, as a file would have it.
  [[nodiscard]] std::string text(const Records::Row& row, std::size_t column) const;

  /// The column of that name, in any letter case if that is unambiguous.
  [[nodiscard]] std::optional<std::size_t> named(std::string_view name) const;
  /// By name, or else by number from 1. Throws if there is none.
  [[nodiscard]] std::size_t find(const std::string& column) const;
  [[nodiscard]] std::string listed_names() const;
  [[noreturn]] void fail(const Records::Row& row, std::size_t column, const std::string& problem) const;

 protected:
  [[nodiscard]] virtual std::string place_of(const Records::Row& row, std::size_t column) const = 0;
  void set_layout(Layout layout);
  [[nodiscard]] bool is_block_full() const {
    constexpr std::size_t most_rows = 16384;
    constexpr std::size_t most_bytes = std::size_t{16} << 20;
    return block_.rows.size() >= most_rows || block_.bytes() >= most_bytes;
  }

  Layout layout_;
  std::size_t needed_cells_ = 0;  ///< up to the last that has a name
  Records block_;
  std::vector<const FrameColumn*> typed_;

 private:
  std::unordered_multimap<std::string, std::size_t> by_lower_case_;
};

/// What to do with a row all of whose cells are empty. One that is kept has no cells.
enum class EmptyRows : std::uint8_t { skip, keep };

std::unique_ptr<TableSource> open_table(const TableInput& from, const FileOptions& options,
                                        EmptyRows empty_rows = EmptyRows::skip);
/// For options that depend on its columns' names.
Table read_table(TableSource& file, const TableOptions& options);

}  // namespace tapegp
