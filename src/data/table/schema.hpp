#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "data/table/marginal.hpp"
#include "data/table/values.hpp"

namespace rectiflow {

/// One column in model space: a number, a choice among classes, both (a number that may be missing) or neither.
struct ColumnSchema {
  /// Levels past this many share the last of their classes.
  static constexpr std::size_t kMostClasses = 128;

  ColumnFormat format;
  /// The column's values, if they are few, commonest first. A number or an identifier has the one level `kPresentCell`.
  std::vector<double> levels = {};
  /// The share of the rows that each level has, and that is missing.
  std::vector<double> shares = {};
  double missing = 0;
  std::optional<Marginal> marginal = {};

  [[nodiscard]] std::size_t present_classes() const { return std::min(levels.size(), kMostClasses); }
  /// Missing comes last.
  [[nodiscard]] std::size_t classes() const { return present_classes() + (missing > 0 ? 1 : 0); }
  [[nodiscard]] std::vector<double> class_shares() const;
};

/// How a table maps to model space and back. Model space has a standard normal coordinate for each number, and a group
/// of coordinates for each column that has two classes or more.
struct TableSchema {
  std::vector<ColumnSchema> columns;
  /// Added to the log-odds of each class, group after group. Empty for none.
  std::vector<double> tilts = {};

  [[nodiscard]] std::vector<ColumnFormat> formats() const;
  /// Empty without a header.
  [[nodiscard]] std::vector<std::string> names() const;
  /// The columns that have a number, and those that have a group.
  [[nodiscard]] std::vector<std::size_t> number_columns() const;
  [[nodiscard]] std::vector<std::size_t> group_columns() const;

  /// What is known of each cell. First come two shares for each number, between which its place in the marginal lies;
  /// 0 and 1 if it is not known. Then comes each group's class, `kAnyClass` or `kPresentClass`.
  [[nodiscard]] Dense<float> encode(Rows<const double> values) const;
  static constexpr float kAnyClass = -1;
  /// Any but the last, which is for missing cells.
  static constexpr float kPresentClass = -2;

  /// Fills the cells of `row` that are open or only known to be present. `index` numbers the placeholders, and `random`
  /// chooses among levels that share a class.
  void decode(std::span<const double> numbers, std::span<const std::size_t> classes, std::size_t index,
              RandomStream random, std::span<double> row) const;

  [[nodiscard]] std::string to_json() const;
  /// Throws `InputError` if the text is not a sound schema.
  [[nodiscard]] static TableSchema from_json(std::string_view text, std::string_view source);
};

/// A number's coordinate, for a place `uniform` of the way between its two shares.
[[nodiscard]] float draw_coordinate(float low, float high, double uniform);
/// The index at which `uniform` falls among `weights`, which need not add up to 1.
[[nodiscard]] std::size_t draw_index(std::span<const double> weights, double uniform);

[[nodiscard]] TableSchema fit_schema(std::vector<ColumnFormat> formats, Rows<const double> values);

}  // namespace rectiflow
