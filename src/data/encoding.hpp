#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// The map from the user's units to model space: z = (x - offset) / scale, bent where a column has a long tail.
/// Model space leaves out constant columns, and `decode` restores them exactly.
struct Encoding {
  std::vector<double> offset;
  /// 0 marks a constant column.
  std::vector<double> scale;
  /// Empty, or a number for each column. Where it is not 0, x = offset + scale sinh(bend z) / bend.
  std::vector<double> bend = {};

  [[nodiscard]] std::size_t columns() const { return offset.size(); }
  /// The number of columns that vary.
  [[nodiscard]] std::size_t dimension() const;

  [[nodiscard]] double bend_of(std::size_t column) const { return bend.empty() ? 0 : bend[column]; }

  /// Gives every column that varies the root of their mean variance, which keeps distances in proportion.
  void share_scale();

  /// (n, columns) to (n, dimension).
  void encode(Rows<const double> in, Rows<double> out) const;
  /// (n, dimension) to (n, columns).
  void decode(Rows<const double> in, Rows<double> out) const;
  /// Into the start of `out`.
  void encode_row(std::span<const double> in, std::span<float> out) const;
  /// Holds no copy of `values` but the result.
  [[nodiscard]] Dense<float> encode_all(MatrixView values) const;

  /// Turns rows of model space into their distances from `offset` in the user's units, over `unit`.
  void restore_proportions(Rows<float> rows, double unit) const;

  /// log |det| of `decode` at a row z of model space: log p(x) = log p(z) - log_stretch(z).
  [[nodiscard]] double log_stretch(std::span<const double> z) const;
  /// Whether f32 resolves every column to 1e-5 of its scale and holds the constant ones exactly.
  [[nodiscard]] bool f32_suffices() const;

  bool operator==(const Encoding&) const = default;
};

/// The means and standard deviations of all the rows of `sets` together.
[[nodiscard]] Encoding fit_encoding(std::span<const MatrixView> sets, bool shared_scale);

/// `share` of the way from one to the other. They must have the same constant columns.
[[nodiscard]] Encoding blend(const Encoding& from, const Encoding& to, double share);

/// `span` is that of the middle 80% of its rows, and `side` the shorter of its two parts about the median.
struct SqueezedColumn {
  std::size_t column;
  double median;
  double span;
  double side;
};

/// The columns whose scale is over `bulks` times their bulk, in a few hundred evenly spaced rows of the sets. The bulk
/// is the span, or less if that is lopsided.
[[nodiscard]] std::vector<SqueezedColumn> squeezed_columns(const Encoding& encoding, std::span<const MatrixView> sets,
                                                           double bulks);

/// Bends each column whose scale is over twice its bulk, so that the bulk keeps its detail and its tail grows like a
/// logarithm.
[[nodiscard]] Encoding bend_tails(Encoding encoding, std::span<const MatrixView> sets);

}  // namespace rectiflow
