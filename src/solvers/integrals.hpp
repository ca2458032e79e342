#pragma once

#include <cstddef>
#include <functional>

#include "rectiflow/solver.hpp"

namespace rectiflow {

/// Writes the velocity at each point, and the rates of the integrals there.
using Integrand = std::function<void(const FieldPoints& at, Rows<double> velocity, Rows<double> rates)>;

/// Moves `x` as `solve` would, and adds to each row of `integrals` the integrals over time along its trajectory.
SolveCounts solve_with_integrals(const VelocityField& field, const Integrand& integrand, Rows<double> x,
                                 Rows<double> integrals, const SolveOptions& options);

}  // namespace rectiflow
