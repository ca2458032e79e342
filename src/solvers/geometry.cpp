#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "rectiflow/solver.hpp"
#include "simd/pairwise.hpp"
#include "solvers/integrals.hpp"

namespace rectiflow {

FlowGeometry flow_geometry(VelocityField& field, Rows<const double> start, const SolveOptions& options) {
  if (start.rows() == 0 || options.from == options.to) {
    fail("straightness: there is no trajectory to measure.\n  Give at least one row, and two different times.");
  }
  const auto squared_speed = [&](const FieldPoints& at, Rows<double> velocity, Rows<double> rates) {
    field.velocity(at, velocity);
    for (std::size_t i = 0; i < velocity.rows(); ++i) rates(i, 0) = dot_product(velocity.row(i), velocity.row(i));
  };
  Matrix end(start);
  Matrix energy(start.rows(), 1);
  solve_with_integrals(field, squared_speed, end, energy, options);

  const auto rows = static_cast<double>(start.rows());
  FlowGeometry result;
  for (const double integral : energy.flat()) result.path_energy += std::abs(integral) / rows;
  result.transport_cost = squared_distance(end.flat(), start.flat()) / rows;
  // A variance is the mean square less the squared mean, so one pass is enough.
  const double duration = std::abs(options.to - options.from);
  result.straightness_error = std::max(0.0, result.path_energy - result.transport_cost / duration);
  return result;
}

}  // namespace rectiflow
