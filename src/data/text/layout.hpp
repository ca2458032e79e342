#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/text/cells.hpp"
#include "data/text/records.hpp"
#include "rectiflow/data.hpp"

namespace rectiflow {

/// Where the table lies in a text file, and how it is spelled.
struct TableLayout {
  struct Column {
    /// Its numbers are kept as they are written, because it holds text or codes.
    bool textual = false;
    std::size_t least_decimals = 0;
  };

  char separator = ',';
  Comments comments = Comments::skipped;
  Decimal decimal = Decimal::unknown;
  /// 0 without a header.
  std::size_t header_line = 0;
  /// Rows start on this line or later.
  std::size_t first_line = 1;
  /// Cells in each row, with the index.
  std::size_t width = 0;
  /// 1 if the first cell is an index, to be left out.
  std::size_t first_column = 0;
  /// From `first_column` on; empty without a header.
  std::vector<std::string> names;
  /// From `first_column` on.
  std::vector<Column> columns;
  /// What was left out or assumed.
  std::vector<std::string> notes;
};

/// Works from the first lines of the file at `path`. The width is 0 if they hold no cells.
[[nodiscard]] TableLayout find_layout(std::span<const std::string> lines, std::string_view path,
                                      const ReadOptions& options);

}  // namespace rectiflow
