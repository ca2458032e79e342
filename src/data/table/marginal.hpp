#pragma once

#include <span>
#include <utility>
#include <vector>

namespace rectiflow {

/// The standard normal distribution function and its inverse.
[[nodiscard]] double normal_share(double z);
[[nodiscard]] double normal_quantile(double share);

/// The values that a column can take: (origin + k step) / scale for whole k, or any if `step` is 0.
struct Lattice {
  double origin = 0;
  double step = 0;
  double scale = 1;

  [[nodiscard]] double spacing() const { return step / scale; }
  /// The nearest value.
  [[nodiscard]] double snap(double value) const;
};

/// A column's distribution function, linear between a bounded number of knots. A value on the lattice stands for the
/// interval that rounds to it, so a point mass is one steep piece.
struct Marginal {
  Lattice lattice;
  /// Both rise, `shares` from 0 to 1.
  std::vector<double> knots;
  std::vector<double> shares;
  /// What values keep within. They lie inside the column's range.
  double least = 0;
  double most = 0;

  /// The shares of the column below `value` and up to it.
  [[nodiscard]] std::pair<double, double> interval(double value) const;
  [[nodiscard]] double value_at(double share) const;
};

/// Knots lie between values, and around those that several rows share. `sorted` is not empty.
[[nodiscard]] Marginal fit_marginal(std::span<const double> sorted);

}  // namespace rectiflow
