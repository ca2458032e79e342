#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "rectiflow/solver.hpp"
#include "solvers/integrals.hpp"

namespace rectiflow {

FlowGeometry flow_geometry(VelocityField& field, Rows<const double> start, const SolveOptions& options) {
  if (start.rows() == 0 || options.from == options.to) {
    fail("straightness: there is no trajectory to measure.\n  Give at least one row, and two different times.");
  }
  const auto squared_speed = [&](const FieldPoints& at, Rows<double> velocity, Rows<double> rates) {
    field.velocity(at, velocity);
    for (std::size_t i = 0; i < velocity.rows(); ++i) {
      const std::span<const double> v = velocity.row(i);
      rates(i, 0) = std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
    }
  };
  Matrix end(start);
  Matrix energy(start.rows(), 1);
  solve_with_integrals(field, squared_speed, end, energy, options);

  const auto rows = static_cast<double>(start.rows());
  FlowGeometry result;
  for (const double integral : energy.flat()) result.path_energy += std::abs(integral) / rows;
  for (std::size_t e = 0; e < end.size(); ++e)
    result.transport_cost += std::pow(end.data()[e] - start.data()[e], 2) / rows;
  // A variance is the mean square less the squared mean, so one pass is enough.
  const double duration = std::abs(options.to - options.from);
  result.straightness_error = std::max(0.0, result.path_energy - result.transport_cost / duration);
  return result;
}

}  // namespace rectiflow
