#pragma once

#include <cstddef>
#include <optional>
#include <vector>

// How far apart two samples of a table's columns are, from 0 to 1.
namespace rectiflow {

/// One column of one sample.
struct ColumnSample {
  /// Each row's category or bin, below `bins`. Missing cells have a bin of their own.
  std::vector<std::size_t> bin_of = {};
  std::size_t bins = 0;
  /// Each row's number or NaN. Empty for categories.
  std::vector<double> numbers = {};

  [[nodiscard]] std::vector<double> shares() const;
};

/// One bin for each pair of bins, with the first column's running fastest.
[[nodiscard]] ColumnSample joint_bins(const ColumnSample& first, const ColumnSample& second);
/// The total variation distance between the joint bins and what independent columns would give.
[[nodiscard]] double dependence(const ColumnSample& first, const ColumnSample& second);

/// The total variation distance for categories, and the Kolmogorov-Smirnov distance for numbers, in which missing
/// cells count as the largest.
[[nodiscard]] double column_error(const ColumnSample& real, const ColumnSample& other);

/// Pearson's, over the rows that have both numbers. Empty for categories, and 0 if either is constant.
[[nodiscard]] std::optional<double> correlation(const ColumnSample& first, const ColumnSample& second);

/// Half the difference in correlation for two numbers, and otherwise the total variation distance of the joint bins.
[[nodiscard]] double pair_error(const ColumnSample& real_first, const ColumnSample& real_second,
                                const ColumnSample& other_first, const ColumnSample& other_second);

}  // namespace rectiflow
