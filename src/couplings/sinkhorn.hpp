#pragma once

#include <cstddef>

#include "core/aligned.hpp"
#include "core/team.hpp"
#include "couplings/cost_matrix.hpp"
#include "couplings/quasi_newton.hpp"
#include "couplings/stopper.hpp"
#include "rectiflow/coupling.hpp"

namespace rectiflow {

/// Entropic transport between uniform weights. The plan is u_i K_ij v_j / rows, with K = exp((g_j - C_ij) / epsilon)
/// up to a factor for each row. The potentials g take over the scalings v whenever those grow or epsilon falls, so K
/// stays in range and an iteration needs no exponential of it.
///
/// Every iteration makes the rows exact. The columns' excess mass is then the gradient of a convex function of log v,
/// and Sinkhorn's update is a scaled step down it. Quasi-Newton steps from that start take far fewer iterations.
class Sinkhorn {
 public:
  explicit Sinkhorn(Stopper stopper = Stopper()) : stopper_(std::move(stopper)) {}

  /// `options.epsilon` is in the points' own units.
  SinkhornReport solve(CostMatrix& costs, const SinkhornOptions& options, Team& team);
  /// The column at `quantile` of one row of the plan.
  [[nodiscard]] std::size_t draw(std::size_t row, double quantile) const;

 private:
  /// Iterates until the marginal error is within `tolerance`, and says whether it got there.
  bool converge(double tolerance, std::size_t most_iterations);
  /// The next `scale_rows` builds the new kernel, and uses each band of it while that is in cache.
  void renew_kernel(double epsilon);
  Rows<const float> build_band(std::size_t first, std::size_t count);
  /// Rescales the rows, and gives the marginal error of the columns after that.
  double scale_rows();

  Stopper stopper_;
  CostMatrix* costs_ = nullptr;
  Team* team_ = nullptr;
  SinkhornReport report_;
  double epsilon_ = 1;
  bool kernel_is_stale_ = false;
  MatrixBuffer<float> storage_;
  Rows<float> kernel_;
  AlignedVector<float> potentials_;
  AlignedVector<float> row_scalings_;
  AlignedVector<float> column_scalings_;
  AlignedVector<float> log_scalings_;
  /// As `weigh_columns` leaves them.
  AlignedVector<float> excess_;
  AlignedVector<float> step_scales_;
  QuasiNewton descent_;
  /// The sums over i of u_i K_ij for each block of rows. The first row ends up holding the total.
  Rows<float> column_sums_;
  MatrixBuffer<float> sum_storage_;
};

}  // namespace rectiflow
