#pragma once

#include <span>
#include <vector>

#include "model/schema.hpp"
#include "report/chart.hpp"

namespace rectiflow::report {

/// An axis in the user's units for each dimension of model space, and for each given column that varies.
[[nodiscard]] std::vector<Axis> modelled_axes(const Schema& schema);
[[nodiscard]] std::vector<Axis> given_axes(const Schema& schema);

/// Rows in up to two dimensions as they are, and others on their first two principal components. Those are
/// orthonormal and the origin stays put, so a projected N(0, I) is N(0, I) and velocities project as points do.
class Projection {
 public:
  /// `columns` has an axis for each column of `rows`.
  Projection(Rows<const double> rows, std::vector<Axis> columns);

  [[nodiscard]] std::size_t dimension() const { return axes_.size(); }
  [[nodiscard]] bool reduces() const { return directions_.cols() > dimension(); }
  [[nodiscard]] Matrix operator()(Rows<const double> rows) const;
  /// Axes of equal length that hold each set of projected rows, less the share `tail` at either end, with a margin.
  [[nodiscard]] std::vector<Axis> axes_around(std::span<const Matrix> sets, double tail) const;

 private:
  /// One a row.
  Matrix directions_;
  std::vector<Axis> axes_;
};

}  // namespace rectiflow::report
