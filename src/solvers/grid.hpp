#pragma once

#include "rectiflow/solver.hpp"

namespace rectiflow {

/// Refuses an interval or requested times that no method could follow.
void check_times(const SolveOptions& options);

}  // namespace rectiflow
