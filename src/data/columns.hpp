#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rectiflow {

/// Finds a column by its name or by its number from 1 to `count`. Where that is unambiguous, letter case does not
/// matter, and `_` or `.` stands for a space. Refuses a name that several columns have.
[[nodiscard]] std::optional<std::size_t> find_column(std::span<const std::string> names, std::size_t count,
                                                     std::string_view wanted);

/// As `find_column`, but refuses with the columns that `owner` has. `why` says what needs the column.
[[nodiscard]] std::size_t require_column(std::span<const std::string> names, std::size_t count, std::string_view wanted,
                                         std::string_view owner, std::string_view why);

/// For messages: `"name"`, or the column's number from 1 if it has no name.
[[nodiscard]] std::string column_label(std::string_view name, std::size_t column);

}  // namespace rectiflow
