#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/text/cells.hpp"
#include "data/text/records.hpp"

namespace rectiflow {

/// The separator of a file with one column: it leaves commas and spaces inside the cell.
inline constexpr char kSingleColumn = '\t';

/// The records of `lines`, which are the first of a file.
[[nodiscard]] std::vector<Record> split_lines(std::span<const std::string> lines, char separator,
                                              Comments comments = Comments::skipped);

/// Whether a cell is a number under either decimal mark.
[[nodiscard]] bool is_numeric(std::string_view cell);
[[nodiscard]] std::size_t count_numeric(const Record& record);

/// Whether a line is Excel's "sep=;".
[[nodiscard]] bool declares_separator(std::string_view line);
/// The declared separator, or the one that makes the most sense of a file's first lines.
[[nodiscard]] char find_separator(std::span<const std::string> lines);
/// "commas", "tabs" and so on.
[[nodiscard]] std::string separator_name(char separator);

/// Unknown if no number in `rows` has a point or a comma. Refuses rows that could be read both ways.
[[nodiscard]] Decimal find_decimal(std::span<const Record> rows, char separator, std::string_view path);

}  // namespace rectiflow
