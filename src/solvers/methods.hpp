#pragma once

#include <cstddef>

#include "rectiflow/solver.hpp"

namespace rectiflow {

/// Refuses an interval or requested times that no method could follow.
void check_times(const SolveOptions& options);
/// Refuses those, and a shape, a starting row or an option that the chosen method cannot use.
void check_problem(const VelocityField& field, Rows<const double> x, const SolveOptions& options);

/// `solve` without the checks. The columns of `x` past `coordinates` are integrals carried along the way, and step
/// control holds them to the tolerance apart from the rest, so that neither hides the other's error.
SolveCounts integrate(VelocityField& field, Rows<double> x, std::size_t coordinates, const SolveOptions& options);

SolveCounts integrate_on_grid(VelocityField& field, Rows<double> x, const SolveOptions& options);
SolveCounts integrate_adaptively(VelocityField& field, Rows<double> x, std::size_t coordinates,
                                 const SolveOptions& options);

}  // namespace rectiflow
