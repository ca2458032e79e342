#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace rectiflow {

/// The decimal mark. The other of point and comma may group thousands; while it is unknown, neither does.
enum class Decimal { unknown, point, comma };

/// The nearest double, which for "nan", "inf" and "1e999" is not finite.
[[nodiscard]] std::optional<double> parse_number(std::string_view cell, Decimal decimal);

[[nodiscard]] inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether a cell is digits with a leading zero, which a number would lose.
[[nodiscard]] inline bool is_code(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && std::all_of(cell.begin(), cell.end(), is_digit);
}

/// A cell's value if it is a finite number and not a code.
[[nodiscard]] std::optional<double> plain_value(std::string_view cell, Decimal decimal);
/// The digits after the decimal mark of a number; at least 1 if it has an exponent.
[[nodiscard]] std::size_t written_decimals(std::string_view number, Decimal decimal);

/// A number with a currency or percent sign before or after it, or with none.
struct Amount {
  double value = 0;
  std::size_t decimals = 0;
  std::string_view prefix = {};
  std::string_view suffix = {};
};
[[nodiscard]] std::optional<Amount> parse_amount(std::string_view cell, Decimal decimal);
/// The same, or a bare number followed by `unit`.
[[nodiscard]] std::optional<Amount> parse_quantity(std::string_view cell, std::string_view unit, Decimal decimal);

/// Whether a cell is empty, or a usual spelling of a missing value such as NA, null, ? or #N/A.
[[nodiscard]] bool is_missing(std::string_view cell);

/// What follows the number in a cell such as "36.7 mm" or "5kg", with any space. Empty unless it could be a unit.
[[nodiscard]] std::string_view unit_of(std::string_view cell);
/// Whether a cell is one number with some mark around it, such as "<0.05", "(12)", "5 kg" or "2.1 ± 0.3".
[[nodiscard]] bool is_marked_number(std::string_view cell);
[[nodiscard]] bool is_email(std::string_view cell);

/// Whether `value` is an integer small enough that no other integer rounds to it.
[[nodiscard]] inline bool is_whole(double value) { return std::abs(value) < 0x1p53 && value == std::trunc(value); }

[[nodiscard]] inline std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

/// Quotes `text` where needed, and puts an apostrophe before what a spreadsheet would run as a formula.
[[nodiscard]] std::string text_to_cell(std::string_view text, char separator);
/// Takes that apostrophe off an unquoted cell.
[[nodiscard]] std::string cell_to_text(std::string_view cell);

}  // namespace rectiflow
