#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rectiflow {

struct Data;

/// The values of an `identifier` or a `text` column are never learnt: samples get fresh placeholders.
enum class ColumnType { real, integer, category, boolean, date, time, identifier, text };
enum class DateOrder { day_first, month_first };

/// What to use in place of inference when a table's columns are given types.
struct TypeOptions {
  /// Columns go by name, or by number from 1.
  std::map<std::string, ColumnType> types = {};
  std::optional<DateOrder> dates = {};
  /// The spellings of a missing value besides the empty cell. They replace the usual ones.
  std::optional<std::vector<std::string>> missing = {};
};

/// A column's type, and how its values are written. In a matrix, NaN is a missing cell, a category or a boolean is its
/// place in `words`, and a date or a time is in seconds since 1970 or since midnight.
struct ColumnFormat {
  /// Empty without a header.
  std::string name;
  ColumnType type = ColumnType::real;
  /// The categories that several rows share, commonest first.
  std::vector<std::string> words = {};
  /// What a missing cell is written as.
  std::string missing = {};
  /// Numbers are padded with zeros to this many digits after and before the point.
  std::size_t decimals = 0;
  std::size_t digits = 0;
  /// Around a number or a placeholder; the suffix is also a time zone.
  std::string prefix = {};
  std::string suffix = {};
  /// For dates and times, as `strftime` takes it.
  std::string pattern = {};
  /// Placeholders count up from here.
  double first_placeholder = 1;

  [[nodiscard]] std::string spell(double value) const;
  [[nodiscard]] bool has_words() const { return type == ColumnType::category || type == ColumnType::boolean; }
  [[nodiscard]] bool withheld() const { return type == ColumnType::identifier || type == ColumnType::text; }
  [[nodiscard]] bool numeric() const { return type == ColumnType::real || type == ColumnType::integer; }
};

/// The name that options and `inspect` use.
[[nodiscard]] std::string_view name_of(ColumnType type);

/// The types that a table model would give the columns. Refuses a stray word among numbers or dates, by line and
/// column.
[[nodiscard]] std::vector<ColumnFormat> infer_formats(const Data& data, const TypeOptions& options = {});

}  // namespace rectiflow
