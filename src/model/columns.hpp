#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/columns.hpp"
#include "rectiflow/data.hpp"

namespace rectiflow {

[[nodiscard]] std::size_t require_column(const Data& data, std::string_view wanted, std::string_view why);

/// Images become plain rows of their pixels, without a copy. Other data stays as it is.
[[nodiscard]] Data as_numbers(const Data& data);

/// Shares the numbers if `columns` is all of them in order, and copies otherwise.
[[nodiscard]] Data select_columns(const Data& data, std::span<const std::size_t> columns);

/// As `require_points`, but columns with text or gaps are left out unless they are among `names`.
[[nodiscard]] Data points_among(const Data& data, std::span<const std::string> names);

/// The columns called `names`, in that order. If either side has no header, they go by position and must number
/// `count`.
[[nodiscard]] Data match_columns(const Data& rows, std::span<const std::string> names, std::size_t count);

/// `other` in the column order of `data`. Two files with different names for as many columns go by position.
[[nodiscard]] Data aligned_with(const Data& data, const Data& other);

/// 0 to count - 1, less those in `left_out`.
[[nodiscard]] std::vector<std::size_t> columns_except(std::size_t count, std::span<const std::size_t> left_out);

[[nodiscard]] Data select_rows(const Data& data, std::span<const std::size_t> rows);

}  // namespace rectiflow
