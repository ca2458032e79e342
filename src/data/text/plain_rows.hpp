#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "data/text/layout.hpp"

namespace rectiflow {

/// Rows from lines that hold only finite numbers, without groups of thousands.
struct PlainRows {
  std::vector<double> values;
  std::size_t lines = 0;
  std::size_t bytes = 0;
};

/// Reads whole lines from the front of `text` for as long as they are plain, as nearly all lines of a numeric file
/// are. One scan does it, several times as fast as splitting into cells. A line that stops it may still be valid.
void read_plain_rows(std::string_view text, const TableLayout& layout, PlainRows& rows);

}  // namespace rectiflow
