#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rectiflow/solver.hpp"
#include "solvers/tableau.hpp"

namespace rectiflow {

/// Runge-Kutta steps on the host, in which each row has its own times. All space is taken at construction.
class Stepper {
 public:
  Stepper(VelocityField& field, const Tableau& tableau, std::size_t rows, std::size_t cols);

  /// Evaluates the field into `slope`, and counts it.
  void evaluate(const FieldPoints& at, Rows<double> slope);
  /// Where the caller puts the slope at the start of a step, which it may know already.
  [[nodiscard]] Rows<double> first_slope(std::size_t rows) { return slopes_.front().slice(0, rows); }
  /// Steps row i from `start.t[i]` to `to[i]`. The result and `slopes` last until the next step.
  [[nodiscard]] Rows<const double> step(const FieldPoints& start, std::span<const double> to);

  [[nodiscard]] std::span<const Matrix> slopes() const { return slopes_; }
  [[nodiscard]] SolveCounts counts() const { return counts_; }

 private:
  VelocityField& field_;
  const Tableau& tableau_;
  std::vector<Matrix> slopes_;
  Matrix state_;
  std::vector<double> times_;
  SolveCounts counts_;
};

/// sum = the weighted sum of the slopes' rows from `first` on.
void weighted_sum(std::span<const double> weights, std::span<const Rows<const double>> slopes, std::size_t first,
                  Rows<double> sum);

/// The first row that holds a NaN or an infinity, or `x.rows()`.
[[nodiscard]] std::size_t first_non_finite_row(Rows<const double> x);

}  // namespace rectiflow
