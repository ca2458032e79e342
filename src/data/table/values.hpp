#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/sheet.hpp"
#include "rectiflow/table.hpp"

namespace rectiflow {

/// A value must stand in this many rows to be kept as a category or a point mass.
inline constexpr std::size_t kSharedRows = 3;

// What a table's cell may hold in place of a value.
inline constexpr double kMissingCell = std::numeric_limits<double>::quiet_NaN();
/// A category too rare to keep.
inline constexpr double kRareLevel = -1;
/// Something is there, but not what: an identifier, or a gap that is to be filled.
inline constexpr double kPresentCell = -HUGE_VAL;
/// Nothing is known, not even whether it is missing.
inline constexpr double kOpenCell = HUGE_VAL;

/// `among_words`, "none" is a category like any other.
[[nodiscard]] bool marks_gap(std::string_view text, const TypeOptions& options, bool among_words);

/// Turns one column's text into values.
class ValueParser {
 public:
  ValueParser(const ColumnFormat& format, Decimal decimal, const TypeOptions& options);

  /// Empty if the text does not suit the type.
  [[nodiscard]] std::optional<double> operator()(std::string_view text) const;
  /// For a cell that is stored as a number.
  [[nodiscard]] std::optional<double> operator()(double number) const;

 private:
  const ColumnFormat& format_;
  Decimal decimal_;
  const TypeOptions& options_;
  /// For a word that the format does not list.
  double unlisted_ = kPresentCell;
  std::unordered_map<std::string_view, double> by_text_;
  std::unordered_map<std::string, double> by_lower_case_;
  std::unordered_map<double, double> by_number_;
};

/// Reads a sheet's `column` into column `to` of `values`. Refuses a cell that does not suit the format.
void read_values(const Sheet& sheet, std::size_t column, const ColumnFormat& format, const TypeOptions& options,
                 Rows<double> values, std::size_t to);
/// The whole sheet, which has the columns of `formats` in order.
[[nodiscard]] Matrix read_values(const Sheet& sheet, std::span<const ColumnFormat> formats, const TypeOptions& options);

}  // namespace rectiflow
